// The start: drop files, or go back to a model, a job or a table.

import { get, poll } from "../api.js";
import { corrections, tableNames, tablePage, upload } from "../datasets.js";
import { fill, h } from "../dom.js";
import { dropZone } from "../files.js";
import { moment, percent, plural } from "../format.js";
import { errorSlot } from "../messages.js";
import { KINDS, describeOption } from "../options.js";
import { badge, button, card, disclosure, heading, muted, split } from "../widgets.js";
import { importZone } from "./model/import.js";
import { nameFromFile } from "./table/defaults.js";

const PAGE = 6;
const SHOWN_ELSEWHERE = ["dataset", "target", "model", "kind"];

const STEPS = [
  ["Drop a table", "One row a sale, with its price and whatever you know about it."],
  ["Train", "Pick the column to predict. Most tables take seconds."],
  ["Get prices", "In a form, for a whole file, or from your own app."],
];

export async function homeView(signal) {
  const lists = [
    listing("models", "Models", "None yet. Open a table to train one.", modelEntry),
    listing("jobs", "Training", "Nothing has been trained yet.", jobEntry),
    listing("datasets", "Tables", "None is stored.", tableEntry),
  ];
  const [cards, steps] = [split(lists.map(({ element }) => element)), h("ol", { class: "steps" }, STEPS.map(step))];
  const go = (page) => signal.aborted || (location.hash = page);

  async function refresh() {
    const counts = await Promise.all(lists.map((list) => list.refresh()));
    steps.hidden = counts.some(Boolean);
    cards.hidden = !steps.hidden;
  }

  async function send(files, options, progressOf) {
    const ids = [];
    for (const file of files) {
      const named = (error) => Promise.reject(files.length > 1 ? withFileName(error, file) : error);
      ids.push((await upload(file, options, progressOf(file)).catch(named)).id);
    }
    go(tablePage(ids));
  }

  await refresh();
  poll(signal, refresh);
  const hint = "Excel, CSV, JSON or Parquet. Several files with the same columns are trained together";
  const modelFor = (file) => nameFromFile(file.name.replace(/-\d+(?=\.zip$)/, ""));
  return [
    heading("From past sales to a price", "Start with a spreadsheet of what sold, and for how much."),
    dropZone("Drop a file here, or choose one", hint, send, { multiple: true }),
    cards,
    steps,
    disclosure(
      "Import a model",
      importZone(modelFor, ({ model }) => go(`#/models/${model}/versions`)),
    ),
  ];
}

/** The remedy is dropped, since it would apply to all of the files. */
const withFileName = (error, file) => new Error(`${file.name}: ${error.remedy?.finding ?? error.message}`);

const step = ([title, text]) => h("li", {}, h("h2", {}, title), muted(text));

/** Each of `details` is a line, as a list of its parts. */
function entry(href, title, details, mark) {
  const lines = details.map((parts) => h("small", {}, parts.filter(Boolean).join(" · ")));
  return h("li", {}, h("a", { href }, h("span", {}, h("strong", {}, title), lines), mark));
}

async function modelEntry({ name }) {
  const { live, versions } = await get(`models/${name}`);
  const { target, metrics } = versions.find(({ version }) => version === live) ?? {};
  const error = typeof metrics?.mdape === "number" && `typically ${percent(metrics.mdape)} off`;
  const details = live ? [[`Version ${live}`, `predicts ${target}`], [error]] : [["No version is live"]];
  return entry(`#/models/${name}`, name, details, live && badge("live"));
}

async function jobEntry({ id, model, version, status, options, request, created_at }) {
  const asked = Object.entries(request ?? {}).filter(
    ([name, value]) => value !== null && !SHOWN_ELSEWHERE.includes(name),
  );
  const details = [
    [`${options.target} from ${await tableNames(options.dataset)}`],
    [KINDS[options.kind], ...asked.map(describeOption)],
    [moment(created_at)],
  ];
  return entry(`#/jobs/${id}`, version ? `${model}, version ${version}` : model, details, badge(status));
}

const tableEntry = ({ id, name, rows, columns, options, created_at }) =>
  entry(tablePage(id), name, [
    [plural(rows, "row"), plural(columns.length, "column"), ...corrections(options)],
    [moment(created_at)],
  ]);

/** A card of a route's newest items. Its `refresh` resolves to their number, and redraws them only if they changed. */
function listing(route, title, whenEmpty, entryOf) {
  const [list, empty, errors] = [h("ul", { class: "entries" }), muted(whenEmpty), errorSlot()];
  const more = button("Show more", showMore, { errors, style: "quiet" });
  let wanted = PAGE;
  let shown = null;

  function showMore() {
    wanted += PAGE;
    return refresh();
  }

  async function refresh() {
    const items = (await get(`${route}?limit=${wanted + 1}`))[route];
    const state = JSON.stringify(items.map(({ id, name, status, live }) => [id, name, status, live]).concat(wanted));
    if (state !== shown) {
      const entries = await Promise.all(items.slice(0, wanted).map(entryOf));
      const focused = list.contains(document.activeElement) && document.activeElement.href;
      [...fill(list, entries).querySelectorAll("a")].find(({ href }) => href === focused)?.focus();
      shown = state;
      more.hidden = items.length <= wanted;
      empty.hidden = items.length > 0;
    }
    return items.length;
  }

  return { element: card(title, empty, list, more, errors), refresh };
}
