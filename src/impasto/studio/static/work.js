// The work: one value, never changed in place, that is stored, undone and sent whole.
// Everything on the page follows from it.

import { catalogue } from "./api.js";
import { capital } from "./dom.js";

const KEPT_STEPS = 100;
const KEPT_REFINED = 12;

export const bundled = (id) => ({ id, name: catalogue.paintings.find((one) => one.id === id)?.title ?? capital(id) });
export const isBundled = ({ id }) => catalogue.photos.includes(id) || catalogue.paintings.some((one) => one.id === id);

export const FIRST = {
  photo: bundled("lake"),
  painting: bundled("starry-night"),
  second: null,
  share: 0.5,
  part: null,
  keep_color: null,
  patches: true,
  brush: 1,
  ...catalogue.defaults,
  seed: 0,
  strength: 1,
  where: null,
  feather: 0,
  size: null,
  dpi: null,
  format: "png",
  quality: 95,
  /** The looks that were refined, so that each comes back refined. */
  refined: [],
  /** Each is { work, picture }. */
  pins: [],
};

export let work = FIRST;
let past = [];
let future = [];
let gesture = null;
const watchers = [];

export const watch = (watcher) => watchers.push(watcher);
export const history = () => ({ past, work, future });

function become(next) {
  work = next;
  for (const watcher of watchers) watcher();
}

/** Changes of one `during`, such as a slider's drag, are undone together. */
export function change(fields, during = null) {
  const next = { ...work, ...fields };
  if (JSON.stringify(next) === JSON.stringify(work)) return;
  if (!during || during !== gesture) past = [...past, work].slice(-KEPT_STEPS);
  [gesture, future] = [during, []];
  become(next);
}

export const endGesture = () => (gesture = null);

export function restore(kept) {
  [past, future, gesture] = [kept.past, kept.future, null];
  become({ ...FIRST, ...kept.work });
}

export const undo = () => past.length && restore({ past: past.slice(0, -1), work: past.at(-1), future: [work, ...future] });
export const redo = () => future.length && restore({ past: [...past, work], work: future[0], future: future.slice(1) });

const hash = (text) => [...text].reduce((sum, letter) => (sum * 33 + letter.codePointAt(0)) % 2 ** 45, 0).toString(36);

/** Names the brushwork, which no strength, mask or size changes. */
export function lookOf({ photo, painting, second, share, part, keep_color, patches, brush, abstraction, likeness, seed }) {
  const mixed = second && [second.id, share];
  return hash(JSON.stringify([photo.id, painting.id, mixed, part, keep_color, patches, brush, abstraction, likeness, seed]));
}

export const isRefined = (some) => some.refined.includes(lookOf(some));

export function withRefined(some, refined) {
  const others = some.refined.filter((look) => look !== lookOf(some));
  return { ...some, refined: refined ? [...others, lookOf(some)].slice(-KEPT_REFINED) : others };
}

/** As the server takes it. */
export const sent = ({ pins, ...some }) => ({ ...some, refined: isRefined(some) });
export const fileKey = (some) => JSON.stringify(sent(some));
export const pictureKey = (some) => fileKey({ ...some, quality: null });
