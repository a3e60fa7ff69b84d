// The sliders, lists and boxes. Each shows the work, and changes it.

import { catalogue } from "./api.js";
import { $, element, enable, onPress, percent } from "./dom.js";
import { choose } from "./pictures.js";
import { preview, watchPreview } from "./preview.js";
import { FIRST, bundled, change, endGesture, history, redo, undo, watch, work } from "./work.js";

const SAID = { brush: (n) => `${n.toFixed(1)}×`, feather: (n) => `${n} px`, quality: String };
const ADJUSTMENTS = ["strength", "abstraction", "likeness", "brush", "keep_color", "patches"];
const PAPER = /^(.*)x(.*?)(mm|cm|in)$/;
const OTHER_PAPER = "50x50cm";

const sliders = [...document.querySelectorAll("[data-slider]")].map((row) => {
  const id = row.dataset.slider;
  const [min, max, step] = row.dataset.range.split(" ");
  const [input, output] = [element("input", { id, type: "range", min, max, step }), element("output", { ariaHidden: "true" })];
  row.replaceChildren(element("label", { htmlFor: id }, row.textContent), output, input);
  input.addEventListener("input", () => change({ [id]: input.valueAsNumber }, id));
  input.addEventListener("change", endGesture);
  return { id, row, input, output };
});

const paper = () => ({ size: `${$("long").value}x${$("short").value}${$("unit").value}` });
const number = (id) => ($(id).value === "" ? null : $(id).valueAsNumber);
const longSide = () => (preview.facts ? Math.max(preview.facts.width, preview.facts.height) : 2048);

// What each field puts into the work. The server judges the values, and says what is wrong with one.
const FIELDS = {
  keep_color: ({ value }) => ({ keep_color: value || null }),
  patches: ({ checked }) => ({ patches: checked }),
  format: ({ value }) => ({ format: value }),
  dpi: () => ({ dpi: number("dpi") }),
  pixels: () => ({ size: number("pixels") }),
  measure: ({ value }) => ({ size: value === "own" ? null : ({ pixels: longSide(), paper: OTHER_PAPER }[value] ?? value) }),
  long: paper,
  short: paper,
  unit: paper,
};
for (const [id, fields] of Object.entries(FIELDS)) $(id).addEventListener("change", () => change(fields($(id))));

$("second-name").append(...catalogue.paintings.map(({ id, title, artist }) => new Option(`${title}, ${artist}`, id)));
$("second-name").addEventListener("change", ({ target }) => (target.value ? choose({ second: bundled(target.value) }) : change({ second: null })));
onPress($("remove-second"), () => change({ second: null }));
onPress($("another"), () => change({ seed: work.seed + 1 }));
onPress($("undo"), undo);
onPress($("redo"), redo);
addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key) || event.target.type === "number") return;
  event.preventDefault();
  (key === "y" || event.shiftKey ? redo : undo)();
});

for (const section of document.querySelectorAll("details")) {
  section.addEventListener("toggle", () => section.open && section.scrollIntoView({ block: "nearest" }));
}

/** What a folded section holds. */
export const summarise = (id, words) => ($(id).querySelector("summary small").textContent = words ?? "");

function renderSize() {
  const sheet = PAPER.exec(work.size);
  const listed = [...$("measure").options].some(({ value }) => value === work.size);
  $("measure").value = work.size === null ? "own" : !sheet ? "pixels" : listed ? work.size : "paper";
  $("pixels-row").hidden = $("measure").value !== "pixels";
  $("paper-row").hidden = !sheet;
  if (sheet) [, $("long").value, $("short").value, $("unit").value] = sheet;
  else $("pixels").value = work.size ?? "";
  $("dpi").value = work.dpi ?? "";
  $("dpi").placeholder = sheet ? "300" : "The photo's";
  summarise("saving", sheet ? `${sheet[1]} × ${sheet[2]} ${sheet[3]}` : work.size && `${work.size} px`);
}

function renderPrint() {
  if (!preview.facts) return ($("printed").textContent = "");
  const { width, height, dpi, crop } = preview.facts;
  const dots = Math.round(PAPER.test(work.size) || work.dpi ? dpi : 300);
  const [across, down] = [width, height].map((side) => Number(((2.54 * side) / dots).toFixed(1)));
  const lost = crop ? 1 - crop[2] * crop[3] : 0;
  const cropped = lost >= 0.005 ? ` ${percent(lost)} of the photo is cropped off, around its subject.` : "";
  $("printed").textContent = `${width} × ${height} px prints at ${across} × ${down} cm at ${dots} dpi.${cropped}`;
}

function render() {
  const hidden = { share: !work.second, feather: !work.where, quality: work.format !== "jpg" };
  for (const { id, row, input, output } of sliders) {
    input.value = work[id];
    output.value = input.ariaValueText = (SAID[id] ?? percent)(work[id]);
    row.hidden = hidden[id] ?? false;
  }
  $("abstraction").disabled = $("likeness").disabled = !work.patches;
  $("keep_color").value = work.keep_color ?? "";
  $("patches").checked = work.patches;
  $("format").value = work.format;
  $("second-name").value = catalogue.paintings.find(({ id }) => id === work.second?.id)?.id ?? "";
  enable($("remove-second"), work.second);
  enable($("undo"), history().past.length);
  enable($("redo"), history().future.length);
  summarise("second", work.second?.name);
  summarise("look", ADJUSTMENTS.some((name) => work[name] !== FIRST[name]) ? "Changed" : "");
  renderSize();
}

watch(render);
watchPreview(renderPrint);
