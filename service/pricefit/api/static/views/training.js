// The form that starts a job.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { KINDS, plural } from "../format.js";
import { keep } from "../uploads.js";
import { button, card, errorSlot, field, form, muted, notice, select } from "../widgets.js";

const PRICE_NAMES = [/^(sale|selling|sold)?.?price$/i, /price|preis|prix|precio|preço/i, /value|amount|rent|cost/i];
const MODEL_NAME = "[A-Za-z0-9][A-Za-z0-9_.\\-]{0,63}";

/** `excluded` is the set of columns to leave out. After a change to it, call `refresh`. */
export function trainingForm(signal, excluded, onTarget) {
  const target = select([], null, { onchange: refresh });
  const kind = select(Object.entries(KINDS), "auto", { onchange: refresh });
  const rate = h("input", { type: "number", step: "any", min: 0, placeholder: "Automatic" });
  const epochs = h("input", { type: "number", min: 1, placeholder: "Automatic" });
  const model = h("input", { value: "default", required: true, pattern: MODEL_NAME, title: "Letters, digits, _ . -" });
  const [advice, submit, errors] = [h("div", {}), h("button", { class: "primary" }, "Train"), errorSlot()];
  let dataset;
  target.addEventListener("change", onTarget);

  const candidates = () => dataset.columns.filter(({ name, type }) => name !== target.value && type !== "id");

  function use(next) {
    dataset = next;
    const columns = dataset.columns.filter(({ type }) => type === "number" || type === "category");
    const chosen = columns.find(({ name }) => name === target.value) ?? likelyTarget(columns);
    fill(
      target,
      columns.map(({ name }) => new Option(name, name, false, name === chosen.name)),
    );
    refresh();
  }

  function refresh() {
    const used = candidates().filter(({ name }) => !excluded.has(name));
    const couldSettle = used.length === 1 && used[0].type === "number" && kind.value === "auto";
    const offer = ["With one column, you can watch a line settle onto the points.", button("Set that up", watchLine)];
    fill(advice, couldSettle ? notice("note", offer) : muted(`Learns from ${plural(used.length, "column")}.`));
  }

  function watchLine() {
    [kind.value, rate.value, epochs.value] = ["linear", 0.05, 100];
    refresh();
    submit.focus();
  }

  async function start() {
    const job = await call("POST", "jobs", {
      dataset: dataset.id,
      target: target.value,
      model: model.value,
      kind: kind.value,
      exclude: candidates().flatMap(({ name }) => (excluded.has(name) ? [name] : [])),
      learning_rate: rate.value ? rate.valueAsNumber : null,
      epochs: epochs.value ? epochs.valueAsNumber : null,
    });
    keep(dataset);
    if (!signal.aborted) location.hash = `#/jobs/${job.id}`;
  }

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
  const element = card(
    "Train a model",
    form(() => errors.attempt(submit, start), fields, advice, errors, submit),
  );
  return { element, use, refresh, target: () => target.value };
}

function likelyTarget(columns) {
  const numbers = columns.filter(({ type }) => type === "number");
  const named = PRICE_NAMES.flatMap((pattern) => numbers.filter(({ name }) => pattern.test(name)));
  return named[0] ?? numbers.at(-1) ?? columns.at(-1);
}
