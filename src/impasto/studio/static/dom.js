// Small things that every part of the page needs.

export const $ = (id) => document.getElementById(id);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const percent = (share) => `${Math.round(share * 100)}%`;
export const capital = (words) => words[0].toUpperCase() + words.slice(1);
export const cloned = (template) => $(template).content.cloneNode(true);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Not `disabled`, which would take the focus away between two presses. */
export const enable = (button, enabled) => (button.ariaDisabled = String(!enabled));

export function onPress(button, action) {
  button.addEventListener("click", () => button.ariaDisabled === "true" || action());
}

const loaded = new WeakMap();

export function load(image, blob) {
  if (loaded.get(image) === blob && image.src.startsWith("blob:")) return image;
  loaded.set(image, blob);
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(blob);
  return image;
}

/** For an image that is made anew each time, and so never loads another. */
export function imageOf(blob, alt = "") {
  const image = element("img", { alt });
  image.onload = () => URL.revokeObjectURL(image.src);
  return blob ? load(image, blob) : image;
}

export function save(blob, name) {
  const link = element("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
