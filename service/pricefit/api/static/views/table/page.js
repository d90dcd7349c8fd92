// One uploaded table, or several to train on together: how they were read, how to correct that, and training.

import { call, get } from "../../api.js";
import { READING, corrections, tablePage } from "../../datasets.js";
import { fill, h } from "../../dom.js";
import { cell, listed, plural } from "../../format.js";
import { deleteButton, errorSlot, messages } from "../../messages.js";
import { card, disclosure, field, form, heading, link, muted, select, table } from "../../widgets.js";
import { columnsCard } from "./columns.js";
import { tableSet } from "./table-set.js";
import { trainingForm } from "./training.js";

export async function tableView(signal, ids) {
  const [top, reading, preview, errors] = [h("div", {}), h("div", {}), h("div", {}), errorSlot()];
  const tables = tableSet(await Promise.all(ids.split("+").map((id) => get(`datasets/${id}`))), async () => {
    if (!signal.aborted) history.replaceState(null, "", tablePage(tables.ids()));
    await draw();
  });
  const training = await trainingForm(signal, tables, () => columns.draw());
  const columns = columnsCard(tables, training);

  async function draw() {
    const [first, all] = [tables.first(), tables.all()];
    const names = listed(all.map(({ name }) => name));
    const sizes = [
      plural(
        all.reduce((sum, { rows }) => sum + rows, 0),
        "row",
      ),
      plural(first.columns.length, "column"),
    ];
    const question = `Delete ${names}? Its models keep working, but without comparable sales.`;
    const deletion = deleteButton(all.length > 1 ? "Delete tables" : "Delete table", question, remove, { errors });
    fill(top, heading(names, sizes.join(" · "), deletion));
    training.listTargets();
    columns.draw();
    fill(reading, readingCard(tables));
    fill(preview, previewCard(first, (await get(`datasets/${first.id}/rows?limit=8`)).rows));
  }

  async function remove() {
    for (const { id } of tables.all()) await call("DELETE", `datasets/${id}`);
    location.hash = "#/";
  }

  await draw();
  const main = h("div", { class: "stack wide" }, columns.element, reading);
  return [top, errors, h("div", { class: "with-aside" }, main, training.element), preview];
}

function readingCard(tables) {
  const [first, all] = [tables.first(), tables.all()];
  const notesOf = ({ id, name, notes, options }) => [
    all.length > 1 && h("h3", {}, link(name, tablePage(id))),
    notes.length
      ? messages("note", notes, { reread: tables.correct })
      : muted("Nothing had to be guessed or set aside."),
    corrections(options).length > 0 && muted(`Your corrections: ${listed(corrections(options))}.`),
  ];
  return card(
    all.length > 1 ? "How the files were read" : "How the file was read",
    all.map(notesOf),
    all.length > 1 &&
      muted("The columns' figures and the first rows are the first file's. A correction applies to all."),
    first.options
      ? disclosure("Read it differently", readingForm(first.options, tables.correct))
      : muted("This table's file was not kept. To correct a type or the reading, drop it again on the first page."),
  );
}

/** An option that is set can be changed but not cleared. The table as it was first read is still on the home page. */
function readingForm(options, correct) {
  const [submit, errors] = [h("button", {}, "Read again"), errorSlot({ reread: correct })];
  const fields = Object.entries(READING).map(([name, [label, choices]]) => {
    const value = options[name] === null ? "" : String(options[name]);
    const control = choices
      ? select([...(value ? [] : [["", "Automatic"]]), ...Object.entries(choices)], value, { name })
      : h("input", { name, value, placeholder: "Automatic", required: value !== "" });
    return field(label, control);
  });
  const send = () => correct(Object.fromEntries([...new FormData(element)].filter(([, value]) => value !== "")));
  const element = form(() => errors.attempt(submit, send), h("div", { class: "fields" }, fields), submit);
  return [element, errors];
}

function previewCard({ columns }, rows) {
  const names = columns.map(({ name }) => name);
  const cells = rows.map((row) => names.map((name) => cell(row[name])));
  const list = table("First rows", names, cells, (j) => columns[j].type === "number");
  list.classList.toggle("narrow", columns.length < 5);
  return card("First rows", list);
}
