// Requests to the studio's server. Every failure becomes an Error in plain words.

export async function request(path, options) {
  let response;
  try {
    response = await fetch(path, options);
  } catch {
    throw new Error("The studio is not answering. Is it still running?");
  }
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Error(body.error ?? "Something went wrong. The studio's terminal has the details.");
}

export const post = (path, body) => request(path, { method: "POST", body });

// Runs a long job to its end, and resolves to its file, or to null if it was cancelled.
export async function runJob(kind, controls, signal, onProgress) {
  const { id } = await (await post(`api/jobs/${kind}`, JSON.stringify(controls))).json();
  const file = async () => (await request(`api/jobs/${id}/file`)).blob();
  const forget = () => fetch(`api/jobs/${id}`, { method: "DELETE", keepalive: true }).catch(() => {});
  addEventListener("pagehide", forget);
  try {
    while (!signal.aborted) {
      const status = await (await request(`api/jobs/${id}`)).json();
      if (status.finished) return await file();
      await onProgress(status, file);
      await new Promise((resolve) => setTimeout(resolve, 400));
    }
    return null;
  } finally {
    removeEventListener("pagehide", forget);
    forget();
  }
}
