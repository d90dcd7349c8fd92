// Calls to the service. Paths are relative, so the console also works behind a proxy's prefix.

import { askForKey, key } from "./key.js";

export async function call(method, path, content) {
  const text = await (await send(method, path, content && JSON.stringify(content))).response.text();
  return text ? JSON.parse(text) : null;
}

export const get = (path) => call("GET", path);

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
    const { error, code } = JSON.parse(await reply.response.text());
    return Object.assign(new Error(error), { code });
  } catch {
    return new Error(`The service could not be reached (status ${reply.status}).`); // a proxy's own page
  }
}
