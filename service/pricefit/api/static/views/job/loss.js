// A job's loss curves.

import { chart, dot, line } from "../../charts/chart.js";
import { logarithmic } from "../../charts/scales.js";
import { fill, h } from "../../dom.js";
import { card, muted } from "../../widgets.js";

const LOSSES = { mse: "Mean squared error", mse_log: "Mean squared error of the log", cross_entropy: "Cross-entropy" };

export const isUnfinished = (job) => job.status === "queued" || job.status === "running";

export function lossCard() {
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
  return job.status === "running" ? "The curve starts once the model is being fitted." : "No loss was recorded.";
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
