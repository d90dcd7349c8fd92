// The start: drop a file, or go back to a model, a job or a table.

import { get } from "../api.js";
import { h } from "../dom.js";
import { moment, plural } from "../format.js";
import { upload } from "../uploads.js";
import { badge, button, card, dropZone, errorSlot, heading, muted, split } from "../widgets.js";

const PAGE = 6;

const STEPS = [
  ["Drop a table", "One row a sale, with its price and whatever you know about it."],
  ["Train", "Pick the column to predict. Most tables take seconds."],
  ["Get prices", "In a form, for a whole file, or from your own app."],
];

const ENTRIES = {
  models: ({ name, live }) =>
    entry(`#/models/${name}`, name, live ? `Version ${live}` : "No version is live", live && badge("live")),
  jobs: (job) => entry(`#/jobs/${job.id}`, job.model, moment(job.created_at), badge(job.status)),
  datasets: (table) =>
    entry(`#/tables/${table.id}`, table.name, `${plural(table.rows, "row")} · ${moment(table.created_at)}`),
};

export async function homeView(signal) {
  const [models, jobs, tables] = await Promise.all(Object.keys(ENTRIES).map(listing));
  const zone = dropZone("Drop a file here, or choose one", "Excel, CSV, JSON or Parquet", async (file, onProgress) => {
    const dataset = await upload({ file }, onProgress);
    if (!signal.aborted) location.hash = `#/tables/${dataset.id}`;
  });
  const lists = split(
    card("Models", models ?? muted("None yet. Open a table to train one.")),
    card("Training", jobs ?? muted("Nothing has been trained yet.")),
    card("Tables", tables ?? muted("None is stored.")),
  );
  return [
    heading("From past sales to a price", "Start with a spreadsheet of what sold, and for how much."),
    zone,
    models || jobs || tables ? lists : h("ol", { class: "steps" }, STEPS.map(step)),
  ];
}

const step = ([title, text]) => h("li", {}, h("h2", {}, title), muted(text));

const entry = (href, title, detail, mark) =>
  h("li", {}, h("a", { href }, h("span", {}, h("strong", {}, title), h("small", {}, detail)), mark));

/** The route's newest items, with a button for more. Null if it has none. */
async function listing(route) {
  const list = h("ul", { class: "entries" });
  const errors = errorSlot();
  const more = button("Show more", extend, { errors, style: "quiet" });

  async function extend() {
    const items = (await get(`${route}?limit=${PAGE + 1}&offset=${list.children.length}`))[route];
    list.append(...items.slice(0, PAGE).map(ENTRIES[route]));
    more.hidden = items.length <= PAGE;
  }

  await extend();
  return list.children.length ? [list, more, errors] : null;
}
