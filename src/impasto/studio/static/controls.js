// The pictures and settings that the user has chosen, as the server takes them.

import { request } from "./api.js";
import { keep, recall } from "./memory.js";
import { Picker } from "./picker.js";

const $ = (id) => document.getElementById(id);
const fields = [...document.querySelectorAll("aside :is(input, select, details)")];
const property = (field) => (field.matches("details") ? "open" : field.type === "checkbox" ? "checked" : "value");

export const pickers = {};
const mixing = () => $("mixing").open && pickers.second.picture !== null;
const masking = () => $("masking").open && pickers.mask.picture !== null;
export const ready = () => pickers.photo.picture !== null && pickers.painting.picture !== null;

/** Each picture goes by that field of its own. */
export function controls(by = "id") {
  const [photo, painting, second, mask] = Object.values(pickers).map(({ picture }) => picture?.[by]);
  const share = $("blend").valueAsNumber;
  return {
    photo,
    styles: mixing() ? [painting, second] : [painting],
    blend: mixing() ? [1 - share, share] : null,
    strength: $("strength").valueAsNumber,
    brush: $("brush").valueAsNumber,
    keep_color: $("colour").value || null,
    patches: $("patches").checked,
    ...(masking() && { mask, invert_mask: $("invert").checked, feather: $("feather").valueAsNumber }),
  };
}

export function fileSettings() {
  const format = $("format").value;
  const quality = format === "jpg" ? $("quality").valueAsNumber : null;
  return { format, quality, dpi: $("dpi").valueAsNumber || null };
}

function label() {
  const percent = (value) => `${Math.round(value * 100)}%`;
  const words = { strength: percent, blend: percent, brush: (n) => `${n.toFixed(1)}×`, feather: (n) => `${n} px`, quality: String };
  for (const [id, say] of Object.entries(words)) $(`${id}-value`).value = $(id).ariaValueText = say($(id).valueAsNumber);
  $("blend-row").hidden = !mixing();
  $("quality-row").hidden = $("format").value !== "jpg";
}

// A dropped or pasted file goes to the picker that has the pointer or the focus, or else is the photo.
function receive(event, [file]) {
  if (!file) return;
  event.preventDefault();
  const place = ({ section }) => section.closest("details") ?? section;
  const all = Object.values(pickers);
  const pointed = all.find((picker) => event.type === "paste" && place(picker).matches(":hover"));
  const picker = pointed ?? all.find((picker) => place(picker).contains(event.target)) ?? pickers.photo;
  place(picker).open = true;
  picker.take(file);
}

export async function connect(onChange, onError) {
  const samples = await (await request("api/samples")).json();
  const changed = () => {
    label();
    keep("settings", Object.fromEntries(fields.map((field) => [field.id, field[property(field)]])));
    onChange();
  };
  for (const [id, folder] of Object.entries({ photo: "photos", painting: "paintings", second: "paintings", mask: "" })) {
    pickers[id] = new Picker($(id), folder, samples[folder] ?? [], changed, onError);
  }
  const kept = (await recall("settings")) ?? {};
  for (const field of fields) {
    if (field.id in kept) field[property(field)] = kept[field.id];
    field.addEventListener(field.matches("details") ? "toggle" : "input", changed);
  }
  label();
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => receive(event, event.dataTransfer.files));
  addEventListener("paste", (event) => receive(event, event.clipboardData.files));
  const first = { photo: "chelsea.jpg", painting: "church-at-auvers.jpg" };
  await Promise.all(Object.entries(pickers).map(([id, picker]) => picker.restore(first[id])));
}
