// A price with its range, its warnings and its reasons.

import { bars } from "../../charts/bars.js";
import { fill, h } from "../../dom.js";
import { count, day, fact, percent, plural, roundedLike, signed, words } from "../../format.js";
import { messages } from "../../messages.js";
import { button, card, muted } from "../../widgets.js";

export const INTERVAL = 0.9;
const MOST_RANGES = 4;
const MOST_REASONS = 10;

export function estimateCard(schema) {
  const [summary, reasons] = [h("div", { class: "stack", "aria-live": "polite" }), h("div", { class: "slot stack" })];
  const element = card(`Estimated ${words(schema.target)}`, summary, reasons);
  // On a phone the card is below the form, so this bar repeats the price at the top of the screen.
  const bar = h("div", { class: "price-bar slot screen-only", "aria-hidden": "true" });
  let ranges = [];

  function show(prediction, given) {
    const { value, low, high, probabilities, warnings } = prediction;
    const money = roundedLike(value, schema.currency);
    const price = probabilities ? value : money(value);
    const kept = ranges.filter((each) => isPartOf(each.given, given));
    ranges = low === null ? [] : [...kept, { given, low, high }];
    const range = probabilities ? null : rangeSentence(prediction, money);
    fill(
      summary,
      h("div", {}, h("output", { class: "price" }, price), range),
      probabilities ? bars(Object.entries(probabilities), percent) : rangeBars(ranges, money),
      h("small", {}, basis(prediction, given, schema)),
      messages("warning", warnings),
    );
    const printer = button("Print", () => print(), { style: "quiet screen-only" });
    fill(reasons, reasonsOf(prediction, given, probabilities ? percent : money), printer);
    const doubt = warnings.length > 0 && h("span", { class: "badge warning" }, plural(warnings.length, "warning"));
    fill(bar, h("strong", {}, price), low !== null && h("span", {}, `${money(low)} to ${money(high)}`), doubt);
    element.ariaBusy = bar.ariaBusy = "false";
  }

  function showInstead(content) {
    fill(summary, content);
    fill(reasons);
    fill(bar, "No estimate yet");
    element.ariaBusy = bar.ariaBusy = "false";
  }

  const showOutdated = () => (element.ariaBusy = bar.ariaBusy = "true");
  return { element, bar, show, showInstead, showOutdated };
}

/** Whether the earlier facts are fewer than the present ones, and all still hold. */
const isPartOf = (earlier, now) =>
  earlier.size < now.size && [...earlier].every(([name, was]) => now.get(name) === was);

function rangeSentence({ low, high }, money) {
  if (low === null) return muted("No range can be given for this estimate.");
  const [from, to] = [low, high].map((end) => h("strong", {}, money(end)));
  return muted(`${percent(INTERVAL)} of such sales fall between `, from, " and ", to, ".");
}

/** The range as it was after each fact that was added. The first is always kept, to compare with. */
function rangeBars(ranges, money) {
  if (ranges.length < 2) return null;
  const shown = [ranges[0], ...ranges.slice(1).slice(1 - MOST_RANGES)];
  const start = Math.min(...shown.map(({ low }) => low));
  const span = Math.max(...shown.map(({ high }) => high)) - start || 1;

  function row({ given, low, high }) {
    const bar = h("span", { class: "bar" });
    Object.assign(bar.style, {
      marginLeft: `${(100 * (low - start)) / span}%`,
      width: `${(100 * (high - low)) / span}%`,
    });
    const texts = [plural(given.size, "fact"), bar, `${money(low)} to ${money(high)}`];
    return h(
      "li",
      {},
      texts.map((content) => h("span", {}, content)),
    );
  }

  return h("ul", { class: "bars ranges screen-only", "aria-label": "The range as facts were added" }, shown.map(row));
}

function basis({ as_of }, given, { fields, time }) {
  const others = fields.filter(({ name }) => name !== time);
  const known = others.filter(({ name }) => given.has(name)).length;
  const date = as_of ? `, as of ${day(as_of)}${given.has(time) ? "" : ", the date of the last sale"}` : "";
  return `From ${count(known)} of ${plural(others.length, "fact")}${date}.`;
}

function reasonsOf({ value, baseline, contributions, probabilities }, given, format) {
  const moved = Object.entries(contributions).filter(([, share]) => format(Math.abs(share)) !== format(0));
  if (!moved.length) return muted("These details are typical, so they add nothing and take nothing away.");
  const start = probabilities
    ? `With typical details, the chance of ${value} is ${format(baseline)}.`
    : `With typical details, the estimate is ${format(baseline)}.`;
  moved.sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const rest = moved.length > MOST_REASONS ? moved.splice(MOST_REASONS - 1) : [];
  const labelled = moved.map(([name, share]) => [`${words(name)}: ${fact(given.get(name))}`, share]);
  if (rest.length) labelled.push([`${rest.length} smaller effects`, rest.reduce((sum, [, share]) => sum + share, 0)]);
  return [h("h3", {}, "Why"), muted(`${start} From there:`), bars(labelled, (share) => signed(share, format))];
}
