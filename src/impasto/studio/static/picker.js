// A place for one picture: a drop zone, a file chooser and a row of samples.

import { post, request } from "./api.js";
import { keep, recall } from "./memory.js";

const UPLOAD_BYTES = 64 * 2 ** 20;
let serial = 0;

export class Picker {
  /** `id` is the server's name for it, which may change; `serial` is the page's, which does not. */
  picture = null;
  /** Resolves to whether the last choice could be read. Null once it has. */
  loading = null;

  constructor(section, folder, samples, onChange, onError) {
    Object.assign(this, { section, onChange, onError });
    section.append(document.getElementById("picker").content.cloneNode(true));
    section.querySelector("strong").textContent = section.ariaLabel;

    const input = section.querySelector("input");
    input.addEventListener("change", () => {
      if (input.files[0]) this.take(input.files[0]);
      input.value = "";
    });
    section.addEventListener("dragover", () => section.classList.add("over"));
    for (const event of ["dragleave", "drop"]) {
      section.addEventListener(event, () => section.classList.remove("over"));
    }
    this.samples = new Map(samples.map((name) => [name, this.#sampleButton(folder, name)]));
  }

  /** The picture from before a reload, or else this sample. */
  async restore(sample) {
    const kept = await recall(this.section.id);
    if (this.picture || this.loading) return;
    if (kept) this.take(kept.file, kept.sample);
    else this.samples.get(sample)?.click();
  }

  take(file, sample = null) {
    this.#load(file.name, async () => file, sample);
  }

  /** For a server that has forgotten it. */
  async resend() {
    const { picture } = this;
    if (picture) picture.id = (await upload(picture.file)).id;
  }

  #sampleButton(folder, name) {
    const button = document.createElement("button");
    const image = button.appendChild(new Image());
    image.src = `samples/${folder}/${name}`;
    image.alt = button.title = name.replace(".jpg", "").replaceAll("-", " ");
    button.addEventListener("click", () => this.#load(name, async () => (await request(image.src)).blob(), name));
    return this.section.querySelector(".samples").appendChild(button);
  }

  #load(name, fetchFile, sample) {
    const loading = read(name, fetchFile)
      .then((picture) => loading === this.loading && this.#accept(picture, sample))
      .catch((error) => {
        if (loading === this.loading) this.onError(new Error(`${name}: ${error.message}`));
        return false;
      })
      .finally(() => loading === this.loading && this.#wait(null));
    this.#wait(loading, name);
  }

  #wait(loading, name) {
    this.loading = loading;
    this.section.ariaBusy = String(loading !== null);
    const resting = this.picture?.file.name ?? "Drop, paste or choose a file";
    this.section.querySelector("small").textContent = loading ? `Reading ${name}…` : resting;
  }

  #accept(picture, sample) {
    URL.revokeObjectURL(this.picture?.url);
    this.picture = { ...picture, url: URL.createObjectURL(picture.shown), serial: ++serial };
    Object.assign(this.section.querySelector(".drop img"), { src: this.picture.url, hidden: false });
    for (const [name, button] of this.samples) button.ariaPressed = String(name === sample);
    keep(this.section.id, { file: picture.file, sample });
    this.onChange();
    return true;
  }
}

const upload = async (file) => (await post("api/pictures", file)).json();

async function read(name, fetchFile) {
  const source = await fetchFile();
  if (source.size > UPLOAD_BYTES) throw new Error("That is too large: the limit is 64 MB.");
  // A copy, which can be sent again whatever becomes of the file on disk.
  const file = new File([await source.arrayBuffer()], name);
  const picture = await upload(file);
  return { ...picture, file, shown: await (await request(`api/pictures/${picture.id}`)).blob() };
}
