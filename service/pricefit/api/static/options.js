// A job's options: their names in words, and how a remedy changes them.

import { call, get } from "./api.js";
import { amount, listed } from "./format.js";

export const KINDS = { auto: "Most accurate", linear: "Straight line", logistic: "Classes", mlp: "Neural network" };

/** One option in words, such as "learning rate 0.1". */
export function describeOption([name, value]) {
  if (name === "kind") return `kind “${KINDS[value]}”`;
  if (name === "exclude") return `${listed(value)} left out`;
  return `${name.replaceAll("_", " ")} ${describeValue(value)}`;
}

function describeValue(value) {
  if (value === null) return "not set";
  if (typeof value === "object" && !Object.keys(value).length) return "none";
  if (Array.isArray(value)) return value.map(describeValue).join(", ");
  if (typeof value === "number") return amount(value);
  if (typeof value !== "object") return String(value);
  const given = Object.entries(value).filter(([, inner]) => inner !== null && inner.length !== 0);
  return given.map(([name, inner]) => `${name.replace("not_in", "not in")} ${describeValue(inner)}`).join("; ");
}

/** The options with the changes on top. A list adds to the one that is there. */
export function withChanges(options, changes) {
  const merge = ([name, value]) => [name, Array.isArray(value) ? [...(options[name] ?? []), ...value] : value];
  return { ...options, ...Object.fromEntries(Object.entries(changes).map(merge)) };
}

/** Sends a job's original request again, with changes. Its `options` hold choices that suited only that run. */
export async function trainAgain(id, changes) {
  const { request } = await get(`jobs/${id}`);
  if (!request) throw new Error("This job is from an older pricefit. Train from the table's page.");
  location.hash = `#/jobs/${(await call("POST", "jobs", withChanges(request, changes))).id}`;
}
