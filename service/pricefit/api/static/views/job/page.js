// A training job, followed live.

import { call, get, serviceTime } from "../../api.js";
import { tableNames, tablePage } from "../../datasets.js";
import { fill, h } from "../../dom.js";
import { compact, count, duration } from "../../format.js";
import { deleteButton, errorSlot, message, messages, resultSlot } from "../../messages.js";
import { KINDS, trainAgain } from "../../options.js";
import { badge, button, figures, heading, link, notice } from "../../widgets.js";
import { verdict } from "../accuracy/summary.js";
import { fittedLine } from "./fitted-line.js";
import { isUnfinished, lossCard } from "./loss.js";

const POLL_SECONDS = 0.4;
const RETRY_MILLISECONDS = 2000;

const STAGES = {
  reading: "Reading the table",
  features: "Learning the columns",
  networks: "Training networks",
  descent: "Fitting",
  saving: "Testing and saving",
};

export async function jobView(signal, id) {
  const job = await get(`jobs/${id}`);
  const [errors, connection, status] = [errorSlot(), h("div", { class: "slot" }), h("span", { role: "status" })];
  const [outcome, progress] = [resultSlot(), h("div", { class: "stack" })];
  const cancel = button("Cancel", () => call("POST", `jobs/${id}/cancel`), { errors });
  const question = "Delete this run and its loss curve? A version that it saved stays.";
  const remove = () => call("DELETE", `jobs/${id}`).then(() => (location.hash = "#/"));
  const deletion = deleteButton("Delete run", question, remove, { errors });
  const [loss, fit] = [lossCard(), fittedLine()];
  let shownStatus;

  function show(job, history) {
    if (job.status !== shownStatus) {
      shownStatus = job.status;
      fill(status, badge(job.status));
      outcome.show(() => outcomeOf(job, outcome));
      cancel.hidden = !isUnfinished(job);
      deletion.hidden = isUnfinished(job);
    }
    fill(progress, progressOf(job));
    loss.show(job, history);
    fit.show(job, history);
  }

  const { kind, target, dataset } = job.options;
  const about = [`Predicts ${target} from `, link(await tableNames(dataset), tablePage(dataset)), ` · ${KINDS[kind]}`];
  show(job, []);
  follow(id, signal, show, (error) => fill(connection, error && message("error", error)));
  return [
    heading(`Training ${job.model}`, about, h("div", { class: "row" }, status, cancel, deletion)),
    [connection, errors, outcome],
    h("section", { class: "card" }, progress),
    h("div", { class: "split" }, loss.element, fit.element),
  ];
}

/** Polls, since an EventSource cannot send the key. A job outlives a restart of the service, so this does too. */
async function follow(id, signal, show, showFault) {
  let [history, wait] = [[], 0];
  while (!signal.aborted) {
    try {
      const job = await get(`jobs/${id}?wait=${wait}`);
      if (!isUnfinished(job) || job.epoch < history.at(-1)?.epoch - 1) history = []; // a rerun rewrites the history
      history = history.concat((await get(`jobs/${id}/history?after=${history.at(-1)?.epoch ?? -1}`)).history);
      showFault(null);
      show(job, history);
      if (!isUnfinished(job)) return;
      wait = POLL_SECONDS;
    } catch (error) {
      showFault(error);
      if (error.code === "unauthorized" || error.code === "not_found") return;
      await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
    }
  }
}

function progressOf(job) {
  const isDirect = job.options.optimizer === "direct";
  const share = job.loss !== null && job.epochs > 0 && job.epoch / job.epochs;
  const stage = job.status === "queued" ? "Waiting" : (STAGES[job.stage] ?? "Starting");
  const elapsed = (job.ended_at ? new Date(job.ended_at) : serviceTime()) - new Date(job.started_at ?? job.created_at);
  return [
    figures([
      ...(isUnfinished(job) ? [["Stage", stage]] : []),
      ["Time", duration(Math.max(0, elapsed))],
      ["Epoch", isDirect ? "–" : count(job.epoch) + (job.epochs ? ` of ${count(job.epochs)}` : "")],
      ["Training loss", compact(job.loss)],
      ["Validation loss", compact(job.validation_loss)],
      ["Learning rate", compact(job.options.learning_rate)],
    ]),
    isUnfinished(job) && h("progress", { "aria-label": "Training", value: share }),
  ];
}

/** `slot` is where the outcome is shown, and is shown again after a promotion. */
async function outcomeOf(job, slot) {
  const back = link("Back to the table", tablePage(job.options.dataset), "button");
  const train = job.request && ((changes) => trainAgain(job.id, changes));
  if (job.status === "cancelled") return notice("note", "Cancelled. No version was saved.", back);
  if (job.status === "failed")
    return [message("error", { message: job.error, remedy: job.remedy }, { train }), h("div", {}, back)];
  if (job.status !== "succeeded") return null;

  const [page, path] = [`#/models/${job.model}`, `models/${job.model}/versions/${job.version}`];
  const replies = await Promise.all([path, `${path}/holdout`, `models/${job.model}`].map(get)).catch((error) =>
    error.code === "not_found" ? null : Promise.reject(error),
  );
  if (!replies) return notice("note", `Version ${job.version} was saved, and has since been deleted.`, back);
  const [version, { holdout }, { live }] = replies;

  async function promote() {
    await call("PUT", `models/${job.model}/live`, { version: job.version });
    await slot.show(() => outcomeOf(job, slot));
  }

  const isLive = live === job.version;
  const state = isLive ? " and went live" : job.promoted ? ", and is no longer live" : ", but did not go live";
  const warnings = job.warnings.filter(({ code }) => !isLive || code !== "not_promoted");
  const actions = h(
    "div",
    { class: "row" },
    link("See how good it is", `${page}/versions/${job.version}`, "button"),
    isLive
      ? link("Get a price", `${page}/price`, "button primary")
      : link("Compare versions", `${page}/versions`, "button"),
  );
  const title = h("strong", {}, `Version ${job.version} was saved${state}.`);
  return [
    notice("success", h("div", {}, title, h("p", {}, verdict(version, holdout))), actions),
    messages("warning", warnings, { train, promote, tablePage: tablePage(job.options.dataset) }),
    warnings.length > 0 && h("div", {}, back),
  ];
}
