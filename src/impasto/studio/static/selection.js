// Saying where: a name or a file, corrected with a brush and an eraser, on the photo or the painting.

import { ask, catalogue, shown } from "./api.js";
import { summarise } from "./controls.js";
import { $, capital, cloned, element, enable, load, onPress } from "./dom.js";
import { showError } from "./messages.js";
import { setView, view, watchView } from "./stage.js";
import { change, sent, watch, work } from "./work.js";

const OWNERS = { where: "photo", part: "painting" };
const NOTHING = { base: null, invert: false, marks: [] };
const TINT = "#ff2d87";
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const canvas = $("overlay");
let place = "where";
let tool = "brush";
/** What the server found, before any marks: { key, image }. */
let base = {};
/** The mark that is being made, and where the brush is. */
let pending = null;
let cursor = [0.5, 0.5];

const selection = (at = place) => work[at] ?? NOTHING;
const clamped = (share) => Number(Math.min(1, Math.max(0, share)).toFixed(4));

function draw() {
  const pen = canvas.getContext("2d");
  const { width, height } = canvas;
  const marks = [...selection().marks, ...(pending ? [pending] : [])];
  pen.reset();
  if (base.image) pen.drawImage(base.image, 0, 0, width, height);
  // As on the server: an eraser has the whole picture to start from.
  else if (!selection().base && (marks[0]?.erase ?? tool === "eraser")) pen.fillRect(0, 0, width, height);
  pen.lineCap = pen.lineJoin = "round";
  for (const mark of marks) {
    pen.globalCompositeOperation = mark.erase ? "destination-out" : "source-over";
    pen.lineWidth = mark.width * Math.max(width, height);
    pen.beginPath();
    pen.moveTo(mark.points[0][0] * width + 0.01, mark.points[0][1] * height);
    for (const [x, y] of mark.points) pen.lineTo(x * width, y * height);
    pen.stroke();
  }
  Object.assign(pen, { globalCompositeOperation: "source-in", fillStyle: TINT }).fillRect(0, 0, width, height);
}

async function renderSheet() {
  const [owner, chosen] = [work[OWNERS[place]], selection()];
  const key = JSON.stringify([owner.id, chosen.base, chosen.invert]);
  if (base.key === key) return draw();
  const found = (base = { key });
  draw();
  try {
    await load($("under"), await shown(owner)).decode();
    Object.assign(canvas, { width: $("under").naturalWidth, height: $("under").naturalHeight });
    $("sheet").style.setProperty("--shape", canvas.width / canvas.height);
    if (chosen.base) found.image = await createImageBitmap(await ask(`overlays/${place}`, sent(work)));
  } catch (error) {
    found.key = null;
    if (base === found) showError(error);
  }
  draw();
}

function render() {
  const editing = view === "sheet";
  if (editing && place === "part" && !work.patches) return setView("frame");
  for (const at of Object.keys(OWNERS)) {
    const chosen = work[at];
    for (const button of $(at).querySelectorAll(".names button")) button.ariaPressed = String(button.value === chosen?.base);
    for (const button of $(at).querySelectorAll("button")) {
      enable(button, button.matches(".invert, .remove") ? chosen : at === "where" || work.patches);
    }
    const name = chosen?.base && (chosen.base.name ?? capital(chosen.base));
    summarise(at, [name, name && chosen.invert && "inverted", chosen?.marks.length && (name ? "brushed" : "Brushed")].filter(Boolean).join(", "));
  }
  for (const button of document.querySelectorAll("[data-tool]")) {
    const at = button.closest("[data-place]")?.dataset.place ?? place;
    button.ariaPressed = String(editing && at === place && button.dataset.tool === tool);
  }
  if (!editing && (document.activeElement === canvas || $("tools").contains(document.activeElement))) {
    $(place).querySelector(`[data-tool=${tool}]`).focus();
  }
  [$("tools").hidden, $("actions").hidden] = [!editing, editing];
  if (editing) renderSheet();
}

function moveTo(point) {
  cursor = point.map(clamped);
  const side = $("width").valueAsNumber * Math.max(canvas.clientWidth, canvas.clientHeight);
  Object.assign($("cursor").style, { left: `${100 * cursor[0]}%`, top: `${100 * cursor[1]}%`, width: `${side}px` });
  $("cursor").hidden = false;
  if (!pending) return;
  const [x, y] = pending.points.at(-1);
  if (Math.hypot(cursor[0] - x, cursor[1] - y) > pending.width / 8) pending.points.push(cursor);
  draw();
}

function begin() {
  pending = { erase: tool === "eraser", width: $("width").valueAsNumber, points: [cursor] };
  draw();
}

function finish() {
  const mark = pending;
  pending = null;
  if (mark) change({ [place]: { ...selection(), marks: [...selection().marks, { ...mark, points: [...mark.points, cursor] }] } });
}

function point({ clientX, clientY }) {
  const box = canvas.getBoundingClientRect();
  moveTo([(clientX - box.left) / box.width, (clientY - box.top) / box.height]);
}

canvas.addEventListener("pointerdown", (event) => {
  if (event.button || !event.isPrimary) return;
  canvas.setPointerCapture(event.pointerId);
  point(event);
  begin();
});
canvas.addEventListener("pointermove", (event) => event.isPrimary && point(event));
canvas.addEventListener("lostpointercapture", finish);
canvas.addEventListener("pointerleave", () => ($("cursor").hidden = true));
canvas.addEventListener("keydown", (event) => {
  const step = event.key === " " ? [0, 0] : ARROWS[event.key];
  if (!step) return;
  event.preventDefault();
  if (!pending && (event.shiftKey || event.key === " ")) begin();
  moveTo(cursor.map((share, axis) => share + step[axis] * Math.max(0.01, $("width").valueAsNumber / 2)));
});
canvas.addEventListener("keyup", (event) => ["Shift", " "].includes(event.key) && finish());
canvas.addEventListener("blur", finish);
$("width").addEventListener("input", () => moveTo(cursor));

for (const at of Object.keys(OWNERS)) {
  $(at).querySelector("summary").after(cloned("selecting"));
  for (const name of catalogue.masks) {
    const button = $(at).querySelector(".names").appendChild(element("button", { value: name }, capital(name)));
    onPress(button, () => change({ [at]: work[at]?.base === name ? null : { ...NOTHING, base: name } }));
  }
  onPress($(at).querySelector(".remove"), () => change({ [at]: null }));
  onPress($(at).querySelector(".invert"), () => {
    const { invert, marks } = work[at];
    change({ [at]: { ...work[at], invert: !invert, marks: marks.map((mark) => ({ ...mark, erase: !mark.erase })) } });
  });
}
for (const button of document.querySelectorAll("[data-tool]")) {
  onPress(button, () => {
    [place, tool] = [button.closest("[data-place]")?.dataset.place ?? place, button.dataset.tool];
    setView("sheet");
    canvas.focus();
  });
}
onPress($("done"), () => setView("frame"));
watch(render);
watchView(render);
