// An uploaded table: how it was read, how to correct that, and the form that trains on it.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { cell, count, plural } from "../format.js";
import { readAgain, uploadOf } from "../uploads.js";
import { badge, card, disclosure, errorSlot, field, form, heading, muted, select, table } from "../widgets.js";
import { trainingForm } from "./training.js";

const TYPES = Object.entries({ number: "Number", category: "Category", date: "Date", id: "Identifier" });

const READING = {
  sheet: ["Sheet"],
  header_row: ["Header row"],
  delimiter: ["Delimiter"],
  encoding: ["Encoding"],
  decimal: ["Decimal mark", { ".": "Point: 1.5", ",": "Comma: 1,5" }],
  day_first: ["Dates", { true: "Day first", false: "Month first" }],
};

export async function tableView(signal, id) {
  const [top, columns, preview] = [h("div", {}), h("div", { class: "stack wide" }), h("div", {})];
  const errors = errorSlot();
  const excluded = new Set();
  const training = trainingForm(signal, excluded, draw);
  let dataset, rows;

  async function open(next) {
    ({ rows } = await get(`datasets/${next.id}/rows?limit=8`));
    dataset = next;
    training.use(dataset);
    fill(top, heading(dataset.name, `${plural(dataset.rows, "row")} · ${plural(dataset.columns.length, "column")}`));
    fill(preview, previewCard(dataset, rows));
  }

  async function correct(changes) {
    await errors.attempt(columns, async () => {
      training.element.inert = true; // or a job could start on the reading that is being replaced
      await readAgain(dataset, changes)
        .then(open)
        .finally(() => (training.element.inert = false));
      if (!signal.aborted) history.replaceState(null, "", `#/tables/${dataset.id}`);
    });
    draw(); // after a refusal too, so that the controls show what is true
  }

  function draw() {
    const focused = document.activeElement.id;
    const scrolled = columns.querySelector(".scroller")?.scrollTop;
    const list = columnTable(dataset, { target: training.target(), excluded, correct, onToggle: training.refresh });
    fill(columns, card("Columns", errors, list), readingCard(dataset, correct));
    list.scrollTop = scrolled;
    document.getElementById(focused)?.focus();
  }

  await open(await get(`datasets/${id}`));
  draw();
  return [top, h("div", { class: "with-aside" }, columns, training.element), preview];
}

function columnTable(dataset, { target, excluded, correct, onToggle }) {
  const source = uploadOf(dataset);

  function usage({ name, type }) {
    if (name === target) return badge("target");
    const onchange = (event) => {
      event.target.checked ? excluded.delete(name) : excluded.add(name);
      onToggle();
    };
    const checked = type !== "id" && !excluded.has(name);
    return h("input", { type: "checkbox", "aria-label": `Use ${name}`, checked, disabled: type === "id", onchange });
  }

  function typing({ name, type }, j) {
    const onchange = (event) => correct({ types: new Map(source.types).set(name, event.target.value) });
    return select(TYPES, type, { id: `type-${j}`, "aria-label": `Type of ${name}`, disabled: !source, onchange });
  }

  const rows = dataset.columns.map((column, j) => [usage(column), summary(column), typing(column, j)]);
  const list = table("Columns", ["Use", "Column", "Type"], rows);
  list.classList.add("columns");
  return list;
}

function summary({ name, min, max, distinct, missing }) {
  const facts = [
    min !== undefined && `${cell(min)} to ${cell(max)}`,
    distinct !== undefined && plural(distinct, "value"),
    missing > 0 && `${count(missing)} missing`,
  ];
  return [h("strong", {}, name), h("small", {}, facts.filter(Boolean).join(" · "))];
}

function readingCard(dataset, correct) {
  const notes = dataset.notes.map((note) => h("li", {}, note.message));
  const source = uploadOf(dataset);
  return card(
    "How the file was read",
    notes.length ? h("ul", { class: "notes" }, notes) : muted("Nothing had to be guessed or set aside."),
    source
      ? disclosure("Read it differently", readingForm(source.reading, correct))
      : muted("To correct a type or the reading, drop the file again on the first page."),
  );
}

function readingForm(reading, correct) {
  const fields = Object.entries(READING).map(([name, [label, choices]]) => {
    const control = choices
      ? select([["", "Automatic"], ...Object.entries(choices)], reading[name], { name })
      : h("input", { name, value: reading[name], placeholder: "Automatic" });
    return field(label, control);
  });
  // Another sheet or header has other columns, so corrected types are forgotten.
  const submit = () => correct({ reading: Object.fromEntries(new FormData(element)), types: new Map() });
  const element = form(submit, h("div", { class: "fields" }, fields), h("button", {}, "Read again"));
  return element;
}

function previewCard({ columns }, rows) {
  const names = columns.map(({ name }) => name);
  const cells = rows.map((row) => names.map((name) => cell(row[name])));
  const list = table("First rows", names, cells, (j) => columns[j].type === "number");
  list.classList.toggle("narrow", columns.length < 5);
  return card("First rows", list);
}
