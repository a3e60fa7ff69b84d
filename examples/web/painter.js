// A worker that runs style.onnx: ImageData in, ImageData out. This is the part to copy into an app.

const RUNTIME = "./node_modules/onnxruntime-web/dist/";
const NAMES = { webgpu: "WebGPU", wasm: "WebAssembly" };
let opened = null;
let queue = Promise.resolve();

// A GPU that is only emulated is slower than WebAssembly. ?backend=webgpu or wasm overrules this.
async function backends() {
  const asked = new URLSearchParams(location.search).get("backend");
  if (Object.hasOwn(NAMES, asked)) return [asked];
  const adapter = await navigator.gpu?.requestAdapter().catch(() => null);
  return adapter && !adapter.info?.isFallbackAdapter ? ["webgpu", "wasm"] : ["wasm"];
}

// With the size known, the graph's sizes, noise and resampling weights are computed only once.
async function open(width, height) {
  let failure;
  for (const backend of await backends()) {
    try {
      const ort = await import(`${RUNTIME}ort.${backend}.min.mjs`);
      ort.env.wasm.numThreads = crossOriginIsolated ? Math.min(8, navigator.hardwareConcurrency) : 1;
      const options = { executionProviders: [backend], freeDimensionOverrides: { width, height } };
      return { ort, backend, width, height, session: await ort.InferenceSession.create("style.onnx", options) };
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

async function paint(image) {
  const { data, width, height } = image;
  if (opened?.width !== width || opened.height !== height) {
    await opened?.session.release();
    opened = null;
    opened = await open(width, height);
  }
  const area = width * height;
  const planes = new Float32Array(3 * area);
  for (let n = 0; n < area; n++) {
    for (let channel = 0; channel < 3; channel++) planes[channel * area + n] = data[4 * n + channel] / 255;
  }
  const photo = new opened.ort.Tensor("float32", planes, [1, 3, height, width]);
  const painted = (await opened.session.run({ photo })).painting.data;
  for (let n = 0; n < area; n++) {
    for (let channel = 0; channel < 3; channel++) data[4 * n + channel] = painted[channel * area + n] * 255;
  }
  return { image, backend: NAMES[opened.backend] };
}

onmessage = ({ data, ports: [reply] }) => {
  queue = queue
    .then(() => paint(data))
    .catch((error) => ({ error: `Cannot paint: ${error.message ?? error}` }))
    .then((answer) => reply.postMessage(answer));
};
