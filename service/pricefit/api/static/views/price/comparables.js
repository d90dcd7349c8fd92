// The table's sales that are most like the item, each with its price adjusted to the item.

import { call } from "../../api.js";
import { h } from "../../dom.js";
import { fact, roundedLike, signed, words } from "../../format.js";
import { resultSlot } from "../../messages.js";
import { card, muted, table } from "../../widgets.js";

const MOST_FACTS = 6;

export function comparablesCard({ model, version, classes, currency, time }) {
  const sales = resultSlot();
  const about = "The most similar sales in the table. Each price is adjusted for how that sale differs from this one.";
  const element = card("Comparable sales", muted(about), sales);
  const hide = () => (element.hidden = true);

  function show(given, price) {
    if (classes) return;
    element.hidden = false;
    sales.show(async () => {
      try {
        const request = { instance: Object.fromEntries(given) };
        const { comparables } = await call("POST", `models/${model}/versions/${version}/comparables`, request);
        return grid(comparables, given, time, roundedLike(price, currency));
      } catch (error) {
        if (error.code !== "dataset_gone") throw error;
        return muted("None can be shown, since this version's table is not stored here.");
      }
    });
  }

  hide();
  return { element, show, hide };
}

/** A column for each sale, as on a valuer's form. */
function grid(sales, given, time, money) {
  const names = [...new Set([time, ...given.keys()])].filter((name) => name !== undefined);
  const [shown, rest] = [names.slice(0, MOST_FACTS), names.slice(MOST_FACTS)];
  const change = (amount) => money(Math.abs(amount)) !== money(0) && h("small", {}, signed(amount, money));
  const line = (label, own, of) => [label, own, ...sales.map(of)];
  const sumOfRest = ({ adjustments }) => rest.reduce((sum, name) => sum + (adjustments[name] ?? 0), 0);
  const rows = [
    line("Sold for", "", ({ price }) => money(price)),
    ...shown.map((name) =>
      line(words(name), given.has(name) ? fact(given.get(name)) : "", ({ row, adjustments }) => [
        fact(row[name]),
        change(adjustments[name] ?? 0),
      ]),
    ),
    ...(rest.length ? [line("Other details", "", (sale) => change(sumOfRest(sale)))] : []),
    line(h("strong", {}, "Adjusted price"), "", (sale) => h("strong", {}, money(sale.adjusted_price))),
  ];
  const list = table(
    "Comparable sales",
    line("", "This one", (_, k) => `Sale ${k + 1}`),
    rows,
    (j) => j > 0,
  );
  list.classList.add("whole", "comparables");
  return list;
}
