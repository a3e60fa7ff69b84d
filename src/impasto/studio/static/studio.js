// Ties the controls to the picture.

import { post, request, runJob } from "./api.js";
import { Picker } from "./picker.js";

const $ = (id) => document.getElementById(id);
const SHARPEN_AFTER_MS = 300;

let version = 0; // Counts changes, so that a late answer is known to be stale.
let painting = false;
let sharpenTimer;
let job = null;
let refined = false;

function showError(error) {
  $("error").textContent = error?.message ?? "";
  $("error").hidden = !error;
}

function show(blob) {
  const old = $("after").src;
  $("after").src = URL.createObjectURL(blob);
  URL.revokeObjectURL(old);
}

const mixing = () => $("mixing").open && second.picture !== null;
const ready = () => photo.picture !== null && first.picture !== null;

function controls() {
  const share = $("blend").valueAsNumber;
  return {
    photo: photo.picture.id,
    styles: mixing() ? [first.picture.id, second.picture.id] : [first.picture.id],
    blend: mixing() ? [1 - share, share] : null,
    strength: $("strength").valueAsNumber,
    brush: $("brush").valueAsNumber,
    keep_color: $("colour").value || null,
    patches: $("patches").checked,
  };
}

function describe() {
  const { width, height } = photo.picture;
  $("status").textContent = `${refined ? "Refined" : "Instant"} · downloads at ${width} × ${height}`;
}

const paint = async (sharp) => (await post("api/paint", JSON.stringify({ ...controls(), sharp }))).blob();
const showingInstant = () => !refined && job?.kind !== "preview";

// One request at a time: changes made meanwhile are painted together as soon as it returns.
async function repaint() {
  if (painting) return;
  painting = true;
  const [asked, { url, width, height }] = [version, photo.picture];
  try {
    const blob = await paint(false);
    if (showingInstant()) show(blob);
    $("before").src = url;
    $("stage").style.setProperty("--shape", width / height);
    if (!job) describe();
    if (asked === version && !job) sharpenTimer = setTimeout(sharpen, SHARPEN_AFTER_MS);
  } catch (error) {
    showError(error);
  }
  painting = false;
  if (asked !== version) repaint();
}

// Once the controls rest, the same painting with its patches, at twice the size. If it fails, the first one stays.
async function sharpen() {
  const asked = version;
  const blob = await paint(true).catch(() => null);
  if (blob && asked === version && showingInstant()) show(blob);
}

function changed() {
  for (const id of ["strength", "blend"]) $(`${id}-value`).value = `${Math.round($(id).value * 100)}%`;
  $("brush-value").value = `${$("brush").valueAsNumber.toFixed(1)}×`;
  $("blend-row").hidden = !mixing();
  version++;
  refined = false;
  clearTimeout(sharpenTimer);
  showError(null);
  if (job?.kind === "preview") stop();
  if (ready()) repaint();
}

function setJob(next) {
  const hadFocus = $("actions").contains(document.activeElement);
  job = next;
  for (const id of ["refine", "download", "onnx"]) $(id).disabled = job !== null;
  $("progress").hidden = $("cancel").hidden = job === null;
  $("progress").removeAttribute("value");
  if (hadFocus) $(job ? "cancel" : "refine").focus();
  if (!job) describe();
}

function stop() {
  job.abort.abort();
  setJob(null);
}

async function work(kind, method, label, onFile) {
  if (!ready() || job) return;
  const abort = new AbortController();
  clearTimeout(sharpenTimer);
  showError(null);
  setJob({ kind, abort });
  $("status").textContent = label;
  try {
    const file = await runJob(kind, { ...controls(), method }, abort.signal, async (status, soFar) => {
      const picture = kind === "preview" && status.preview ? await soFar() : null;
      if (abort.signal.aborted) return;
      if (picture?.size) show(picture);
      if (status.share > 0) {
        $("status").textContent = `${status.stage}…`;
        $("progress").value = status.share;
      }
    });
    if (!abort.signal.aborted) onFile(file);
  } catch (error) {
    showError(error);
  }
  if (!abort.signal.aborted) setJob(null);
}

function saveAs(parts, ending) {
  const stems = parts.map(({ picture }) => picture?.name.replace(/\.[^.]*$/, ""));
  return (blob) => {
    const link = document.createElement("a");
    Object.assign(link, { href: URL.createObjectURL(blob), download: stems.join("-") + ending }).click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  };
}

// A dropped or pasted file goes to the picker that has the pointer or the focus, or else is the photo.
function receive(event, files) {
  if (!files.length) return;
  event.preventDefault();
  const pickers = [photo, first, second];
  const pointed = (picker) => event.type === "paste" && picker.section.matches(":hover");
  const picker = pickers.find(pointed) ?? pickers.find(({ section }) => section.contains(event.target));
  (picker ?? photo).take(files[0]);
}

function moveDivider() {
  $("frame").style.setProperty("--split", `${$("divider").value}%`);
}

const samples = await (await request("api/samples")).json();
const photo = new Picker($("photo"), "photos", samples.photos, changed, showError);
const first = new Picker($("painting"), "paintings", samples.paintings, changed, showError);
const second = new Picker($("second"), "paintings", samples.paintings, changed, showError);

$("controls").addEventListener("input", changed);
$("mixing").addEventListener("toggle", changed);
$("divider").addEventListener("input", moveDivider);
$("refine").addEventListener("click", () =>
  work("preview", "gatys", "Refining…", (blob) => {
    refined = true;
    show(blob);
  }));
$("download").addEventListener("click", () =>
  work("full", refined ? "gatys" : "meta", "Painting at full size…", saveAs([photo, first], ".png")));
$("onnx").addEventListener("click", () => work("onnx", "meta", "Exporting…", saveAs([first], ".onnx")));
$("cancel").addEventListener("click", () => {
  const wasRefining = job.kind === "preview";
  stop();
  if (wasRefining) changed();
});
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => receive(event, event.dataTransfer.files));
addEventListener("paste", (event) => receive(event, event.clipboardData.files));

moveDivider();
photo.samples.get("chelsea.jpg").click();
first.samples.get("church-at-auvers.jpg").click();
