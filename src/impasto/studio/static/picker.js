// A place for one picture: a drop zone, a file chooser and a row of samples.

import { post, request } from "./api.js";

const UPLOAD_BYTES = 64 * 2 ** 20;

export class Picker {
  picture = null;
  #latest = 0;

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

  #sampleButton(folder, name) {
    const button = document.createElement("button");
    const image = button.appendChild(new Image());
    image.src = `samples/${folder}/${name}`;
    image.alt = button.title = name.replace(".jpg", "").replaceAll("-", " ");
    button.addEventListener("click", async () => {
      const blob = await request(image.src).then((response) => response.blob(), this.onError);
      if (blob) this.take(new File([blob], name), button);
    });
    return this.section.querySelector(".samples").appendChild(button);
  }

  async take(file, sample = null) {
    const turn = ++this.#latest;
    try {
      if (file.size > UPLOAD_BYTES) throw new Error("That is too large: the limit is 64 MB.");
      const picture = await (await post("api/pictures", file)).json();
      if (turn !== this.#latest) return;
      this.picture = { ...picture, name: file.name, url: `api/pictures/${picture.id}` };
    } catch (error) {
      return this.onError(new Error(`${file.name}: ${error.message}`));
    }
    Object.assign(this.section.querySelector(".drop img"), { src: this.picture.url, hidden: false });
    this.section.querySelector("small").textContent = file.name;
    for (const button of this.samples.values()) button.ariaPressed = String(button === sample);
    this.onChange();
  }
}
