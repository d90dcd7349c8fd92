// Taking files from the user, and handing files back.

import { fill, h } from "./dom.js";
import { errorSlot } from "./messages.js";
import { withChanges } from "./options.js";

const DOWNLOAD_MILLISECONDS = 60_000;

/**
 * `send` takes the files, their read options, and a function that makes a file's progress callback.
 * The result's `reread(options)` sends the last files again, with these read options on top.
 */
export function dropZone(title, hint, send, { multiple = false } = {}) {
  const reread = (changes) => run(files, withChanges(options, changes));
  const errors = errorSlot({ reread });
  const status = h("strong", { role: "status" }, title);
  const bar = h("progress", { "aria-label": "Upload" });
  const input = h("input", { type: "file", multiple, class: "unseen", onchange: () => take([...input.files]) });
  const zone = h("label", { class: "drop" }, input, status, h("span", { class: "muted" }, hint), bar);
  let files, options;

  function take(given) {
    input.value = ""; // so that the same file can be chosen again
    if (given.length) run(given, {});
  }

  const run = (nextFiles, nextOptions) =>
    errors.attempt(zone, async () => {
      if (nextFiles.length > 1 && !multiple) throw new Error("Drop one file at a time.");
      [files, options] = [nextFiles, nextOptions];
      await send(files, options, progressOf).finally(() => fill(status, title));
    });

  function progressOf(file) {
    const show = (share) => {
      fill(status, `${share < 1 ? "Sending" : "Reading"} ${file.name}…`);
      share < 1 ? (bar.value = share) : bar.removeAttribute("value");
    };
    show(0);
    return show;
  }

  zone.addEventListener("dragover", () => zone.classList.add("over"));
  for (const type of ["dragleave", "drop"]) zone.addEventListener(type, () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => take([...event.dataTransfer.files]));
  return Object.assign([zone, errors], { reread });
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MILLISECONDS);
}

export const withoutEnding = (name) => name.replace(/(\.\w{1,7})?(\.(gz|bz2|xz|zip|zst))?$/i, "");
