// Storing the work as it changes, and finding it again.

import { request } from "./api.js";
import { $, element, imageOf, onPress } from "./dom.js";
import { clearAll, earlierRecords, keepRecord, lastRecord, tidy } from "./memory.js";
import { isCurrent, preview, watchPreview } from "./preview.js";
import { FIRST, change, history, restore, watch, work } from "./work.js";

const SMALL_WIDTH = 320;
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** The last finished picture, small: { of, photo, blob }. */
let small = {};

function keep() {
  const { past, future } = history();
  // The first screen is nobody's work.
  if (past.length || future.length) keepRecord(history(), small.photo === work.photo.id ? small.blob : null);
}

async function keepPicture() {
  if (!isCurrent() || small.of === preview.blob) return;
  const made = (small = { ...small, of: preview.blob });
  const { photo } = preview;
  const image = await createImageBitmap(made.of, { resizeWidth: SMALL_WIDTH, resizeQuality: "high" });
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d").drawImage(image, 0, 0);
  Object.assign(made, { photo, blob: await canvas.convertToBlob({ type: "image/jpeg" }) });
  keep();
}

function item({ history: { work: old }, picture, time }) {
  const words = [element("strong", {}, old.photo.name), element("small", {}, old.painting.name), element("small", {}, WHEN.format(time))];
  const button = element("button", {}, imageOf(picture), ...words);
  onPress(button, () => {
    $("earlier").close();
    change(old);
  });
  return element("li", {}, button);
}

onPress($("recall"), async () => {
  $("earlier").querySelector("ul").replaceChildren(...(await earlierRecords()).map(item));
  $("earlier").showModal();
});

// Other tabs start afresh too, or they would store their work again.
const clearing = Object.assign(new BroadcastChannel("clearing"), { onmessage: () => location.reload() });

onPress($("clear"), async () => {
  if (!confirm("Delete all the work and pictures that the studio has stored? Your own files stay as they are.")) return;
  restore({ past: [], work: FIRST, future: [] });
  await clearAll();
  await request("pictures", { method: "DELETE" }).catch(() => {});
  clearing.postMessage(null);
  location.reload();
});

export async function resume() {
  const record = await lastRecord();
  small = { photo: record?.photo, blob: record?.picture };
  watch(keep);
  watchPreview(keepPicture);
  restore(record?.history ?? history());
  tidy();
}
