// Plots of the held-out rows. Errors are shares of the price, or those of expensive items would hide all others.

import { chart, dot, line } from "../../charts/chart.js";
import { extent, linear, logarithmic, percentages } from "../../charts/scales.js";
import { h } from "../../dom.js";
import { amount, count, plural, words } from "../../format.js";
import { card, muted, split, table } from "../../widgets.js";

const LARGEST_ERROR = 1;

export function holdoutCards({ classes, target }, holdout) {
  if (!holdout.length) return null;
  if (classes) return confusionCard(classes, holdout);
  const isRelative = holdout.every(({ actual }) => actual > 0);
  const both = holdout.flatMap(({ actual, predicted }) => [actual, predicted]);
  const scale = both.every((value) => value > 0) ? logarithmic : linear;
  const tip = ({ actual, predicted }) => `Actual ${amount(actual)}, predicted ${amount(predicted)}`;
  const errorOf = ({ actual, predicted }) =>
    isRelative ? Math.max(-LARGEST_ERROR, Math.min(LARGEST_ERROR, predicted / actual - 1)) : predicted - actual;
  const predictions = holdout.map(({ predicted }) => predicted);
  const agreement = chart("Predicted against actual", {
    x: { title: `Actual ${words(target)}`, values: both, scale },
    y: { title: "Predicted", values: both, scale },
    marks: (px, py) => [
      line(
        extent(both).map((end) => [px(end), py(end)]),
        "guide",
      ),
      holdout.map((row) => dot(px(row.actual), py(row.predicted), tip(row))),
    ],
  });
  const errors = chart("Errors against predictions", {
    x: { title: `Predicted ${words(target)}`, values: predictions, scale },
    y: {
      title: isRelative ? "Too high or low by" : "Predicted − actual",
      values: [...holdout.map(errorOf), ...(isRelative ? [0.01] : [])].flatMap((error) => [error, -error]),
      scale: isRelative ? percentages : linear,
    },
    marks: (px, py) => [
      line(
        extent(predictions).map((end) => [px(end), py(0)]),
        "guide",
      ),
      holdout.map((row) => dot(px(row.predicted), py(errorOf(row)), tip(row))),
    ],
  });
  const isCut = isRelative && holdout.some((row) => Math.abs(errorOf(row)) === LARGEST_ERROR);
  const edge = isCut && " Errors over 100% are drawn at the edge.";
  return split(
    card("Predicted against actual", muted("Each dot is a sale. A perfect estimate lies on the line."), agreement),
    card("Errors", muted("Where the dots spread out, the model is less sure.", edge), errors),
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
