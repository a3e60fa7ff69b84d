// The bundled paintings, each shown as the user's own photo in its style.

import { ask, catalogue } from "./api.js";
import { $, element, load } from "./dom.js";
import { choose } from "./pictures.js";
import { isCurrent, watchPreview } from "./preview.js";
import { isBusy } from "./tasks.js";
import { bundled, watch, work } from "./work.js";

// Someone who has just moved a control is likely to move it again.
const REST_MS = 600;

const tiles = catalogue.paintings.map(({ id, title, artist }) => {
  const input = element("input", { type: "radio", name: "painting", value: id });
  const painted = element("img", { alt: "", className: "painted" });
  const original = element("img", { alt: "", className: "original", src: `api/icons/${id}`, loading: "lazy", fetchPriority: "low" });
  const label = element("label", { title: `${title}, ${artist}` }, input, painted, original, element("span", {}, title));
  input.addEventListener("change", () => choose({ painting: bundled(id) }));
  $("gallery").append(label);
  return { id, label, input, painted, photo: null, inView: false };
});

/** The one that is being made. It gives way as soon as the main picture has work to do. */
let making = null;
let lastBusy = 0;
const isIdle = () => isCurrent() && !isBusy() && !document.hidden;

async function fill() {
  if (!isIdle()) {
    lastBusy = performance.now();
    return making?.abort();
  }
  if (performance.now() - lastBusy < REST_MS) return;
  const { photo } = work;
  const missing = tiles.filter((tile) => tile.photo !== photo.id);
  const tile = missing.find(({ inView }) => inView) ?? missing[0];
  if (making || !tile) return;
  making = new AbortController();
  try {
    const blob = await ask("thumbnail", { photo, painting: { id: tile.id } }, making.signal);
    load(tile.painted, blob);
    tile.photo = photo.id;
  } catch {
    lastBusy = performance.now(); // The painting itself stays in its place, until the next try.
  } finally {
    making = null;
  }
  render();
}

let revealed = null;

function render() {
  for (const { id, label, input, photo } of tiles) {
    input.checked = id === work.painting.id;
    label.classList.toggle("ready", photo === work.photo.id);
    if (input.checked && revealed !== id) {
      const [tile, strip] = [label, $("gallery")].map((part) => part.getBoundingClientRect());
      if (tile.left < strip.left || tile.right > strip.right) $("gallery").scrollBy(tile.left - strip.left - (strip.width - tile.width) / 2, 0);
      revealed = id;
    }
  }
  fill();
}

const sights = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) tiles.find(({ label }) => label === target).inView = isIntersecting;
});
for (const { label } of tiles) sights.observe(label);

// Where the strip is all that could scroll, a mouse's wheel moves it sideways.
$("gallery").addEventListener("wheel", (event) => $("panel").clientHeight || $("gallery").scrollBy(event.deltaY, 0), { passive: true });
watch(render);
watchPreview(fill);
setInterval(fill, REST_MS / 2);
