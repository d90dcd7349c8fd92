// A table's columns: which to use, and their types.

import { fill, h } from "../../dom.js";
import { cell, count, plural } from "../../format.js";
import { errorSlot } from "../../messages.js";
import { badge, button, card, notice, select, table } from "../../widgets.js";

const TYPES = Object.entries({ number: "Number", category: "Category", date: "Date", id: "Identifier" });

/** A chosen type waits for "Apply", since a menu fires a change at each arrow key. */
export function columnsCard(tables, training) {
  const [holder, waiting, errors] = [h("div", {}), h("div", { class: "slot waiting" }), errorSlot()];
  const { excluded } = training;
  const { chosenTypes } = tables;
  const apply = button("Apply", () => tables.correct({}), { errors, style: "primary small" });
  const undo = button("Undo", discardTypes, { style: "small" });

  function discardTypes() {
    chosenTypes.clear();
    fill(errors);
    draw();
  }

  function usage({ name, type }, j) {
    if (name === training.target()) return badge("target");
    const onchange = (event) => {
      event.target.checked ? excluded.delete(name) : excluded.add(name);
      training.refresh();
    };
    const state = { checked: type !== "id" && !excluded.has(name), disabled: type === "id" };
    return h("input", { type: "checkbox", id: `use-${j}`, "aria-label": `Use ${name}`, ...state, onchange });
  }

  function typing({ name, type }, j) {
    const onchange = ({ target: { value } }) => {
      // While a correction runs, the column's present type may be about to change, so choosing it counts too.
      value === type && apply.ariaBusy !== "true" ? chosenTypes.delete(name) : chosenTypes.set(name, value);
      showWaiting();
    };
    const attributes = {
      id: `type-${j}`,
      "aria-label": `Type of ${name}`,
      disabled: !tables.first().options,
      onchange,
    };
    return select(TYPES, chosenTypes.get(name) ?? type, attributes);
  }

  function showWaiting() {
    const text = `${plural(chosenTypes.size, "type")} changed.`;
    fill(waiting, chosenTypes.size > 0 && notice("note", text, h("div", { class: "row" }, undo, apply)));
  }

  function useAll(isUsed) {
    excluded.clear();
    if (!isUsed) for (const { name } of tables.first().columns) if (name !== training.target()) excluded.add(name);
    training.refresh();
    draw();
  }

  function draw() {
    const [focused, scrolled] = [document.activeElement.id, holder.firstChild?.scrollTop];
    const rows = tables.first().columns.map((column, j) => [usage(column, j), summary(column), typing(column, j)]);
    const list = table("Columns", ["Use", "Column", "Type"], rows);
    list.classList.add("columns");
    fill(holder, list);
    list.scrollTop = scrolled;
    showWaiting();
    if (focused) document.getElementById(focused)?.focus();
  }

  const shortcuts = [true, false].map((all) =>
    button(all ? "Use all" : "Use none", () => useAll(all), { style: "quiet" }),
  );
  return { element: card("Columns", h("div", { class: "row" }, shortcuts), holder, errors, waiting), draw };
}

function summary({ name, min, max, distinct, missing }) {
  const facts = [
    min !== undefined && `${cell(min)} to ${cell(max)}`,
    distinct !== undefined && plural(distinct, "value"),
    missing > 0 && `${count(missing)} missing`,
  ];
  return [h("strong", {}, name), h("small", {}, facts.filter(Boolean).join(" · "))];
}
