// One control for each of a model's features. `read` gives its JSON value, and throws if it holds nonsense.

import { h } from "../dom.js";
import { cell } from "../format.js";
import { field, select } from "../widgets.js";

export const featureInput = (feature, value) => ({
  name: feature.name,
  ...(feature.type === "category" ? levelInput : amountInput)(feature, value),
});

// Numbers are sent as numbers: as text, "1.5" would be read by the table's own decimal mark.
function amountInput({ name, type, min, max, unit }, value) {
  const input = h("input", { type, step: "any", value, placeholder: "Unknown" });

  function read() {
    if (input.validity.badInput) throw new Error(`${name} is not a complete ${type}.`);
    if (input.value === "") return null;
    return type === "number" ? input.valueAsNumber : input.value;
  }

  const label = unit ? `${name} (${unit === "%" ? "0.5 is 50%" : unit})` : name;
  return { element: field(label, input, `${cell(min)} to ${cell(max)}`), read };
}

// The schema lists only common levels, so any other can be typed.
function levelInput({ name, levels }, value) {
  const choices = levels.toSorted(new Intl.Collator(undefined, { numeric: true }).compare);
  const typed = h("input", { "aria-label": `Other ${name}`, placeholder: "Type it", hidden: true });
  const isOther = () => list.selectedIndex === choices.length + 1;
  const oninput = () => (typed.hidden = !isOther());
  const list = select([...choices.map((level) => [level, level]), ["", "Unknown"], [" ", "Other…"]], value ?? "", {
    oninput,
  });
  const read = () => (isOther() ? typed.value : list.value) || null;
  return { element: h("div", { class: "field" }, field(name, list), typed), read };
}
