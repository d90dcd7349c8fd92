// A model's versions side by side, with promotion and rollback.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { KINDS, count, moment } from "../format.js";
import { badge, button, card, errorSlot, link, muted, table } from "../widgets.js";
import { METRICS } from "./accuracy.js";

export function versionsCard(model, onChange) {
  const [holder, errors] = [h("div", {}), errorSlot()];
  const metrics = METRICS.filter(([key]) => model.versions.some((each) => typeof each.metrics?.[key] === "number"));
  const headings = ["Version", "Status", ...metrics.map(([, label]) => label), "Rows tested", "Predicts", "Trained"];

  async function promote(version) {
    model = await call("PUT", `models/${model.name}/live`, { version });
    draw();
    onChange(model);
    holder.firstChild.focus();
  }

  function action(version) {
    if (version === model.live) return badge("live");
    return button(version < model.live ? "Roll back" : "Promote", () => promote(version), { errors, style: "small" });
  }

  const row = (each) => [
    [
      link(`Version ${each.version}`, `#/models/${model.name}/versions/${each.version}`),
      h("small", {}, KINDS[each.kind]),
    ],
    action(each.version),
    ...metrics.map(([key, , format]) => format(each.metrics?.[key])),
    count(each.metrics?.rows),
    each.target,
    link(moment(each.created_at), `#/jobs/${each.job}`),
  ];
  const draw = () =>
    fill(
      holder,
      table("Versions", headings, model.versions.map(row), (j) => j > 1),
    );

  return card(
    "Versions",
    muted("The live version answers every request that names no other. Each was tested on rows of its own table."),
    errors,
    draw(),
  );
}
