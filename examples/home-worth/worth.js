// Builds a form from the model's schema, and prices what is entered in it. A field that is left empty is not sent.

import { CURRENCY, MODEL, PREDICT_KEY, SERVICE } from "./config.js";

const FIRST_FIELDS = 6;
const UNAVAILABLE = "Estimates are not available just now. Please try again later.";

const money = new Intl.NumberFormat("en", { style: "currency", currency: CURRENCY, maximumSignificantDigits: 4 })
  .format;
const alphabetically = new Intl.Collator(undefined, { numeric: true }).compare;
const form = document.querySelector("form");
let latest;

async function ask(path, request) {
  const options = { headers: { Authorization: `Bearer ${PREDICT_KEY}` } };
  if (request) Object.assign(options, { method: "POST", body: JSON.stringify(request) });
  const reply = await fetch(SERVICE + path, options).catch(() => {
    throw new Error(`${SERVICE} does not answer, or PRICEFIT_CORS_ORIGINS does not list ${location.origin}.`);
  });
  const content = await reply.json();
  if (!reply.ok) throw new Error(content.error);
  return content;
}

const labelOf = (name) => name.replaceAll("_", " ");

/** Returns the field's name, its control, and a function that gives its value, or undefined if it is not known. */
function addInput({ name, type, levels, has_blanks }, place) {
  const input = document.createElement(levels?.length ? "select" : "input");
  let read = () => (input.value === "" ? undefined : type === "number" ? input.valueAsNumber : input.value);
  if (levels?.length) {
    // Null stands for the table's blank cells, as in "no garage".
    const values = [undefined, ...(has_blanks ? [null] : []), ...levels.toSorted(alphabetically)];
    input.append(...values.map((value) => new Option(value === undefined ? "Not sure" : (value ?? "None"))));
    read = () => values[input.selectedIndex];
  } else Object.assign(input, { type: type === "category" ? "text" : type, step: "any" });
  const label = document.createElement("label");
  label.append(labelOf(name), input);
  document.querySelector(place < FIRST_FIELDS ? "#fields" : "#more-fields").append(label);
  return { name, input, read };
}

function show({ price = "", range = "", doubts = "" }) {
  for (const [id, text] of Object.entries({ price, range, doubts })) document.getElementById(id).textContent = text;
}

/** The cause is for the site's owner, so it goes to the browser's console. */
function showError(error) {
  console.error(error);
  show({ doubts: UNAVAILABLE });
}

async function estimate(inputs) {
  const turn = (latest = {});
  const facts = inputs.map(({ name, read }) => [name, read()]).filter(([, value]) => value !== undefined);
  if (!facts.length) return show({ doubts: "Tell us at least one thing about your home." });
  const request = { model: MODEL, instances: [Object.fromEntries(facts)], row_errors: true };
  const [{ value, low, high, as_of, warnings, error }] = (await ask("/predict", request)).predictions;
  if (turn !== latest) return; // the form has changed since
  if (error?.code === "missing_field") return show({ doubts: "Please fill in every detail." });
  if (error) return show({ doubts: `Please check ${error.field ? labelOf(error.field) : "your details"}.` });
  const unusual = warnings.filter(({ code }) => code === "out_of_range" || code === "unseen_category");
  for (const { name, input } of inputs)
    input.classList.toggle(
      "unusual",
      unusual.some(({ column }) => column === name),
    );
  const range = low === null ? "" : `Nine in ten such homes sell for ${money(low)} to ${money(high)}.`;
  const date = as_of && new Date(as_of).toLocaleDateString("en", { month: "long", year: "numeric", timeZone: "UTC" });
  show({
    price: money(value),
    range: date ? `${range} Prices are as of ${date}.` : range,
    doubts: unusual
      .map(({ column }) => `Your entry for ${labelOf(column)} is unusual, so this estimate is less sure.`)
      .join(" "),
  });
}

async function start() {
  const { fields, time } = await ask(`/models/${MODEL}/schema`);
  const asked = fields.filter(({ name }) => name !== time).sort((a, b) => b.importance - a.importance);
  const inputs = asked.map(addInput);
  form.querySelector("details").hidden = asked.length <= FIRST_FIELDS;
  form.addEventListener("input", ({ target }) => {
    latest = null;
    target.classList.remove("unusual");
    show({});
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    estimate(inputs).catch(showError);
  });
  form.hidden = false;
}

start().catch(showError);
