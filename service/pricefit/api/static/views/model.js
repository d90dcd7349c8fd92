// A model's three pages, under one heading.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { KINDS, moment, plural } from "../format.js";
import { badge, heading, link, notice, notices, split } from "../widgets.js";
import { accuracyCard, holdoutCards } from "./accuracy.js";
import { fileCard, pricing } from "./price.js";
import { versionsCard } from "./versions.js";
import { importanceCard, weightsCard } from "./weights.js";

export async function overviewView(_, name, number) {
  const model = await get(`models/${name}`);
  const path = `models/${name}/versions/${number ?? model.live ?? model.versions[0]?.version ?? "live"}`;
  const [version, { holdout }] = await Promise.all([get(path), get(`${path}/holdout`)]);
  const state = version.version === model.live ? badge("live") : badge("not live", "cancelled");
  const about = [
    `Version ${version.version}`,
    KINDS[version.kind],
    plural(version.rows, "row"),
    moment(version.created_at),
  ];
  return [
    heading(name, about.join(" · "), state),
    tabs(name, "Accuracy"),
    accuracyCard(version),
    notices("warning", version.warnings),
    holdoutCards(version, holdout),
    split(importanceCard(version), weightsCard(version)),
  ];
}

export async function priceView(_, name) {
  const { live } = await get(`models/${name}`);
  if (!live) {
    const advice = notice(
      "note",
      "Prices come from the live version.",
      link("Choose one", `#/models/${name}/versions`, "button"),
    );
    return [heading(name, "No version is live"), tabs(name, "Price"), advice];
  }
  const schema = await get(`models/${name}/schema`);
  const top = heading(name, `Version ${schema.version} · Predicts ${schema.target}`, badge("live"));
  return [top, tabs(name, "Price"), pricing(schema), fileCard(name)];
}

export async function versionsView(_, name) {
  const model = await get(`models/${name}`);
  const summary = h("span", { role: "status" });
  const describe = ({ live, versions }) =>
    fill(summary, `${plural(versions.length, "version")} · ${live ? `Version ${live}` : "None"} is live`);
  return [heading(name, describe(model)), tabs(name, "Versions"), versionsCard(model, describe)];
}

function tabs(name, current) {
  const tab = ([title, path]) =>
    h("a", { href: `#/models/${name}${path}`, "aria-current": title === current && "page" }, title);
  const pages = { Accuracy: "", Price: "/price", Versions: "/versions" };
  return h("nav", { class: "tabs", "aria-label": "Model" }, Object.entries(pages).map(tab));
}
