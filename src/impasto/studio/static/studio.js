// The page. Each part watches the work, and changes nothing but the work.

import "./messages.js";
import "./stage.js";
import "./tasks.js";
import "./pictures.js";
import "./gallery.js";
import "./controls.js";
import "./selection.js";
import "./pins.js";
import "./command.js";
import { resume } from "./earlier.js";

await resume();
document.body.classList.add("ready");
