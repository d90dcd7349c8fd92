import { h } from "../dom.js";
import { disclosure } from "../widgets.js";

const SHOWN = 10;

/** A bar for each of the [label, value] pairs, longest first. Negative ones run left from a shared zero. */
export function bars(pairs, format) {
  const ranked = pairs.toSorted(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const values = pairs.map(([, value]) => value);
  const low = Math.min(0, ...values);
  const span = Math.max(0, ...values) - low || 1;

  function row([name, value]) {
    const bar = h("span", { class: value < 0 ? "bar down" : "bar" });
    bar.style.marginLeft = `${(100 * (Math.min(value, 0) - low)) / span}%`;
    bar.style.width = `${(100 * Math.abs(value)) / span}%`;
    return h("li", {}, h("span", { title: name }, name), h("span", {}, bar), h("span", {}, format(value)));
  }

  const list = (some) => h("ul", { class: "bars" }, some.map(row));
  const rest = ranked.slice(SHOWN);
  return [list(ranked.slice(0, SHOWN)), rest.length > 0 && disclosure(`${rest.length} more`, list(rest))];
}
