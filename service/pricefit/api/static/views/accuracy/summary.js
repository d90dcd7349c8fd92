// How a version did on rows that it had not seen.

import { h } from "../../dom.js";
import { amount, percent, plural, rough, words } from "../../format.js";
import { card, disclosure, figures, muted } from "../../widgets.js";

const METRICS = [
  ["mdape", "Typical error", percent, "Half of the estimates are nearer than this to the real price."],
  ["within_10_percent", "Within 10%", percent, "The share of estimates that are at most 10% off."],
  ["coverage", "Inside the range", percent, "The share of sales inside their 90% range. It should be near 90%."],
  ["mae", "Mean error", amount, "The average gap between estimate and price."],
  ["rmse", "RMSE", amount, "The root mean squared error: an average in which large errors count most."],
  ["r2", "R²", amount, "The share of the prices' variation that is explained. 1 is perfect, and 0 is no help."],
  ["accuracy", "Right", percent, "The share of rows whose class was named correctly."],
  [
    "log_loss",
    "Log loss",
    amount,
    "How poor the stated chances were. 0 is perfect, and a confident mistake costs most.",
  ],
  ["auc", "AUC", amount, "How well the chances rank one class above the other. 1 is perfect, and 0.5 is a coin toss."],
].map(([key, label, format, meaning]) => ({ key, label, format, meaning }));

/** The metrics that any of these results has. */
export const metricsIn = (results) =>
  METRICS.filter(({ key }) => results.some((each) => typeof each?.[key] === "number"));

export const metricFigures = (metrics) =>
  figures(metricsIn([metrics]).map(({ key, label, format }) => [label, format(metrics[key])]));

/** `terms` are {label, meaning}. */
export const glossary = (terms) =>
  disclosure(
    "What these mean",
    h(
      "dl",
      { class: "terms" },
      terms.map(({ label, meaning }) => [h("dt", {}, label), h("dd", {}, meaning)]),
    ),
  );

/** `groups` is the version's report, which for classes has a group for each. */
export function accuracyCard(version, holdout, groups) {
  const { metrics, classes } = version;
  if (!metrics) return card("Accuracy", muted(verdict(version, holdout)));
  const baseline = classes ? classBaseline(metrics, groups) : priceBaseline(metrics);
  return h(
    "section",
    { class: "card stack" },
    h("p", { class: "verdict" }, verdict(version, holdout)),
    muted(`Measured on ${plural(metrics.rows, "row")} that it had not seen. `, baseline),
    metricFigures(metrics),
    glossary(metricsIn([metrics])),
  );
}

/** The typical error in one sentence, as a percentage and as an amount. */
export function verdict({ metrics, target }, holdout) {
  if (!metrics) return "Its accuracy was not measured, since no rows were held back to test it on.";
  const { accuracy, mdape, mae } = metrics;
  const [strong, name] = [(text) => h("strong", {}, text), words(target)];
  if (accuracy !== undefined) return [`It names the right ${name} `, strong(percent(accuracy)), " of the time."];
  if (mdape === null) return ["Its estimates are off by ", strong(amount(mae)), " on average."];
  const errors = holdout.map(({ actual, predicted }) => Math.abs(actual - predicted)).sort((a, b) => a - b);
  const inMoney = percent(mdape) !== percent(0) && [", or about ", strong(rough(errors[errors.length >> 1]))];
  return ["Half of its estimates are within ", strong(percent(mdape)), ` of the real ${name}`, inMoney, "."];
}

function priceBaseline({ rmse, baseline_rmse: baseline }) {
  if (!baseline) return null;
  if (rmse >= baseline) return "It does no better than always guessing the average.";
  return `Its error is ${percent(1 - rmse / baseline)} smaller than that of always guessing the average.`;
}

function classBaseline({ rows }, groups) {
  const [commonest] = groups.filter(({ metrics }) => metrics).sort((a, b) => b.metrics.rows - a.metrics.rows);
  return `Always saying “${commonest.name}” would be right ${percent(commonest.metrics.rows / rows)} of the time.`;
}
