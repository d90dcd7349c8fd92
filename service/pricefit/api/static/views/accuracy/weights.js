// What a version has learned.

import { bars } from "../../charts/bars.js";
import { h } from "../../dom.js";
import { amount, listed, percent, plural } from "../../format.js";
import { card, muted, table } from "../../widgets.js";

const CHOICES = {
  curves: (names) => `The effect of ${names} follows a curve.`,
  interactions: (names) => `The effects of ${names} depend on other columns.`,
  location: (names) => `It reads ${names} as a place on a map.`,
  words: (names) => `It reads ${names} word by word.`,
};

export const importanceCard = ({ importance }) =>
  card(
    "What matters most",
    muted("Each column's share in moving the estimate."),
    bars(Object.entries(importance), percent),
  );

export function weightsCard({ coefficients, chosen, classes, target }) {
  if (coefficients) return coefficientsCard(coefficients, classes ? "the log-odds" : target);
  const advice = muted(
    `No one number sums up a column. For coefficients, train a ${classes ? "classes" : "straight-line"} model.`,
  );
  return card("What it learned", chosen && choices(chosen, target), advice);
}

function choices(chosen, target) {
  const sentences = [
    chosen.log_target && `Each column changes ${target} by a percentage, not by a fixed amount.`,
    ...Object.entries(CHOICES).map(([key, say]) => chosen[key].length > 0 && say(listed(chosen[key]))),
    chosen.networks > 0 && `${percent(chosen.networks)} of each estimate comes from small neural networks.`,
    `It fitted ${plural(chosen.weights, "weight")}.`,
  ];
  return h(
    "ul",
    { class: "notes" },
    sentences.filter(Boolean).map((sentence) => h("li", {}, sentence)),
  );
}

function coefficientsCard(coefficients, outcome) {
  const rows = coefficients.map(({ name, value, low, high, p_value: p }) => [
    name,
    amount(value),
    low === null ? "–" : `${amount(low)} to ${amount(high)}`,
    p === null ? "–" : p < 0.001 ? "< 0.001" : p.toFixed(3),
  ]);
  const width = coefficients.some(({ low }) => low !== null) ? 4 : 2;
  const [headings, ...cells] = [["Term", "Value", "95% interval", "p"], ...rows].map((row) => row.slice(0, width));
  return card(
    "Coefficients",
    muted(`What one more unit, or being that level, adds to ${outcome}.`),
    table("Coefficients", headings, cells, (j) => j > 0),
  );
}
