// Builds a form from the model's schema, and prices what is entered in it.

import { CURRENCY, MODEL, PREDICT_KEY, SERVICE } from "./config.js";

const money = new Intl.NumberFormat("en", { style: "currency", currency: CURRENCY, maximumFractionDigits: 0 }).format;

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

function addInput({ name, type, levels, max }, example) {
  const input = document.createElement(levels?.length ? "select" : "input");
  if (levels?.length) input.append(...levels.map((level) => new Option(level, level)), new Option("Not sure", ""));
  else Object.assign(input, { type: type === "category" ? "text" : type, step: "any" });
  input.value = type === "date" ? max : (example[name] ?? "");
  const label = document.createElement("label");
  label.append(name.replaceAll("_", " "), input);
  document.querySelector("#fields").append(label);
  return [name, input];
}

function valueOf(input) {
  if (input.value === "") return null;
  return input.type === "number" ? input.valueAsNumber : input.value;
}

function show({ price = "", range = "", doubts = "" }) {
  for (const [id, text] of Object.entries({ price, range, doubts })) document.getElementById(id).textContent = text;
}

const showError = (error) => show({ doubts: error.message });

async function estimate(inputs) {
  const home = Object.fromEntries(inputs.map(([name, input]) => [name, valueOf(input)]));
  const [{ value, low, high, warnings }] = (await ask("/predict", { model: MODEL, instances: [home] })).predictions;
  show({
    price: money(value),
    range: low === null ? "" : `Nine in ten such homes sell for ${money(low)} to ${money(high)}.`,
    doubts: warnings.map(({ message }) => message).join(" "),
  });
}

async function start() {
  const { fields, example } = await ask(`/models/${MODEL}/schema`);
  const inputs = fields.map((field) => addInput(field, example));
  const form = document.querySelector("form");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    estimate(inputs).catch(showError);
  });
  form.hidden = false;
}

start().catch(showError);
