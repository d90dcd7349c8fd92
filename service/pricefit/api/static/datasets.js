// Stored tables, and the options that a file is read with.

import { call, get, sendFile } from "./api.js";
import { listed } from "./format.js";

/** By read option: its label, and its choices if it has few. */
export const READING = {
  sheet: ["Sheet"],
  header_row: ["Header row"],
  delimiter: ["Delimiter"],
  encoding: ["Encoding"],
  decimal: ["Decimal mark", { ".": "Point: 1.5", ",": "Comma: 1,5" }],
  day_first: ["Dates", { true: "Day first", false: "Month first" }],
  swap_dates: ["Day and month", { true: "Exchange them", false: "Leave them" }],
};

/** Takes "column:type" to [column, type]. The column's name may hold a colon. */
export const splitType = (text) => text.match(/^(.*):(\w+)$/s).slice(1);

/** Options as a query string. A list repeats its name, and a blank is left out. */
export const query = (options) =>
  new URLSearchParams(
    Object.entries(options).flatMap(([name, value]) =>
      [value].flat().flatMap((item) => (item === "" || item === null ? [] : [[name, item]])),
    ),
  );

export async function upload(file, options, onProgress) {
  const reply = await sendFile(`datasets?${query(options)}`, file, onProgress);
  return JSON.parse(await reply.response.text());
}

/** Resolves to a new table. The earlier one stays, since a job or another tab may use it. */
export const reread = (dataset, options) => call("POST", `datasets/${dataset.id}/reread?${query(options)}`);

/** `ids` is one id or a list, as a job's `dataset` is. */
export const tablePage = (ids) => `#/tables/${[ids].flat().join("+")}`;

/** Resolves to null if the table was deleted. */
export const findTable = (id) =>
  get(`datasets/${id}`).catch((error) => (error.code === "not_found" ? null : Promise.reject(error)));

const names = new Map();

/** Resolves to the names of a job's tables. */
export async function tableNames(ids) {
  for (const id of [ids].flat()) if (!names.has(id)) names.set(id, (await findTable(id))?.name ?? "a deleted table");
  return listed([ids].flat().map((id) => names.get(id)));
}

/** Each read option that is set, in words. */
export function corrections(options) {
  const { types = [], ...others } = options ?? {};
  const given = Object.entries(others).filter(([, value]) => value !== null);
  return [
    ...types.map(splitType).map(([column, type]) => `${column} as ${type}`),
    ...given.map(([name, value]) => `${READING[name][0]}: ${READING[name][1]?.[value] ?? value}`.toLowerCase()),
  ];
}
