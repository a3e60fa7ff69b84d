// The line that repeats the work, and the brushed masks that it names.

import { ask, json } from "./api.js";
import { $, onPress, save } from "./dom.js";
import { showError, tell } from "./messages.js";
import { sent, watch, work } from "./work.js";

const PLACES = ["where", "part"];
const HINTS = {
  photo: "Run it in the folder that holds your pictures.",
  folder: "Put your folder's name in place of photos.",
  clip: "Put your clip's name in place of clip.mp4.",
};

const describe = (some) => json(ask(`command/${$("target").value}`, sent(some)));
let turn = 0;

async function render() {
  if (!$("elsewhere").open) return;
  const mine = ++turn;
  const { line = "", files = {}, left_out = [] } = await describe(work).catch(() => ({}));
  if (mine !== turn) return;
  $("command").textContent = line;
  const needs = Object.values(files).length ? ` It needs ${Object.values(files).join(" and ")}, which you can save here.` : "";
  const without = left_out.length ? ` It leaves out the ${left_out.join(" and ")}.` : "";
  $("command-hint").textContent = HINTS[$("target").value] + needs + without;
  for (const place of PLACES) $(`save-${place}`).hidden = !files[place];
}

async function copy() {
  await render();
  // Only a page on this computer has the clipboard, and the browser may still refuse it.
  getSelection().selectAllChildren($("command"));
  const { line } = await describe(work);
  const copied = await navigator.clipboard?.writeText(line).then(() => true, () => false);
  tell(copied ? "The command is copied." : "The command is selected. Copy it with Ctrl+C.");
}

async function saveMask(place, some) {
  save(await ask(`masks/${place}`, sent(some)), (await describe(some)).files[place]);
}

onPress($("copy"), () => copy().catch(showError));
for (const place of PLACES) onPress($(`save-${place}`), () => saveMask(place, work).catch(showError));
$("elsewhere").addEventListener("toggle", render);
$("target").addEventListener("change", render);
watch(render);
