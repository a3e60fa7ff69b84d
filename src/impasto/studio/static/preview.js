// Keeps a picture of the work: a rough one at once, and the finished one when the controls rest.

import { OfflineError, ask, runJob, shown } from "./api.js";
import { pause } from "./dom.js";
import { showError, tellOnce } from "./messages.js";
import { pictureKey, sent, undo, watch, work } from "./work.js";

const REST_MS = 120;
const RETRY_MS = 1000;
const KEPT_FINISHED = 16;
const [REFUSED, BUSY] = [400, 429];

const finished = new Map();
const watchers = [];
let attempt = new AbortController();
let roughing = Promise.resolve();
let followed = null;

/** `state` is "photo", "rough" or "finished"; `failed` if no better will come; `progress` meanwhile. */
export let preview = { state: "photo" };
export const watchPreview = (watcher) => watchers.push(watcher);
export const isCurrent = () => preview.state === "finished" && preview.key === pictureKey(work);

function show(fields) {
  preview = { ...preview, ...fields };
  for (const watcher of watchers) watcher();
}

export function remember(some, { blob, facts, notices }) {
  finished.set(pictureKey(some), { blob, facts, notices });
  if (finished.size > KEPT_FINISHED) finished.delete(finished.keys().next().value);
}

/** A picture on the way to a finished one, from elsewhere. Null goes back to the work's own. */
export const showSoFar = (blob) => (blob ? show({ blob, state: "rough" }) : isCurrent() || follow());

async function paint(some, signal) {
  const key = pictureKey(some);
  if (preview.photo !== some.photo.id) {
    const original = await shown(some.photo);
    signal.throwIfAborted();
    show({ photo: some.photo.id, original, blob: original, state: "photo", facts: null });
  }
  if (!finished.has(key)) {
    // One at a time, and never dropped, so that the picture follows a slider that is still moving.
    await roughing;
    signal.throwIfAborted();
    const rough = ask("rough", sent(some)).then((blob) => {
      if (preview.photo === some.photo.id && !isCurrent()) show({ blob, key, state: "rough" });
    });
    roughing = rough.catch(() => {});
    await rough;
    await pause(REST_MS);
    signal.throwIfAborted();
    remember(some, await runJob("preview", sent(some), signal, (progress) => show({ progress })));
    signal.throwIfAborted();
  }
  show({ ...finished.get(key), key, state: "finished", progress: null, failed: false });
  tellOnce(preview.notices);
}

async function follow() {
  attempt.abort();
  const { signal } = (attempt = new AbortController());
  followed = pictureKey(work);
  show({ failed: false, progress: null, state: preview.state === "photo" ? "photo" : "rough" });
  for (let waited = false; ; waited = true) {
    try {
      await paint(work, signal);
      return waited && showError(null);
    } catch (error) {
      if (signal.aborted) return;
      show({ failed: true, progress: null, facts: null });
      showError(error, error.status === REFUSED ? ["Undo", undo] : ["Try again", follow]);
      if (!(error instanceof OfflineError || error.status === BUSY)) return;
    }
    await pause(RETRY_MS);
    if (signal.aborted) return;
  }
}

watch(() => (followed !== pictureKey(work) || preview.failed) && follow());
