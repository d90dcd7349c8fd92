// Calls to the service. Paths are relative, so the console also works behind a proxy's prefix.

import { askForKey, key } from "./key.js";

const POLL_MILLISECONDS = 2000;
let clockOffset = 0;

/** The time by the service's clock, in milliseconds. The user's own may be wrong by minutes. */
export const serviceTime = () => Date.now() + clockOffset;

export async function call(method, path, content) {
  const text = await (await send(method, path, content && JSON.stringify(content))).response.text();
  return text ? JSON.parse(text) : null;
}

export const get = (path) => call("GET", path);
export const download = async (path) => (await send("GET", path)).response;

/** Calls `refresh` again and again while the page is in sight. After a failure, the page stays as it was. */
export async function poll(signal, refresh) {
  while (!signal.aborted) {
    await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
    if (signal.aborted || document.hidden) continue;
    const error = await refresh().catch((failure) => failure);
    if (error?.code === "unauthorized" || error?.code === "forbidden") return; // the user has declined to give a key
  }
}

/** Resolves to the finished request, whose `response` is a Blob. `onProgress` takes the share sent. */
export function sendFile(path, file, onProgress) {
  const form = new FormData();
  form.append("file", file);
  return send("POST", path, form, onProgress);
}

async function send(method, path, body, onProgress) {
  for (;;) {
    const sentKey = key();
    const reply = await exchange(method, path, body, onProgress);
    const offset = Date.parse(reply.getResponseHeader("Date")) - Date.now();
    if (Math.abs(offset - clockOffset) > 3000) clockOffset = offset; // the header counts whole seconds
    if (reply.status < 400) return reply;
    // The predict key gets a 403: it is a key, but not the one that the console needs.
    const needsKey = reply.status === 401 || (reply.status === 403 && sentKey);
    if (!needsKey || (key() === sentKey && !(await askForKey()))) throw await refusal(reply);
  }
}

// fetch() cannot report an upload's progress.
function exchange(method, path, body, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, path);
    request.responseType = "blob";
    if (key()) request.setRequestHeader("Authorization", `Bearer ${key()}`);
    if (onProgress) request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onload = () => resolve(request);
    request.onerror = () => reject(new Error("The service does not answer. Check that it is running."));
    request.send(body);
  });
}

async function refusal(reply) {
  try {
    const { error, code, field, remedy } = JSON.parse(await reply.response.text());
    return Object.assign(new Error(error), { code, field, remedy });
  } catch {
    return new Error(`The service could not be reached (status ${reply.status}).`); // a proxy's own page
  }
}
