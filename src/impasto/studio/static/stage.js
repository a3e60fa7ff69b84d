// The picture on screen: fitted beside the photo or a pinned result, or at 100%.

import { $, load, percent } from "./dom.js";
import { preview, watchPreview } from "./preview.js";

const VIEWS = ["frame", "sheet", "close"];
const watchers = [];
let compared = null;

export let view = "frame";
export const watchView = (watcher) => watchers.push(watcher);

export function setView(next) {
  view = next;
  for (const id of VIEWS) $(id).hidden = id !== view;
  $("zoom").ariaPressed = String(view === "close");
  for (const watcher of watchers) watcher();
}

/** What is left of the divider: { blob, name }, or null for the photo. */
export function compareWith(other) {
  if (other && other.name !== compared?.name) moveDivider(($("divider").value = 50));
  compared = other;
  render();
}

function render() {
  if (!preview.blob) return;
  load($("after"), preview.blob);
  load($("before"), compared?.blob ?? preview.original);
  $("before").alt = compared?.name ?? "The photo as it was";
  Object.assign($("compared"), { hidden: !compared, textContent: compared?.name });
  $("frame").dataset.state = preview.failed ? "failed" : preview.state;
  $("rough").hidden = preview.state === "finished";
  $("rough").textContent = preview.state === "rough" ? "Rough" : "Not painted yet";
  const crop = preview.facts?.crop;
  $("crop").hidden = !crop;
  for (const [n, side] of ["left", "top", "width", "height"].entries()) $("crop").style[side] = crop && `${100 * crop[n]}%`;
}

/** One pixel of the file on one of the screen, starting in the middle. */
export async function zoom(blob) {
  const [pane, image] = [$("close"), load($("close-picture"), blob)];
  await image.decode().catch(() => {}); // Refused for a very large picture, which still shows.
  setView("close");
  image.style.width = `${image.naturalWidth / devicePixelRatio}px`;
  pane.scrollTo((pane.scrollWidth - pane.clientWidth) / 2, (pane.scrollHeight - pane.clientHeight) / 2);
  pane.focus();
}

function moveDivider() {
  $("frame").style.setProperty("--split", percent($("divider").value / 100));
}

watchPreview(render);
moveDivider();
$("divider").addEventListener("input", moveDivider);
$("after").addEventListener("load", ({ target }) => $("stage").style.setProperty("--shape", target.naturalWidth / target.naturalHeight));
$("close").addEventListener("pointermove", (event) => {
  if (event.buttons && event.pointerType === "mouse") $("close").scrollBy(-event.movementX, -event.movementY);
});
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || view === "frame" || $("earlier").open) return;
  const zoomed = view === "close";
  setView("frame");
  if (zoomed) $("zoom").focus();
});
