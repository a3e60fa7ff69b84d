// An error and a notice, each with at most one thing to do about it.

import { $ } from "./dom.js";
import { change, watch } from "./work.js";

function put(box, words, [label, action] = ["Dismiss", () => {}]) {
  box.hidden = !words;
  box.querySelector("p").textContent = words ?? "";
  const button = box.querySelector("button");
  button.textContent = label;
  button.onclick = () => {
    box.hidden = true;
    action();
  };
}

const REMOVALS = { where: "Remove the mask", part: "Use all of the painting" };

export function showError(error, offer) {
  const place = error?.selection;
  put($("error"), error?.message, place ? [REMOVALS[place], () => change({ [place]: null })] : offer);
}

export const tell = (words, offer) => put($("notice"), words, offer);

const told = new Set();

/** The library's notices come with every picture, and are worth reading once. */
export function tellOnce(notices) {
  const fresh = notices.filter((notice) => !told.has(notice));
  for (const notice of fresh) told.add(notice);
  if (fresh.length) tell(fresh.join(" "));
}

// This is the first watcher, so what others say about a change stays.
watch(() => {
  showError(null);
  tell(null);
});
