// Checks a version against a file of new sales.

import { call } from "../../api.js";
import { upload } from "../../datasets.js";
import { fill, h } from "../../dom.js";
import { dropZone } from "../../files.js";
import { count } from "../../format.js";
import { messages } from "../../messages.js";
import { card, muted, notice } from "../../widgets.js";
import { metricFigures } from "./summary.js";

const VERDICTS = {
  holds: ["success", "It still holds."],
  stale: ["warning", "It is out of date."],
  too_few_rows: ["note", "There are too few new rows."],
};

export function evaluationCard({ model, version }) {
  const outcome = h("div", { class: "slot stack" });

  async function check([file], options, progressOf) {
    fill(outcome);
    const { id, notes } = await upload(file, options, progressOf(file));
    const checking = call("POST", `models/${model}/versions/${version}/evaluate`, { dataset: id });
    const result = await checking.finally(() => call("DELETE", `datasets/${id}`).catch(console.warn));
    const [tone, title] = VERDICTS[result.verdict];
    fill(
      outcome,
      notice(tone, h("span", {}, h("strong", {}, title), " ", result.message)),
      result.metrics && metricFigures(result.metrics),
      result.rows_seen > 0 && muted(`Rows left out because it was trained on them: ${count(result.rows_seen)}.`),
      messages(
        "note",
        notes.filter(({ code }) => code !== "id"),
        { reread: zone.reread },
      ),
    );
  }

  const zone = dropZone("Drop new sales, or choose a file", "With their real prices. The file is not kept", check);
  return card("Is it still right?", muted("Test this version on sales that came after it."), zone, outcome);
}
