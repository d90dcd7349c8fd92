// How a version did on rows that it had not seen.

import { chart, dot, line } from "../charts/chart.js";
import { extent } from "../charts/scales.js";
import { h } from "../dom.js";
import { amount, count, percent, plural } from "../format.js";
import { card, figures, muted, split, table } from "../widgets.js";

/** Each is [key, label, format]. */
export const METRICS = [
  ["mdape", "Typical error", percent],
  ["within_10_percent", "Within 10%", percent],
  ["mae", "Mean error", amount],
  ["rmse", "RMSE", amount],
  ["r2", "R²", amount],
  ["accuracy", "Right", percent],
  ["log_loss", "Log loss", amount],
  ["auc", "AUC", amount],
];

export function accuracyCard({ metrics, target }) {
  if (!metrics) return card("Accuracy", muted("Not measured: no rows were held back to test this version on."));
  const known = METRICS.filter(([key]) => typeof metrics[key] === "number");
  return h(
    "section",
    { class: "card stack" },
    h("p", { class: "verdict" }, verdict(metrics, target)),
    muted(`Measured on ${plural(metrics.rows, "row")} that it had not seen. `, comparison(metrics)),
    figures(known.map(([key, label, format]) => [label, format(metrics[key])])),
  );
}

function verdict({ accuracy, mdape, mae }, target) {
  const strong = (text) => h("strong", {}, text);
  if (accuracy !== undefined) return [`It names the right ${target} `, strong(percent(accuracy)), " of the time."];
  if (mdape === null) return ["Its estimates are off by ", strong(amount(mae)), " on average."];
  return ["Half of its estimates are within ", strong(percent(mdape)), ` of the real ${target}.`];
}

function comparison({ rmse, baseline_rmse: baseline }) {
  if (!baseline) return null;
  if (rmse >= baseline) return "It does no better than always guessing the average.";
  return `Its error is ${percent(1 - rmse / baseline)} smaller than that of always guessing the average.`;
}

export function holdoutCards({ classes, target }, holdout) {
  if (!holdout.length) return null;
  if (classes) return confusionCard(classes, holdout);
  const tip = ({ actual, predicted }) => `Actual ${amount(actual)}, predicted ${amount(predicted)}`;
  const both = holdout.flatMap(({ actual, predicted }) => [actual, predicted]);
  const misses = holdout.map(({ actual, predicted }) => actual - predicted);
  const predictions = holdout.map(({ predicted }) => predicted);
  const agreement = chart("Predicted against actual", {
    x: { title: `Actual ${target}`, values: both },
    y: { title: "Predicted", values: both },
    marks: (px, py) => [
      line(
        extent(both).map((end) => [px(end), py(end)]),
        "guide",
      ),
      holdout.map((row) => dot(px(row.actual), py(row.predicted), tip(row))),
    ],
  });
  const residuals = chart("Residuals against predictions", {
    x: { title: `Predicted ${target}`, values: predictions },
    y: { title: "Actual − predicted", values: misses.flatMap((miss) => [miss, -miss]) },
    marks: (px, py) => [
      line(
        extent(predictions).map((end) => [px(end), py(0)]),
        "guide",
      ),
      holdout.map((row, i) => dot(px(row.predicted), py(misses[i]), tip(row))),
    ],
  });
  return split(
    card("Predicted against actual", muted("A perfect estimate lies on the line."), agreement),
    card("Residuals", muted("An even band is good. A curve is a pattern that was missed."), residuals),
  );
}

function confusionCard(classes, holdout) {
  const rows = classes.map((actual) => {
    const group = holdout.filter((row) => row.actual === actual);
    return [
      h("strong", {}, actual),
      ...classes.map((said) => count(group.filter((row) => row.predicted === said).length)),
    ];
  });
  return card(
    "Predicted against actual",
    muted(`Of ${plural(holdout.length, "row")}: the true class down the side, and what the model said across the top.`),
    table("Predicted against actual", ["Actual", ...classes], rows, (j) => j > 0),
  );
}
