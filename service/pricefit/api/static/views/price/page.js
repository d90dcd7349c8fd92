// The price form, which answers as it is filled in. It sends only what was entered.

import { call } from "../../api.js";
import { fill, h } from "../../dom.js";
import { fact, plural, words } from "../../format.js";
import { message } from "../../messages.js";
import { inTab } from "../../storage.js";
import { button, card, disclosure, form, muted } from "../../widgets.js";
import { comparablesCard } from "./comparables.js";
import { INTERVAL, estimateCard } from "./estimate.js";
import { fileCard } from "./file.js";
import { featureInput } from "./inputs.js";
import { snippetsCard } from "./snippets.js";

const PAUSE_MILLISECONDS = 150;
const FIRST_FIELDS = 6;

/** `restart` builds the form again, from the live version and the remembered entries. */
export function pricing(schema, restart) {
  const memory = inTab("entries", schema.model);
  const entries = new Map(memory.read());
  const ranked = schema.fields.toSorted((a, b) => b.importance - a.importance);
  const inputs = ranked.map((each) => featureInput(each, entries.get(each.name), each.name === schema.time));
  const [estimate, comparables, snippets] = [estimateCard(schema), comparablesCard(schema), snippetsCard()];
  const printedFacts = h("dl", { class: "figures facts print-only" });
  let latest, timer;

  /** The fields that were filled in, as [name, value]. */
  const facts = () => inputs.map(({ name, read }) => [name, read()]).filter(([, value]) => value !== undefined);

  async function update() {
    const turn = (latest = {});
    try {
      const given = facts();
      const request = { model: schema.model, instances: [Object.fromEntries(given)] };
      memory.write([...entries].filter(([name]) => !inputs.some((input) => input.name === name)).concat(given));
      snippets.show(given.length ? request : null);
      if (!given.length) return showNoPrice(muted("Enter what you know. One fact is enough to start."));
      const reply = await call("POST", "predict", { ...request, interval: INTERVAL, explain: true });
      if (turn !== latest) return; // the form has changed since
      if (reply.version !== schema.version) return await restart();
      showPrice(reply.predictions[0], new Map(given));
    } catch (error) {
      if (turn === latest) showNoPrice(message("error", error), [{ column: error.field, message: error.message }]);
    }
  }

  function showPrice(prediction, given) {
    // Neither a field that was left empty nor a blank that was chosen is a fault.
    const isExpected = ({ code }) => code === "fields_left_out" || code === "missing_value";
    const warnings = prediction.warnings.filter((note) => !isExpected(note));
    estimate.show({ ...prediction, warnings }, given);
    comparables.show(given, prediction.value);
    fill(
      printedFacts,
      [...given].map(([name, value]) => h("div", {}, h("dt", {}, words(name)), h("dd", {}, fact(value)))),
    );
    mark(warnings);
  }

  function showNoPrice(reason, faults = []) {
    estimate.showInstead(reason);
    comparables.hide();
    fill(printedFacts);
    mark(faults);
  }

  function mark(notes) {
    for (const input of inputs) input.mark(notes.find(({ column }) => column === input.name)?.message);
  }

  function clear() {
    memory.write([]);
    return restart();
  }

  const questions = form(update, fieldGroups(inputs, schema.time, entries));
  questions.addEventListener("input", () => {
    latest = null;
    estimate.showOutdated();
    clearTimeout(timer);
    timer = setTimeout(update, PAUSE_MILLISECONDS);
  });
  update();
  const about = muted(
    `The facts that say most about ${words(schema.target)} come first. Skip any that you do not know.`,
  );
  const details = card("Details", about, questions, button("Clear", clear, { style: "quiet" }));
  details.classList.add("screen-only");
  return [
    printedFacts,
    estimate.bar,
    h("div", { class: "with-aside even" }, details, estimate.element),
    comparables.element,
    h("div", { class: "stack wide screen-only" }, fileCard(schema.model), snippets.element),
  ];
}

/** The most important fields and the date, and then the others in a closed section. */
function fieldGroups(inputs, time, entries) {
  const grid = (group) =>
    h(
      "div",
      { class: "fields" },
      group.map(({ element }) => element),
    );
  const others = inputs.filter(({ name }) => name !== time);
  const rest = others.splice(others.length > FIRST_FIELDS + 1 ? FIRST_FIELDS : others.length);
  const more = rest.length > 0 && disclosure(plural(rest.length, "more detail"), grid(rest));
  if (more) more.open = rest.some(({ name }) => entries.has(name));
  return [grid([...others, ...inputs.filter(({ name }) => name === time)]), more];
}
