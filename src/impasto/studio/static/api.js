// Requests to the studio's server. Every failure becomes an Error in plain words.

export class GoneError extends Error {}

export async function request(path, options) {
  let response;
  try {
    response = await fetch(path, options);
  } catch {
    throw new Error("The studio is not answering. Is it still running?");
  }
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const words = body.error ?? "Something went wrong. The studio's terminal has the details.";
  throw new (response.status === 404 ? GoneError : Error)(words);
}

export const post = (path, body, signal) => request(path, { method: "POST", body, signal });

// Runs a long job to its end, and resolves to its file. The signal stops it on the server too.
export async function runJob(kind, controls, signal, onProgress) {
  const { id } = await (await post(`api/jobs/${kind}`, JSON.stringify(controls))).json();
  const file = async () => (await request(`api/jobs/${id}/file`, { signal })).blob();
  const forget = () => fetch(`api/jobs/${id}`, { method: "DELETE", keepalive: true }).catch(() => {});
  addEventListener("pagehide", forget);
  try {
    while (true) {
      // The server answers when the job ends, or else after a moment.
      const status = await (await request(`api/jobs/${id}`, { signal })).json();
      if (status.finished) return await file();
      await onProgress(status, file);
    }
  } finally {
    removeEventListener("pagehide", forget);
    forget();
  }
}
