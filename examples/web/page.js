// Sends the camera's frames, or a photo, to the painter, and shows what comes back.

const CAMERA_SIDE = 384, PHOTO_SIDE = 1920;
const NO_CAMERA = {
  NotAllowedError: "The camera is blocked for this page.",
  NotReadableError: "The camera is in use by something else.",
};

const $ = (selector) => document.querySelector(selector);
const painter = new Worker(`painter.js${location.search}`, { type: "module" });
painter.onerror = () => ($("#notice").textContent = "onnxruntime-web did not load. Run start.py.");
let turn = 0; // Each new source ends the one before.

async function paint(source, width, height, longest, mine) {
  const scale = Math.min(1, longest / Math.max(width, height));
  const [w, h] = [width, height].map((side) => Math.max(1, Math.round(side * scale)));
  const pen = new OffscreenCanvas(w, h).getContext("2d", { willReadFrequently: true });
  Object.assign(pen, { imageSmoothingQuality: "high", fillStyle: "white" }).fillRect(0, 0, w, h);
  pen.drawImage(source, 0, 0, w, h);

  const { port1, port2 } = new MessageChannel();
  painter.postMessage(pen.getImageData(0, 0, w, h), [port2]);
  const { data } = await new Promise((resolve) => (port1.onmessage = resolve));
  if (data.error) throw new Error(data.error);
  if (mine !== turn) return null;
  Object.assign($("canvas"), { width: w, height: h }).getContext("2d").putImageData(data.image, 0, 0);
  return `${w} × ${h} by ${data.backend}`;
}

async function useCamera() {
  const mine = ++turn;
  let stream;
  try {
    stream = await navigator.mediaDevices.getUserMedia({ video: true });
  } catch (error) {
    if (mine !== turn) return;
    $("#notice").textContent = `${NO_CAMERA[error.name] ?? "There is no camera."} Drop a photo instead.`;
    $("#status").textContent = "";
    return;
  }
  try {
    const video = Object.assign(document.createElement("video"), { srcObject: stream, muted: true, playsInline: true });
    await video.play();
    let times = [];
    while (mine === turn && stream.active) {
      const words = await paint(video, video.videoWidth, video.videoHeight, CAMERA_SIDE, mine);
      times = [...times.slice(-20), performance.now()];
      const rate = (1000 * (times.length - 1)) / (times.at(-1) - times[0]);
      if (words && rate) $("#status").textContent = `${words}, ${rate.toFixed(1)} frames a second`;
      if (document.hidden) await new Promise(requestAnimationFrame);
    }
    if (mine === turn) $("#notice").textContent = "The camera has stopped.";
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}

async function usePhoto(file) {
  const photo = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not a picture that this browser can read.`);
  });
  $("#status").textContent = "Painting…";
  const words = await paint(photo, photo.width, photo.height, PHOTO_SIDE, ++turn);
  if (words) $("#status").textContent = `${file.name}, ${words}`;
}

function start(work) {
  $("#notice").textContent = "";
  work().catch((error) => ($("#notice").textContent = error.message));
}

$("#camera").onclick = () => start(useCamera);
$("#file").onchange = ({ target: { files } }) => files[0] && start(() => usePhoto(files[0]));
ondragover = (event) => event.preventDefault();
ondrop = (event) => {
  event.preventDefault();
  const [file] = event.dataTransfer.files;
  if (file) start(() => usePhoto(file));
};
start(useCamera);
