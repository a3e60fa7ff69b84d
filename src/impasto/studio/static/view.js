// The picture on screen: fitted beside the photo, or at 100%.

const $ = (id) => document.getElementById(id);

function load(image, blob) {
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(blob);
}

export function show(blob, photo) {
  load($("after"), blob);
  if ($("before").src !== photo.url) $("before").src = photo.url;
  $("stage").style.setProperty("--shape", photo.width / photo.height);
}

export const zoomed = () => !$("close").hidden;

/** One pixel of the file on one of the screen, starting in the middle. Null fits the picture again. */
export async function zoom(blob) {
  const [pane, image] = [$("close"), $("close-picture")];
  $("frame").hidden = blob !== null;
  pane.hidden = blob === null;
  $("zoom").ariaPressed = String(blob !== null);
  if (!blob) return;
  load(image, blob);
  await image.decode().catch(() => {});
  image.style.width = `${image.naturalWidth / devicePixelRatio}px`;
  pane.scrollTo((pane.scrollWidth - pane.clientWidth) / 2, (pane.scrollHeight - pane.clientHeight) / 2);
}

export function showError(error) {
  $("error").textContent = error?.message ?? "";
  $("error").hidden = !error;
}

export function save(blob, name) {
  const link = document.createElement("a");
  Object.assign(link, { href: URL.createObjectURL(blob), download: name }).click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

const moveDivider = () => $("frame").style.setProperty("--split", `${$("divider").value}%`);
$("divider").addEventListener("input", moveDivider);
moveDivider();

$("close").addEventListener("pointermove", (event) => {
  if (event.buttons && event.pointerType === "mouse") $("close").scrollBy(-event.movementX, -event.movementY);
});
