// A few results, kept beside the picture to compare with or to return to.

import { $, element, enable, imageOf, onPress } from "./dom.js";
import { fileOf, keepFile, newName } from "./memory.js";
import { tell } from "./messages.js";
import { isCurrent, preview, watchPreview } from "./preview.js";
import { compareWith, setView } from "./stage.js";
import { change, isRefined, pictureKey, watch, withRefined, work } from "./work.js";

const MOST_PINS = 4;

/** The picture of the pin that is left of the divider. */
let compared = null;
let listed = null;

const pinned = () => work.pins.find((pin) => pictureKey(pin.work) === pictureKey(work));
const unpin = (pin) => change({ pins: work.pins.filter((other) => other.picture !== pin.picture) });

function toggle() {
  if (pinned()) return unpin(pinned());
  if (work.pins.length === MOST_PINS) return tell(`${MOST_PINS} results are pinned already. Unpin one first.`);
  const picture = newName();
  keepFile(picture, preview.blob);
  change({ pins: [...work.pins, { work: { ...work, pins: [] }, picture }] });
}

function item(pin, n) {
  const button = (properties, label, action, ...children) => {
    const made = element("button", { ...properties, ariaLabel: `${label} pin ${n + 1}`, title: label }, ...children);
    onPress(made, action);
    return made;
  };
  const open = button({ className: "open" }, "Return to", () => {
    change(withRefined({ ...pin.work, pins: work.pins, refined: work.refined }, isRefined(pin.work)));
  });
  fileOf(pin.picture).then((blob) => open.append(imageOf(blob)));
  const compare = button({ className: "compare" }, "Compare with", () => {
    compared = compared === pin.picture ? null : pin.picture;
    setView("frame");
    render();
  }, "Compare");
  return element("li", {}, open, compare, button({ className: "unpin" }, "Remove", () => unpin(pin), "×"));
}

function renderButton() {
  enable($("pin"), isCurrent() || pinned());
  $("pin").ariaPressed = String(Boolean(pinned()));
}

async function render() {
  const pictures = work.pins.map(({ picture }) => picture);
  if (listed !== String(pictures)) $("pins").replaceChildren(...work.pins.map(item));
  listed = String(pictures);
  $("pins").hidden = !pictures.length;
  // Only pictures of one photo line up.
  const comparable = (pin) => pin.work.photo.id === work.photo.id;
  const number = work.pins.findIndex((pin) => pin.picture === compared && comparable(pin));
  for (const [n, pin] of work.pins.entries()) {
    const [open, compare] = $("pins").children[n].children;
    open.ariaCurrent = String(pin === pinned());
    compare.ariaPressed = String(n === number);
    enable(compare, comparable(pin));
  }
  renderButton();
  const wanted = (compared = pictures[number] ?? null);
  const blob = wanted && (await fileOf(wanted));
  if (wanted === compared) compareWith(blob ? { blob, name: `Pin ${number + 1}` } : null);
}

onPress($("pin"), toggle);
watch(render);
watchPreview(renderButton);
