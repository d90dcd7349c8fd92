// A model's three pages, under one heading.

import { get, poll } from "../../api.js";
import { tableNames, tablePage } from "../../datasets.js";
import { fill, h } from "../../dom.js";
import { moment, plural, words } from "../../format.js";
import { message, messages } from "../../messages.js";
import { KINDS, trainAgain } from "../../options.js";
import { badge, heading, link, notice, split } from "../../widgets.js";
import { evaluationCard } from "../accuracy/evaluation.js";
import { groupsCard } from "../accuracy/groups.js";
import { marketCard } from "../accuracy/market.js";
import { holdoutCards } from "../accuracy/plots.js";
import { accuracyCard } from "../accuracy/summary.js";
import { importanceCard, weightsCard } from "../accuracy/weights.js";
import { pricing } from "../price/page.js";
import { versionsPage } from "./versions.js";

export async function accuracyView(_, name, number) {
  const model = await get(`models/${name}`);
  const path = `models/${name}/versions/${number ?? model.live ?? model.versions[0]?.version ?? "live"}`;
  const [version, { holdout }, { groups }] = await Promise.all(
    ["", "/holdout", "/report"].map((ending) => get(path + ending)),
  );
  const state = version.version === model.live ? badge("live") : badge("not live", "cancelled");
  const about = [
    `Version ${version.version}`,
    KINDS[version.kind],
    `${plural(version.rows, "row")} of ${await tableNames(version.options.dataset)}`,
    moment(version.created_at),
  ];
  return [
    heading(name, about.join(" · "), state),
    tabs(name, "Accuracy"),
    accuracyCard(version, holdout, groups),
    messages("warning", version.warnings, {
      train: (changes) => trainAgain(version.job, changes),
      tablePage: tablePage(version.options.dataset),
    }),
    await groupsCard(version, groups),
    holdoutCards(version, holdout),
    split(importanceCard(version), weightsCard(version)),
    split(marketCard(version), evaluationCard(version)),
  ];
}

/** The form is built again whenever another version goes live. */
export async function priceView(signal, name) {
  const page = h("div", { class: "stack wide valuation" });
  let shown;

  async function draw(live) {
    const schema = live && (await get(`models/${name}/schema`));
    const hasChanged = schema && shown !== undefined && shown !== schema.version;
    shown = schema ? schema.version : null;
    if (!schema) {
      const choose = link("Choose one", `#/models/${name}/versions`, "button");
      const advice = notice("note", "Prices come from the live version.", choose);
      return fill(page, heading(name, "No version is live"), tabs(name, "Price"), advice);
    }
    const focused = document.activeElement.getAttribute("aria-describedby");
    fill(
      page,
      heading(name, `Version ${shown} · Predicts ${words(schema.target)}`, badge("live")),
      tabs(name, "Price"),
      hasChanged && h("p", { class: "notice screen-only", role: "status" }, `Version ${shown} has just gone live.`),
      pricing(schema, () => draw(true)),
    );
    if (focused) page.querySelector(`[aria-describedby="${CSS.escape(focused)}"]`)?.focus();
  }

  async function refresh() {
    const { live } = await get(`models/${name}`);
    if (live !== shown) await draw(live);
  }

  await refresh();
  const showIfDeleted = (error) =>
    error.code === "not_found" ? fill(page, heading(name), message("error", error)) : Promise.reject(error);
  poll(signal, () => refresh().catch(showIfDeleted));
  return page;
}

export async function versionsView(_, name) {
  const [top, content] = await versionsPage(name);
  return [top, tabs(name, "Versions"), content];
}

function tabs(name, current) {
  const tab = ([title, path]) =>
    h("a", { href: `#/models/${name}${path}`, "aria-current": title === current && "page" }, title);
  const pages = { Accuracy: "", Price: "/price", Versions: "/versions" };
  return h("nav", { class: "tabs screen-only", "aria-label": "Model" }, Object.entries(pages).map(tab));
}
