// Where a version is weak: its error on the held-out rows, by value or by a column.

import { get } from "../../api.js";
import { findTable, query } from "../../datasets.js";
import { h } from "../../dom.js";
import { count, percent, plural, signed, words } from "../../format.js";
import { resultSlot } from "../../messages.js";
import { card, field, muted, select, table } from "../../widgets.js";
import { glossary } from "./summary.js";

const FEWEST_TO_RANK = 20;
const MANY_ROWS = 100;
const MOST_GROUPS = 200;

/** By the code of a flag: what it says about the group. */
const FLAGS = {
  median_ratio: ({ median_ratio }) => (median_ratio > 1 ? "priced high" : "priced low"),
  cod: () => "uneven",
  prd: ({ prd }) => (prd > 1 ? "expensive ones low" : "expensive ones high"),
  prb: ({ prb }) => (prb < 0 ? "expensive ones low" : "expensive ones high"),
};

const TERMS = [
  { label: "Value", meaning: "The mean of a sale's estimate and its price." },
  { label: "Bias", meaning: "How far the middle estimate is above or below the price." },
  {
    label: "Flags",
    meaning:
      "The group is clearly outside the assessors' standard (IAAO). Its estimates are high or low as a whole, " +
      "they scatter too much (uneven), or expensive items are valued unlike cheap ones.",
  },
];

/** `byValue` is the report that needs no table. */
export async function groupsCard(version, byValue) {
  if (!version.metrics) return null;
  const dataset = await findTable([version.options.dataset].flat()[0]);
  const columns = (dataset?.columns ?? []).filter(({ name, type }) => type !== "id" && name !== version.target);
  const [report, first] = [resultSlot(), version.classes ? "True class" : "Value"];

  async function load() {
    const by = choice.value;
    if (!by) return groupTable(byValue, first, version.classes);
    const path = `models/${version.model}/versions/${version.version}/report?${query({ by, limit: MOST_GROUPS })}`;
    const { groups } = await get(path);
    const cut = groups.length === MOST_GROUPS && muted(`These are the first ${MOST_GROUPS} groups.`);
    return [groupTable(groups, words(by), version.classes), cut];
  }

  const choices = [["", first], ...columns.map(({ name }) => [name, words(name)])];
  const choice = select(choices, "", { onchange: () => report.show(load) });
  report.show(load);
  const chooser = h("div", { class: "fields" }, field("Group by", choice));
  return card("Where it is weak", chooser, report, !version.classes && glossary(TERMS));
}

function groupTable(groups, label, classes) {
  const measured = groups.filter(({ metrics }) => metrics);
  const errorOf = ({ metrics }) => (classes ? 1 - metrics.accuracy : metrics.mdape);
  const largest = Math.max(...measured.map(errorOf)) || 1;

  function row(group) {
    const { rows, median_ratio, coverage } = group.metrics;
    const bar = h("span", { class: "bar" });
    bar.style.width = `${(100 * errorOf(group)) / largest}%`;
    const flags = new Set(group.flags.map(({ code }) => FLAGS[code](group.metrics)));
    const bias = median_ratio === null ? null : Math.round(1000 * (median_ratio - 1)) / 1000 || 0;
    const start = [group.name, percent(errorOf(group)), bar, count(rows)];
    return classes ? start : [...start, signed(bias, percent), percent(coverage), [...flags].join(", ")];
  }

  const headings = classes ? ["Wrong", "", "Rows"] : ["Typical error", "", "Rows", "Bias", "Inside the range", "Flags"];
  const list = table("Groups", [label, ...headings], measured.map(row), (j) => [1, 3, 4, 5].includes(j));
  list.classList.add("groups");
  const ranked = measured.filter((group) => group.metrics.rows >= FEWEST_TO_RANK && errorOf(group) !== null);
  const [worst, ...others] = ranked.sort((a, b) => errorOf(b) - errorOf(a));
  if (!others.length) return [muted("These groups have too few rows to compare."), list];
  const [high, low] = [worst, others.at(-1)].map((group) => percent(errorOf(group)));
  if (high === low) return [muted("The error is the same in each group."), list];
  const among = ranked.length < measured.length ? `Among groups of ${plural(FEWEST_TO_RANK, "row")} or more, it` : "It";
  const finding = [`${among} errs most for `, h("strong", {}, worst.name), `: ${high}, against ${low} at best.`];
  const chance = worst.metrics.rows < MANY_ROWS && " With so few rows in a group, part of that gap may be chance.";
  return [h("p", {}, finding, chance), list];
}
