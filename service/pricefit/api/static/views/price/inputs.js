// One control for each of a model's fields.
// `read` gives its JSON value: undefined if it is unknown, and null for a blank cell. It throws on nonsense.

import { fill, h } from "../../dom.js";
import { cell, words } from "../../format.js";
import { button, field, select } from "../../widgets.js";

const BLANK = "None (blank in the table)";

export function featureInput(feature, value, isTime) {
  const { control, extra, read } = (feature.type === "category" ? levelInput : amountInput)(feature, value, isTime);
  const remark = h("small", { class: "slot remark", id: `remark-${encodeURIComponent(feature.name)}` });
  const unit = feature.unit && ` (${feature.unit === "%" ? "0.5 is 50%" : feature.unit})`;
  const element = h("div", { class: "field" }, field([words(feature.name), unit], control), extra, remark);
  control.setAttribute("aria-describedby", remark.id);

  /** Shows a warning or an error beside the field. With no text, it clears the last one. */
  function mark(text) {
    fill(remark, text);
    element.classList.toggle("marked", Boolean(text));
    if (text) element.closest("details")?.setAttribute("open", "");
  }

  return { name: feature.name, element, read, mark };
}

// Numbers are sent as numbers: as text, "1.5" would be read by the table's own decimal mark.
function amountInput({ name, type, min, max, has_blanks }, value, isTime) {
  const isBlank = has_blanks && value === null;
  const control = h("input", { type, step: "any", value, placeholder: "Unknown", disabled: isBlank });
  const oninput = () => (control.disabled = blank.checked);
  const blank = h("input", { type: "checkbox", checked: isBlank, "aria-label": `No ${words(name)}`, oninput });

  function read() {
    if (blank.checked) return null;
    if (control.validity.badInput)
      throw Object.assign(new Error(`${words(name)} is not a complete ${type}.`), { field: name });
    if (control.value === "") return undefined;
    return type === "number" ? control.valueAsNumber : control.value;
  }

  function setToday() {
    control.valueAsNumber = Date.now() - new Date().getTimezoneOffset() * 60_000;
    control.dispatchEvent(new Event("input", { bubbles: true }));
  }

  const hint = h("small", {}, isTime ? "Blank: the last sale" : `${cell(min)} to ${cell(max)}`);
  const offer = isTime
    ? button("Today", setToday, { style: "quiet" })
    : has_blanks && h("label", { title: BLANK }, blank, "None");
  return { control, extra: h("div", { class: "hint" }, hint, offer), read };
}

// The schema lists only common levels, so any other can be typed.
function levelInput({ name, levels, has_blanks }, entry) {
  const value = typeof entry === "number" ? String(entry) : entry; // an earlier version may have taken a number
  const sorted = levels.toSorted(new Intl.Collator(undefined, { numeric: true }).compare);
  const values = [undefined, ...(has_blanks ? [null] : []), ...sorted];
  const labels = ["Unknown", ...(has_blanks ? [BLANK] : []), ...sorted];
  const isTyped = typeof value === "string" && !levels.includes(value);
  const typed = h("input", { "aria-label": `Other ${words(name)}`, value: isTyped && value, hidden: !isTyped });
  const isOther = () => control.selectedIndex === values.length;
  const choices = [...labels, "Other…"].map((label) => [label, label]);
  const control = select(choices, null, { oninput: () => (typed.hidden = !isOther()) });
  control.selectedIndex = isTyped ? values.length : Math.max(0, values.indexOf(value));
  const read = () => (isOther() ? typed.value.trim() || undefined : values[control.selectedIndex]);
  return { control, extra: typed, read };
}
