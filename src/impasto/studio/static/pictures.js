// Taking in pictures: chosen, dropped or pasted, each into its slot of the work.

import { catalogue, shown, upload } from "./api.js";
import { $, capital, cloned, element, load, onPress } from "./dom.js";
import { keepFile } from "./memory.js";
import { showError, tell } from "./messages.js";
import { bundled, change, isBundled, undo, watch, work } from "./work.js";

const TITLES = { photo: "Photo", painting: "Painting", second: "Your own painting", where: "Your own mask", part: "Your own mask" };
// Further files of one drop go to the slots that follow.
const ORDER = ["photo", "painting", "second"];
const SELECTIONS = { photo: "where", painting: "part" };

/** By slot: { name, taken }, which resolves to whether it could be read. */
const reading = new Map();

const isSelection = (slot) => !ORDER.includes(slot);
const pictureIn = (slot) => (isSelection(slot) ? (work[slot]?.base?.id ? work[slot].base : null) : work[slot]);

/** Puts pictures in their slots, as one step. Marks belong to the picture they were made on. */
export function choose(pictures) {
  const fields = {};
  let unmarked = false;
  for (const [slot, picture] of Object.entries(pictures)) {
    reading.delete(slot);
    fields[slot] = isSelection(slot) ? { base: picture, invert: false, marks: [] } : picture;
    const selection = work[SELECTIONS[slot]];
    if (!selection || picture.id === work[slot].id) continue;
    const kept = slot === "photo" && selection.base ? { ...selection, marks: [] } : null;
    unmarked ||= selection.marks.length > 0 || !kept;
    fields[SELECTIONS[slot]] = kept;
  }
  change(fields);
  render();
  if (unmarked) tell("What you had marked on the last picture is gone.", ["Undo", undo]);
}

async function read(file) {
  try {
    // A copy, which can be sent again whatever becomes of the file on disk.
    const bytes = await file.slice(0, 2 ** 26 + 1).arrayBuffer().catch(() => null);
    if (!bytes || file.folder) throw new Error("That is a folder, or cannot be opened. Drop a picture; for a whole folder, use Copy as command.");
    const copy = new Blob([bytes]);
    const { id, notices } = await upload(copy);
    keepFile(id, copy);
    return { picture: { id, name: file.name }, notices };
  } catch (error) {
    throw new Error(`${file.name}: ${error.message}`);
  }
}

function take(files, first) {
  const slots = (isSelection(first) ? [first] : ORDER.slice(ORDER.indexOf(first))).slice(0, files.length);
  const taken = Promise.allSettled(slots.map((_, n) => read(files[n]))).then((outcomes) => {
    const wanted = slots.map((slot, n) => ({ slot, ...outcomes[n] })).filter(({ slot }) => reading.get(slot)?.taken === taken);
    for (const { slot } of wanted) reading.delete(slot);
    const good = wanted.filter(({ value }) => value);
    choose(Object.fromEntries(good.map(({ slot, value }) => [slot, value.picture])));
    for (const { slot } of good) $(slot).open = true;
    const said = good.flatMap(({ value }) => value.notices);
    if (files.length > 1) said.push(...good.map(({ slot, value }) => `${value.picture.name} is the ${$(slot).ariaLabel.toLowerCase()}.`));
    if (files.length > slots.length) said.push(`${files.length - slots.length} more had no place.`);
    const swappable = first === "photo" && good.length > 1;
    if (said.length) tell(said.join(" "), swappable ? ["Swap", () => choose({ photo: work.painting, painting: work.photo })] : undefined);
    const failure = wanted.find(({ reason }) => reason);
    if (failure) showError(failure.reason);
    return !failure;
  });
  for (const [n, slot] of slots.entries()) reading.set(slot, { name: files[n].name, taken });
  render();
}

/** Waits for any that are on their way, and resolves to whether they could be read. */
export async function picturesRead() {
  let read = true;
  while (reading.size) read = await reading.values().next().value.taken;
  return read;
}

function render() {
  for (const slot of Object.keys(TITLES)) {
    const [box, picture, coming] = [$(slot).querySelector(".drop"), pictureIn(slot), reading.get(slot)];
    const [image, artist] = [box.querySelector("img"), catalogue.paintings.find(({ id }) => id === picture?.id)?.artist];
    box.ariaBusy = String(Boolean(coming));
    const name = picture && (artist ? `${picture.name}, ${artist}` : picture.name);
    box.title = box.querySelector("small").textContent = coming ? `Reading ${coming.name}…` : (name ?? "Drop, paste or choose a file");
    image.hidden = !picture;
    if (picture && isBundled(picture)) image.src = `api/icons/${picture.id}`;
    else if (picture) shown(picture).then((blob) => pictureIn(slot) === picture && load(image, blob), () => {});
  }
  for (const button of $("samples").children) button.ariaPressed = String(button.value === work.photo.id);
}

for (const [slot, title] of Object.entries(TITLES)) {
  const [section, box] = [$(slot), cloned("box")];
  box.querySelector("strong").textContent = title;
  const input = box.querySelector("input");
  input.addEventListener("change", () => {
    if (input.files.length) take([...input.files], slot);
    input.value = "";
  });
  const next = section.querySelector(":scope > :is(#samples, .field)");
  section.insertBefore(box, next);
  section.addEventListener("dragover", () => section.classList.add("over"));
  for (const event of ["dragleave", "drop"]) section.addEventListener(event, () => section.classList.remove("over"));
}

for (const id of catalogue.photos) {
  const button = element("button", { value: id }, element("img", { src: `api/icons/${id}`, alt: `Sample photo: ${capital(id)}` }));
  onPress($("samples").appendChild(button), () => choose({ photo: bundled(id) }));
}

function receive(event, transfer, target) {
  const items = [...transfer.items].filter(({ kind }) => kind === "file");
  const files = items.map((item) => Object.assign(item.getAsFile(), { folder: item.webkitGetAsEntry()?.isDirectory }));
  if (!files.length) return;
  event.preventDefault();
  take(files, target?.closest("[data-slot]")?.dataset.slot ?? "photo");
}

$("gallery").dataset.slot = "painting";
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  receive(event, event.dataTransfer, event.target);
});
// The box under the pointer takes it, or one that the keyboard has reached. Otherwise it is the photo.
addEventListener("paste", (event) => {
  const box = document.querySelector(".drop:hover") ?? document.querySelector("body:not(:has(main:hover)) .drop:has(:focus-visible)");
  receive(event, event.clipboardData, box);
});
watch(render);
