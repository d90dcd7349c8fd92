// A training job, followed live.

import { call, get } from "../api.js";
import { chart, dot, line } from "../charts/chart.js";
import { logarithmic } from "../charts/scales.js";
import { fill, h } from "../dom.js";
import { KINDS, compact, count } from "../format.js";
import { badge, button, card, errorSlot, figures, heading, link, muted, notice, notices } from "../widgets.js";
import { settling } from "./settling.js";

const POLL_SECONDS = 0.4;
const RETRY_MILLISECONDS = 2000;
const LOSSES = { mse: "Mean squared error", mse_log: "Mean squared error of the log", cross_entropy: "Cross-entropy" };

const isUnfinished = (job) => job.status === "queued" || job.status === "running";

export async function jobView(signal, id) {
  const job = await get(`jobs/${id}`);
  const [errors, connection, status] = [errorSlot(), h("div", { class: "slot" }), h("span", { role: "status" })];
  const [outcome, progress] = [h("div", { class: "slot stack" }), h("div", { class: "stack" })];
  const cancel = button("Cancel", () => call("POST", `jobs/${id}/cancel`), { errors });
  const [loss, fit] = [lossCard(), settling()];
  let shownStatus;

  function show(job, history) {
    if (job.status !== shownStatus) {
      fill(status, badge((shownStatus = job.status)));
      fill(outcome, outcomeOf(job, errors));
      cancel.hidden = !isUnfinished(job);
    }
    fill(progress, progressOf(job));
    loss.show(job, history);
    fit.show(job, history);
  }

  show(job, []);
  follow(id, signal, show, (error) => fill(connection, error && notice("error", error.message)));
  const { kind, target } = job.options;
  return [
    heading(`Training ${job.model}`, `Predicts ${target} · ${KINDS[kind]}`, h("div", { class: "row" }, status, cancel)),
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
      if (error.code === "unauthorized") return;
      await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
    }
  }
}

function progressOf(job) {
  const isDirect = job.options.optimizer === "direct";
  const share = job.loss !== null && job.epochs > 0 && job.epoch / job.epochs;
  return [
    figures([
      ["Epoch", isDirect ? "–" : count(job.epoch) + (job.epochs ? ` of ${count(job.epochs)}` : "")],
      ["Training loss", compact(job.loss)],
      ["Validation loss", compact(job.validation_loss)],
      ["Learning rate", compact(job.options.learning_rate)],
    ]),
    isUnfinished(job) && h("progress", { "aria-label": "Training", value: share }),
  ];
}

function outcomeOf(job, errors) {
  if (job.status === "cancelled") return notice("note", "Cancelled. No version was saved.", backToTable(job));
  if (job.status === "failed") return notice("error", job.error, retry(job, errors) ?? backToTable(job));
  if (job.status !== "succeeded") return null;
  const page = `#/models/${job.model}`;
  const actions = h(
    "div",
    { class: "row" },
    link("See how good it is", `${page}/versions/${job.version}`, "button"),
    job.promoted
      ? link("Get a price", `${page}/price`, "button primary")
      : link("Compare versions", `${page}/versions`, "button"),
  );
  const verdict = `Version ${job.version} ${job.promoted ? "was saved and went live" : "was saved, but did not go live"}.`;
  return [notice("success", h("strong", {}, verdict), actions), notices("warning", job.warnings)];
}

const backToTable = (job) => link("Back to the table", `#/tables/${[job.options.dataset].flat()[0]}`, "button");

function retry({ options, suggested_learning_rate: learning_rate }, errors) {
  const start = async () =>
    (location.hash = `#/jobs/${(await call("POST", "jobs", { ...options, learning_rate })).id}`);
  return learning_rate && button(`Train again at ${learning_rate}`, start, { errors });
}

function lossCard() {
  const [plot, waiting] = [chart("The loss at each epoch"), h("p", { class: "placeholder" })];
  const validation = h("span", { class: "second" }, "Validation: rows held back as a test");
  const legend = h("p", { class: "legend" }, h("span", {}, "Training"), validation);

  function show(job, history) {
    const points = job.epoch > (history.at(-1)?.epoch ?? -1) ? [...history, job] : history;
    const series = ["loss", "validation_loss"].map((name) =>
      points.filter((point) => point[name] !== null).map((point) => [point.epoch, point[name]]),
    );
    const reason = whyNoCurve(job, series[0]);
    plot.hidden = legend.hidden = Boolean(reason);
    fill(waiting, reason).hidden = !reason;
    waiting.classList.toggle("final", !isUnfinished(job));
    validation.hidden = !series[1].length;
    if (!reason) plot.draw(lossPlot(series, LOSSES[job.loss_name] ?? "Loss"));
  }

  return { element: card("Loss", muted("How wrong the model is. Lower is better."), waiting, plot, legend), show };
}

function whyNoCurve(job, points) {
  if (job.status === "queued") return "Waiting for a trainer…";
  if (job.status === "succeeded" && job.options.optimizer === "direct")
    return "Solved in one step, so there is no curve. Give a learning rate or epochs to watch it learn.";
  if (points.length) return null;
  return job.status === "running" ? "Studying the table…" : "No loss was recorded.";
}

const lossPlot = (series, title) => ({
  x: { title: "Epoch", values: series.flat().map(([epoch]) => epoch), whole: true },
  y: { title, values: series.flat().map(([, loss]) => loss), scale: logarithmic },
  marks: (px, py) =>
    series.map((points, k) => {
      const placed = points.map(([epoch, loss]) => [px(epoch), py(loss)]);
      return placed.length === 1 ? dot(...placed[0]) : line(placed, k ? "second" : "first");
    }),
});
