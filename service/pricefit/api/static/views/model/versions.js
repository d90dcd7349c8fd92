// A model's versions side by side, with promotion, rollback, export, import and deletion.

import { call, download, get } from "../../api.js";
import { findTable, corrections, tablePage } from "../../datasets.js";
import { fill, h } from "../../dom.js";
import { save } from "../../files.js";
import { count, listed, moment, plural } from "../../format.js";
import { deleteButton, errorSlot, messages } from "../../messages.js";
import { KINDS, describeOption } from "../../options.js";
import { badge, button, card, heading, link, muted, notice, table } from "../../widgets.js";
import { metricsIn } from "../accuracy/summary.js";
import { importZone } from "./import.js";

const PAGE = 5;
const MOST_NAMES = 8;
/** Options that have a row of their own, or that say nothing about the model. */
const NOT_COMPARED = new Set(["dataset", "target", "model", "kind", "features", "exclude", "promote"]);

/** Resolves to the page's heading and its content. */
export async function versionsPage(name) {
  const [summary, holder] = [h("span", { role: "status" }), h("div", { class: "stack" })];
  const [errors, outcome] = [errorSlot(), h("div", { class: "slot stack" })];
  let wanted = PAGE;

  async function draw() {
    const { live, versions } = await get(`models/${name}`);
    const shown = versions.filter(({ version }, k) => k < wanted || version === live);
    const details = await Promise.all(shown.map(({ version }) => withTables(name, version)));
    fill(summary, `${plural(versions.length, "version")} · ${live ? `Version ${live}` : "None"} is live`);
    const older = shown.length < versions.length && button("Show older ones", showOlder, { errors, style: "quiet" });
    const status = ["Status", ...details.map(({ version }) => promotion(version, live))];
    const last = [
      ["Export", ...details.map(exports)],
      ["", ...details.map(({ version }) => deletion(version, live))],
    ];
    const headings = details.map(({ version }) => link(`Version ${version}`, `#/models/${name}/versions/${version}`));
    const list = table("Versions", ["", ...headings], [status, ...comparison(details), ...last]);
    list.classList.add("whole", "versions");
    fill(holder, details.length ? list : muted("This model has no versions."), older);
  }

  function showOlder() {
    wanted += PAGE;
    return draw();
  }

  async function change(method, path, content) {
    await call(method, `models/${name}/${path}`, content);
    fill(outcome);
    await draw();
    holder.firstChild.focus();
  }

  const promote = ({ version }) => change("PUT", "live", { version });

  function promotion(version, live) {
    if (version === live) return badge("live");
    return button(version < live ? "Roll back" : "Promote", () => promote({ version }), { errors, style: "small" });
  }

  function deletion(version, live) {
    const question = `Delete version ${version} of ${name}? This cannot be undone.`;
    const remove = () => change("DELETE", `versions/${version}`);
    return version !== live && deleteButton("Delete", question, remove, { errors, style: "small" });
  }

  function exports({ version }) {
    const offer = (label, route, ending) => {
      const fetchIt = async () =>
        save(await download(`models/${name}/versions/${version}/${route}`), `${name}-${version}${ending}.zip`);
      return button(label, fetchIt, { errors, style: "small" });
    };
    const offers = [offer("Checkpoint", "checkpoint", ""), offer("SavedModel", "saved_model", "-saved-model")];
    return h("div", { class: "row" }, offers);
  }

  async function imported({ version, promoted, warnings }) {
    await draw();
    const done = notice("success", `Imported as version ${version}, which is ${promoted ? "" : "not "}live.`);
    fill(outcome, done, messages("warning", warnings, { promote }));
  }

  async function deleteModel() {
    await call("DELETE", `models/${name}`);
    location.hash = "#/";
  }

  await draw();
  const question = `Delete ${name} and all its versions? Apps that use it will get no prices. This cannot be undone.`;
  const about = "The live version answers every request that names no other. Each was tested on rows of its own table.";
  const privacy =
    "A checkpoint can be imported into another pricefit, and holds rows of the table. A SavedModel is for TensorFlow.";
  return [
    heading(name, summary, deleteButton("Delete model", question, deleteModel, { errors })),
    [
      card("Versions", muted(about), errors, holder, h("small", {}, privacy)),
      card(
        "Import a version",
        importZone(() => name, imported),
        outcome,
      ),
    ],
  ];
}

async function withTables(name, number) {
  const version = await get(`models/${name}/versions/${number}`);
  return { ...version, tables: await Promise.all([version.options.dataset].flat().map(findTable)) };
}

/** Rows of a label and a cell for each version. Columns and options are spelt out only where they differ. */
function comparison(versions) {
  const row = (label, of) => [label, ...versions.map(of)];
  const differs = (of) => new Set(versions.map((each) => JSON.stringify(of(each)))).size > 1;
  const typeIn = ({ features }, name) => features.find((each) => each.name === name)?.type;
  const columns = [...new Set(versions.flatMap(({ features }) => features.map(({ name }) => name)))];
  const changed = columns.filter((name) => differs((each) => typeIn(each, name)));
  const options = Object.keys(versions[0]?.options ?? {}).filter(
    (name) => !NOT_COMPARED.has(name) && differs((each) => each.options[name]),
  );

  function columnsOf(version) {
    const [used, unused] = [true, false].map((has) => changed.filter((name) => Boolean(typeIn(version, name)) === has));
    const line = (start, names) => names.length > 0 && h("small", {}, `${start} ${someOf(names)}`);
    const typed = used.map((name) => `${name} (${typeIn(version, name)})`);
    return [count(version.features.length), line("with", typed), line("without", unused)];
  }

  const optionsOf = (version) => options.map((name) => h("div", {}, describeOption([name, version.options[name]])));
  return [
    ...metricsIn(versions.map(({ metrics }) => metrics)).map(({ key, label, format }) =>
      row(label, ({ metrics }) => format(metrics?.[key])),
    ),
    row("Rows tested", ({ metrics }) => count(metrics?.rows)),
    row("Predicts", ({ target }) => target),
    row("Kind", ({ kind }) => KINDS[kind]),
    row("Table", tableOf),
    row("Columns", columnsOf),
    ...(options.length ? [row("Options that differ", optionsOf)] : []),
    row("Added", ({ created_at, job }) => link(moment(created_at), `#/jobs/${job}`)),
  ];
}

const someOf = (names) =>
  listed(names.length > MOST_NAMES ? [...names.slice(0, MOST_NAMES), `${names.length - MOST_NAMES} more`] : names);

function tableOf({ tables, options, rows }) {
  const name = tables.every(Boolean)
    ? link(listed(tables.map((each) => each.name)), tablePage(options.dataset))
    : "Not stored here";
  return [name, h("small", {}, [plural(rows, "row"), ...corrections(tables[0]?.options)].join(" · "))];
}
