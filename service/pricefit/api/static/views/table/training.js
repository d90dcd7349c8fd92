// The form that starts a job. The browser remembers its settings for a table of this name and these columns.

import { call } from "../../api.js";
import { fill, h } from "../../dom.js";
import { plural } from "../../format.js";
import { errorSlot } from "../../messages.js";
import { KINDS } from "../../options.js";
import { inBrowser } from "../../storage.js";
import { button, card, field, form, muted, notice, select } from "../../widgets.js";
import { canBeTarget, likelyKind, likelyModelName, likelyTarget } from "./defaults.js";

const MODEL_NAME = "[A-Za-z0-9][A-Za-z0-9_.\\-]{0,63}";

const memoryOf = ({ name, columns }) => inBrowser("training", name, ...columns.map((column) => column.name));

/**
 * `tables` is the page's `tableSet`. After a change to the result's `excluded`, call its `refresh`.
 * `onTarget` is called when another target is chosen.
 */
export async function trainingForm(signal, tables, onTarget) {
  const saved = memoryOf(tables.first()).read() ?? {};
  const likely = likelyTarget(tables.first().columns);
  const excluded = new Set(saved.excluded);
  const target = h("select", {}, new Option("", saved.target ?? likely.name));
  const kind = select(Object.entries(KINDS), saved.kind ?? likelyKind(likely));
  const rate = h("input", { type: "number", step: "any", min: 0, placeholder: "Automatic", value: saved.rate });
  const epochs = h("input", { type: "number", min: 1, placeholder: "Automatic", value: saved.epochs });
  const name = saved.model || (await likelyModelName(tables.first()));
  const model = h("input", { value: name, required: true, pattern: MODEL_NAME, title: "Letters, digits, _ . -" });
  const [advice, submit] = [h("div", {}), h("button", { class: "primary" }, "Train")];
  const errors = errorSlot({ reread: (options) => tables.correct(options).then(() => fill(errors)), train: startWith });
  let isKindChosen = kind.value !== likelyKind(likely);

  const candidates = () => tables.first().columns.filter(({ name, type }) => name !== target.value && type !== "id");

  /** The target stays as it is, whatever its type has become, unless the table no longer has that column. */
  function listTargets() {
    const { columns } = tables.first();
    const chosen = columns.find(({ name }) => name === target.value) ?? likelyTarget(columns);
    const choices = columns.filter((column) => column === chosen || canBeTarget(column));
    fill(
      target,
      choices.map(({ name }) => new Option(name, name, false, name === chosen.name)),
    );
    showAdvice();
  }

  function showAdvice() {
    const used = candidates().filter(({ name }) => !excluded.has(name));
    const isOneNumber = used.length === 1 && used[0].type === "number" && kind.value === "auto";
    const offer = [
      "With one column, you can watch a line being fitted to the points.",
      button("Set that up", watchLine),
    ];
    fill(advice, isOneNumber ? notice("note", offer) : muted(`Learns from ${plural(used.length, "column")}.`));
  }

  function refresh() {
    const controls = Object.entries({ target, kind, rate, epochs, model });
    const settings = Object.fromEntries(controls.map(([name, control]) => [name, control.value]));
    memoryOf(tables.first()).write({ ...settings, excluded: [...excluded] });
    showAdvice();
  }

  function watchLine() {
    kind.value = "linear";
    rate.value = 0.05;
    epochs.value = 100;
    isKindChosen = true;
    refresh();
    submit.focus();
  }

  /** Applies a remedy. What this form sends can only be refused for its kind or its epochs. */
  function startWith(changes) {
    kind.value = changes.kind ?? kind.value;
    epochs.value = changes.epochs ?? epochs.value;
    return errors.attempt(submit, start);
  }

  async function start() {
    await tables.correct({}); // a type that was chosen and not yet applied counts too
    refresh();
    const exclude = candidates().flatMap(({ name }) => (excluded.has(name) ? [name] : []));
    const job = await call("POST", "jobs", {
      dataset: tables.ids(),
      target: target.value,
      model: model.value,
      kind: kind.value,
      ...(exclude.length && { exclude }),
      ...(rate.value && { learning_rate: rate.valueAsNumber }),
      ...(epochs.value && { epochs: epochs.valueAsNumber }),
    });
    if (!signal.aborted) location.hash = `#/jobs/${job.id}`;
  }

  kind.addEventListener("change", () => (isKindChosen = true));
  target.addEventListener("change", () => {
    if (!isKindChosen) kind.value = likelyKind(tables.first().columns.find(({ name }) => name === target.value));
    onTarget();
  });
  const fields = [
    field("Column to predict", target),
    field("Kind of model", kind),
    h(
      "div",
      { class: "fields pair" },
      field("Learning rate", rate, "Size of each step"),
      field("Epochs", epochs, "Passes over the table"),
    ),
    field("Model name", model, "A name in use gets a new version"),
  ];
  const questions = form(() => errors.attempt(submit, start), fields, advice, submit);
  questions.addEventListener("change", refresh);
  return {
    element: card("Train a model", questions, errors),
    excluded,
    listTargets,
    refresh,
    target: () => target.value,
  };
}
