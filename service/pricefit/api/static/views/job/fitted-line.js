// With one feature: the line as it was at each epoch, over the table's points.

import { get } from "../../api.js";
import { chart, dot, line } from "../../charts/chart.js";
import { extent } from "../../charts/scales.js";
import { fill, h } from "../../dom.js";
import { amount, count } from "../../format.js";
import { button, card, muted, notice } from "../../widgets.js";

const INTERCEPT = "(intercept)";
const MOST_POINTS = 1000;
const REPLAY_MILLISECONDS = 4000;

/** The element stays hidden unless the job's history holds a line. */
export function fittedLine() {
  const element = h("div", { hidden: true });
  let extending;

  function show({ options }, history) {
    const [feature, ...others] = options.features ?? [];
    const lines = history.filter(({ weights }) => weights && Object.hasOwn(weights, feature));
    if (options.kind !== "linear" || others.length || lines.length < 2) return;
    extending ??= open(options, feature);
    extending.then((extend) => extend?.(lines));
  }

  async function open({ dataset, target }, feature) {
    try {
      const { rows } = await get(`datasets/${[dataset].flat()[0]}/rows?limit=${MOST_POINTS}`);
      const points = rows.map((row) => [row[feature], row[target]]).filter((pair) => pair.every(Number.isFinite));
      if (!points.length) return null; // the feature is a date
      const { content, extend } = player(points, feature, target);
      const caption = muted(
        rows.length < MOST_POINTS ? "Each dot is a row." : `The dots are the first ${count(MOST_POINTS)} rows.`,
      );
      fill(element, card("The line, epoch by epoch", caption, content)).hidden = false;
      return extend;
    } catch (error) {
      fill(element, notice("warning", `The line cannot be shown. ${error.message}`)).hidden = false;
      return null;
    }
  }

  return { element, show };
}

function player(points, feature, target) {
  const [plot, formula] = [chart(`${target} against ${feature}, with the fitted line`), h("p", { class: "formula" })];
  const slider = h("input", { type: "range", min: 0, max: 0, "aria-label": "Epoch", oninput: draw });
  const x = { title: feature, values: points.map(([value]) => value) };
  const y = { title: target, values: points.map(([, value]) => value) };
  let [lines, frame] = [[], 0];

  function draw() {
    cancelAnimationFrame(frame); // moving the slider ends a replay
    const { epoch, weights } = lines[slider.value];
    const [intercept, slope] = [weights[INTERCEPT] ?? 0, weights[feature]];
    const fitted = (px, py) =>
      line(
        extent(x.values).map((end) => [px(end), py(intercept + slope * end)]),
        "second",
      );
    plot.draw({ x, y, marks: (px, py) => [points.map(([a, b]) => dot(px(a), py(b))), fitted(px, py)] });
    slider.ariaValueText = `Epoch ${count(epoch)}`;
    const equation = `${target} = ${amount(intercept)} ${slope < 0 ? "−" : "+"} ${amount(Math.abs(slope))} × ${feature}`;
    fill(formula, h("strong", {}, slider.ariaValueText), equation);
  }

  /** Slow at first, where most of the movement is. */
  function replay(started = performance.now()) {
    const share = Math.min(1, (performance.now() - started) / REPLAY_MILLISECONDS);
    slider.value = Math.round(share ** 2 * slider.max);
    draw();
    if (share < 1) frame = requestAnimationFrame(() => replay(started));
  }

  /** The slider follows the run, unless the user has moved it back. */
  function extend(next) {
    const isAtEnd = slider.value === slider.max;
    slider.max = (lines = next).length - 1;
    if (!isAtEnd) return;
    slider.value = slider.max;
    draw();
  }

  return { content: [plot, h("div", { class: "row player" }, button("Replay", replay), slider), formula], extend };
}
