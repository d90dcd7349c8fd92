// Prices every row of a file.

import { sendFile } from "../../api.js";
import { query } from "../../datasets.js";
import { fill, h } from "../../dom.js";
import { dropZone, save, withoutEnding } from "../../files.js";
import { PRICE_DIGITS } from "../../format.js";
import { message } from "../../messages.js";
import { button, card, notice } from "../../widgets.js";

export function fileCard(model) {
  const outcome = h("div", { class: "slot stack" });

  async function price([file], options, progressOf) {
    fill(outcome);
    const path = `predict/file?${query({ ...options, model, digits: PRICE_DIGITS })}`;
    const reply = await sendFile(path, file, progressOf(file));
    const notes = JSON.parse(reply.getResponseHeader("Pricefit-Notes"));
    const isFault = ({ code }) => code === "rows_not_priced";
    const name = `${withoutEnding(file.name)}-priced.csv`;
    const download = () => save(reply.response, name);
    const summary = `Saved as ${name}.${notes.some(isFault) ? "" : " Every row has a price."}`;
    fill(
      outcome,
      notice("success", `${summary} The warnings column names any doubt.`, button("Download again", download)),
      notes.map((note) => message(isFault(note) ? "warning" : "note", note, { reread: zone.reread })),
    );
    download();
  }

  const hint = "It needs only the columns that you know, and comes back with an estimate and a range on each row";
  const zone = dropZone("Drop a file to price, or choose one", hint, price);
  return card("Price a whole file", zone, outcome);
}
