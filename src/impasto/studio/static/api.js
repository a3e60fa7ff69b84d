// Requests to the studio's server. Every failure becomes an Error in plain words.

import { fileOf } from "./memory.js";

export class OfflineError extends Error {}
class GoneError extends Error {}

const UPLOAD_BYTES = 64 * 2 ** 20;

export async function request(path, options) {
  let response, blob;
  try {
    response = await fetch(`api/${path}`, options);
    blob = await response.blob();
  } catch {
    options?.signal?.throwIfAborted();
    throw new OfflineError("The studio is not answering. Is it still running?");
  }
  if (response.ok) return blob;
  const { error, selection } = await json(blob).catch(() => ({}));
  const words = error ?? "Something went wrong. The studio's terminal has the details.";
  throw Object.assign(new (response.status === 404 ? GoneError : Error)(words), { selection, status: response.status });
}

export const json = async (blob) => JSON.parse(await (await blob).text());

export function upload(file) {
  if (file.size > UPLOAD_BYTES) throw new Error("That is too large: the limit is 64 MB.");
  return json(request("pictures", { method: "POST", body: file }));
}

const sending = new Map();

function resend(id) {
  const send = async () => {
    const file = await fileOf(id);
    if (file) await upload(file);
  };
  if (!sending.has(id)) sending.set(id, send().finally(() => sending.delete(id)));
  return sending.get(id);
}

/** The server keeps only a few pictures, and none across a restart. */
async function resending(pictures, attempt) {
  try {
    return await attempt();
  } catch (error) {
    if (!(error instanceof GoneError)) throw error;
    for (const picture of pictures) if (picture?.id) await resend(picture.id);
    return attempt();
  }
}

const picturesOf = (work) => [work.photo, work.painting, work.second, work.where?.base, work.part?.base];
const post = (path, work, signal) => request(path, { method: "POST", body: JSON.stringify(work), signal });

export const ask = (path, work, signal) => resending(picturesOf(work), () => post(path, work, signal));

const KEPT_SHOWN = 12;
const shownCopies = new Map();

/** A picture as the server reads it, at the size of a screen. */
export function shown(picture) {
  const { id } = picture;
  if (!shownCopies.has(id)) {
    shownCopies.set(id, resending([picture], () => request(`pictures/${id}`)));
    shownCopies.get(id).catch(() => shownCopies.delete(id));
    if (shownCopies.size > KEPT_SHOWN) shownCopies.delete(shownCopies.keys().next().value);
  }
  return shownCopies.get(id);
}

/** Runs a long job to its end: { blob, facts, notices }. The signal stops it on the server too. */
export function runJob(kind, work, signal, onProgress) {
  return resending(picturesOf(work), async () => {
    const { id } = await json(post(`jobs/${kind}`, work));
    const file = () => request(`jobs/${id}/file`, { signal });
    const forget = () => fetch(`api/jobs/${id}`, { method: "DELETE", keepalive: true }).catch(() => {});
    addEventListener("pagehide", forget);
    try {
      while (true) {
        // The server answers when the job ends, or else after a moment.
        const status = await json(request(`jobs/${id}`, { signal }));
        if (status.finished) return { ...status, blob: await file() };
        await onProgress(status, file);
      }
    } finally {
      removeEventListener("pagehide", forget);
      forget();
    }
  });
}

export const catalogue = await json(request("catalogue"));
