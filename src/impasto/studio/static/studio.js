// Ties the controls to the picture. What is shown follows from the inputs' key and what is known for it.

import { GoneError, post, runJob } from "./api.js";
import { connect, controls, fileSettings, pickers, ready } from "./controls.js";
import { save, show, showError, zoom, zoomed } from "./view.js";

const $ = (id) => document.getElementById(id);
const SHARPEN_AFTER_MS = 300;
const DOUBLE_PRESS_MS = 700;
const KEPT_REFINED = 12;

const refined = new Map(); // By key.
let instant = null; // The last quick or sharp picture: { key, blob, photo }.
let full = null; // The last full-size file: { key, blob }.
let job = null; // The one long piece of work: { key, abort, shows }.
let sharpening = new AbortController();
let painting = false;

const key = () => JSON.stringify(controls("serial"));
const method = () => (refined.has(key()) ? "gatys" : "meta");
const fileKey = () => JSON.stringify([key(), method(), fileSettings()]);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const stem = ({ picture }) => picture.file.name.replace(/\.[^.]*$/, "");

function render() {
  if (!ready()) return;
  const photo = pickers.photo.picture;
  if (full?.key !== fileKey()) zoom(null);
  if (refined.has(key())) show(refined.get(key()), photo);
  else if (instant?.photo === photo && !job?.shows) show(instant.blob, photo);
  const kind = refined.has(key()) ? "Refined" : instant?.key === key() ? "Instant" : "Not painted yet";
  if (!job) $("status").textContent = `${kind} · downloads at ${photo.width} × ${photo.height}`;
}

// The server keeps only a few pictures, and none across a restart.
async function resending(ask) {
  try {
    return await ask();
  } catch (error) {
    if (!(error instanceof GoneError)) throw error;
    await Promise.all(Object.values(pickers).map((picker) => picker.resend()));
    return ask();
  }
}

async function paint(sharp, signal) {
  const painted = await resending(async () => {
    const asked = { key: key(), photo: pickers.photo.picture };
    return { ...asked, blob: await (await post("api/paint", JSON.stringify({ ...controls(), sharp }), signal)).blob() };
  });
  if (!signal?.aborted) instant = painted;
  render();
}

// The network's picture, one request at a time. Once the controls rest, a larger one with the patches.
async function repaint() {
  if (painting) return;
  painting = true;
  try {
    while (instant?.key !== key() && !refined.has(key())) await paint(false);
  } catch (error) {
    showError(error);
    return render();
  } finally {
    painting = false;
  }
  const { signal } = sharpening;
  await pause(SHARPEN_AFTER_MS);
  if (!signal.aborted && !refined.has(key())) await paint(true, signal).catch(() => {});
}

let seen = null;
function changed() {
  if (!ready()) return;
  if (seen !== key() || !$("error").hidden) {
    seen = key();
    sharpening.abort();
    sharpening = new AbortController();
    showError(null);
    if (job?.key && job.key !== key()) job.abort.abort();
    repaint();
  }
  if (zoomed() || refined.has(key()) || instant?.key === key()) render();
}

function setJob(next) {
  job = next;
  // Not `disabled`, which would take the focus away between two presses.
  for (const button of $("buttons").children) button.ariaDisabled = String(job !== null);
  if (document.activeElement === $("cancel")) $("refine").focus();
  $("progress").hidden = $("cancel").hidden = job === null;
  $("progress").removeAttribute("value");
}

// `steps` gets a function that runs one of the server's jobs and gives its file.
async function work(words, steps) {
  if (job) return;
  const abort = new AbortController();
  const rested = pause(DOUBLE_PRESS_MS);
  showError(null);
  setJob({ abort });
  const run = (kind, more) =>
    resending(() =>
      runJob(kind, { ...controls(), ...more }, abort.signal, async (status, soFar) => {
        if (status.share > 0) {
          $("status").textContent = `${status.stage}…`;
          $("progress").value = status.share;
        }
        const picture = kind === "preview" && status.preview && (await soFar());
        if (picture?.size && !abort.signal.aborted) show((job.shows = picture), pickers.photo.picture);
      }));
  try {
    $("status").textContent = "Reading the picture…";
    for (const picker of Object.values(pickers)) {
      while (picker.loading) if (!(await picker.loading) && !picker.loading) return;
    }
    abort.signal.throwIfAborted();
    $("status").textContent = words;
    if (ready()) await steps(run);
    await rested;
  } catch (error) {
    if (!abort.signal.aborted) showError(error);
  } finally {
    setJob(null);
    render();
  }
}

async function fullSize(run) {
  const asked = fileKey();
  if (full?.key !== asked) full = { key: asked, blob: await run("full", { method: method(), ...fileSettings() }) };
  return full.blob;
}

const actions = {
  refine: () =>
    work("Refining…", async (run) => {
      const asked = (job.key = key());
      zoom(null);
      refined.set(asked, refined.get(asked) ?? (await run("preview", { method: "gatys" })));
      if (refined.size > KEPT_REFINED) refined.delete(refined.keys().next().value);
    }),
  zoom: () =>
    zoomed()
      ? zoom(null)
      : work("Painting at full size…", async (run) => {
          job.key = key();
          await zoom(await fullSize(run));
        }),
  download: () =>
    work("Painting at full size…", async (run) => {
      const name = `${stem(pickers.photo)}-${stem(pickers.painting)}.${fileSettings().format}`;
      save(await fullSize(run), name);
    }),
  onnx: () =>
    work("Exporting…", async (run) => {
      const name = `${stem(pickers.painting)}.onnx`;
      save(await run("onnx"), name);
    }),
  cancel: () => job.abort.abort(),
};
for (const [id, action] of Object.entries(actions)) $(id).addEventListener("click", action);
await connect(changed, showError).catch(showError);
