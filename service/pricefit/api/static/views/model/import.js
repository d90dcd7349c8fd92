// Adds an exported version to a model.

import { sendFile } from "../../api.js";
import { dropZone } from "../../files.js";

/** `nameFor` gives the model's name for a file, and `onImport` takes the new version. */
export function importZone(nameFor, onImport) {
  async function send([file], _, progressOf) {
    const reply = await sendFile(`models/${encodeURIComponent(nameFor(file))}/versions`, file, progressOf(file));
    await onImport(JSON.parse(await reply.response.text()));
  }

  return dropZone("Drop a checkpoint, or choose one", "The zip that a model's Versions page exports", send);
}
