// The files that this tab has uploaded. A type is corrected by having the service read the file again.

import { call, sendFile } from "./api.js";

/** By dataset: {file, reading, types}, where `reading` and `types` are what the user has overridden. */
const uploads = new Map();
const trainedOn = new Set();

export const uploadOf = (dataset) => uploads.get(dataset.id);
export const keep = (dataset) => trainedOn.add(dataset.id);

export async function upload({ file, reading = {}, types = new Map() }, onProgress) {
  const query = new URLSearchParams(Object.entries(reading).filter(([, value]) => value !== ""));
  for (const [name, type] of types) query.append("types", `${name}:${type}`);
  const reply = await sendFile(`datasets?${query}`, file, onProgress);
  const dataset = JSON.parse(await reply.response.text());
  uploads.set(dataset.id, { file, reading, types });
  return dataset;
}

/** The new reading replaces the old one, unless a job has used that. */
export async function readAgain(dataset, changes) {
  const fresh = await upload({ ...uploadOf(dataset), ...changes });
  if (!trainedOn.has(dataset.id)) await call("DELETE", `datasets/${dataset.id}`).catch(console.warn);
  return fresh;
}
