// Long work that a button starts, one piece at a time, and the line that says what is going on.

import { runJob } from "./api.js";
import { $, enable, onPress, pause, save } from "./dom.js";
import { showError, tell, tellOnce } from "./messages.js";
import { picturesRead } from "./pictures.js";
import { isCurrent, preview, remember, showSoFar, watchPreview } from "./preview.js";
import { setView, view, zoom } from "./stage.js";
import { change, fileKey, isRefined, lookOf, sent, watch, withRefined, work } from "./work.js";

const DOUBLE_PRESS_MS = 700;

/** { words, share, abort, onChange } */
let task = null;
/** The last file at full size, with its `key`. */
let full = null;
let zoomedKey = null;

export const isBusy = () => task !== null;

function resting() {
  if (preview.failed) return "This picture could not be finished";
  if (!isCurrent()) return `${preview.state === "rough" ? "Rough" : "Starting"} · ${preview.progress?.stage ?? "Finishing"}…`;
  return `${isRefined(work) ? "Refined" : "Finished"} · ${preview.facts.width} × ${preview.facts.height} px`;
}

function render() {
  for (const id of ["refine", "zoom", "download", "onnx"]) enable($(id), !task);
  if (!task && document.activeElement === $("cancel")) $("download").focus();
  $("cancel").hidden = !task;
  $("refine").ariaPressed = String(isRefined(work));
  $("status").textContent = task?.words ?? resting();
  const share = task ? task.share : preview.progress?.share;
  $("progress").hidden = share === undefined;
  $("progress").value = share ?? 0;
}

/** `steps` gets a function that runs one of the server's jobs, and resolves to its outcome. */
async function start(words, steps) {
  const [abort, rested] = [new AbortController(), pause(DOUBLE_PRESS_MS)];
  const update = (fields) => render(Object.assign(task, fields));
  const run = async (kind, some, onPicture) => {
    const outcome = await runJob(kind, sent(some), abort.signal, async (status, soFar) => {
      update({ share: status.share });
      const picture = onPicture && status.preview && (await soFar());
      if (picture?.size && !abort.signal.aborted) onPicture(picture);
    });
    tellOnce(outcome.notices);
    return outcome;
  };
  task = { abort, share: 0 };
  tell(null);
  update({ words: "Reading the picture…" });
  try {
    if (!(await picturesRead())) return;
    abort.signal.throwIfAborted();
    update({ words });
    await steps(run, work);
    update({ share: 1, onChange: null });
    await rested;
  } catch (error) {
    if (!abort.signal.aborted) showError(error);
  } finally {
    task = null;
    render();
    if (preview.state === "rough" && !preview.progress && !preview.failed) showSoFar(null);
  }
}

async function fullSize(run, some) {
  if (full?.key !== fileKey(some)) full = { ...(await run("full", some)), key: fileKey(some) };
  return full;
}

function stopWhen(changed, words) {
  task.onChange = () => {
    if (!changed()) return;
    task.abort.abort();
    tell(words);
  };
}

const saving = (make) => async (run, some) => {
  const changed = () => fileKey(some) !== fileKey(work);
  task.onChange = () => changed() && tell("This download keeps the settings that it began with.");
  const { blob, facts } = await make(run, some);
  save(blob, facts.name);
  if (changed()) tell(`${facts.name} has the settings from before your last change. Download again for the new ones.`);
};

async function refining(run, some) {
  stopWhen(() => lookOf(work) !== lookOf(some), "Refine stopped, because the brushwork changed.");
  setView("frame");
  const refined = withRefined(some, true);
  remember(refined, await run("refine", refined, (blob) => fileKey(work) === fileKey(some) && showSoFar(blob)));
  change(withRefined(work, true));
}

async function zooming(run, some) {
  stopWhen(() => fileKey(work) !== fileKey(some), "The view at 100% stopped, because a setting changed.");
  // Few browsers show a TIFF, and a PNG holds the same pixels.
  const { blob } = await fullSize(run, some.format === "tif" ? { ...some, format: "png" } : some);
  zoomedKey = fileKey(some);
  await zoom(blob);
}

onPress($("refine"), () => (isRefined(work) ? change(withRefined(work, false)) : start("Refining…", refining)));
onPress($("zoom"), () => (view === "close" ? setView("frame") : start("Painting at full size…", zooming)));
onPress($("download"), () => start("Painting at full size…", saving(fullSize)));
onPress($("onnx"), () => start("Exporting…", saving((run, some) => run("onnx", some))));
onPress($("cancel"), () => task.abort.abort());

watchPreview(render);
watch(() => {
  task?.onChange?.();
  if (view === "close" && zoomedKey !== fileKey(work)) setView("frame");
  render();
});
