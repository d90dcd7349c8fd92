// SVG charts, drawn at their true size so that text stays crisp.
// Plotly and Bokeh set inline styles, which the console's security policy forbids.

import { fill, h, svg } from "../dom.js";
import { linear } from "./scales.js";

const MARGIN = { top: 26, right: 14, bottom: 42 };
const INSET = 6;
const LETTER_WIDTH = 8.5;

/**
 * An element whose `draw({x, y, marks})` shows a plot, and shows it again at each new size.
 * An axis is {title, values, scale?, whole?}. `marks` takes the two functions from values to pixels.
 */
export function chart(description, plot = null) {
  const element = h("div", { class: "chart", role: "img", "aria-label": description });
  const draw = (next = plot) => {
    plot = next;
    if (plot && element.clientWidth) fill(element, drawing(plot, element.clientWidth, element.clientHeight));
  };
  new ResizeObserver(() => draw()).observe(element);
  return Object.assign(element, { draw });
}

/** `points` are [x, y] in pixels. */
export const line = (points, style) => svg("polyline", { class: `line ${style}`, points: points.join(" ") });

export const dot = (cx, cy, tip) => svg("circle", { class: "dot", cx, cy, r: 3 }, tip && svg("title", {}, tip));

function drawing({ x, y, marks }, fullWidth, fullHeight) {
  const height = fullHeight - MARGIN.top - MARGIN.bottom;
  const up = (y.scale ?? linear)(y.values, height / 55, y);
  const left = 12 + LETTER_WIDTH * Math.max(3, ...up.ticks.map((tick) => up.label(tick).length));
  const width = fullWidth - left - MARGIN.right;
  const across = (x.scale ?? linear)(x.values, Math.min(width / 60, 7), x);
  const px = (value) => INSET + across.share(value) * (width - 2 * INSET);
  const py = (value) => height - INSET - up.share(value) * (height - 2 * INSET);
  const text = (content, attributes) => svg("text", attributes, content);
  const frame = [
    up.ticks.map((tick) =>
      line(
        [0, width].map((end) => [end, py(tick)]),
        "grid",
      ),
    ),
    up.ticks.map((tick) => text(up.label(tick), { x: -8, y: py(tick) + 4, "text-anchor": "end" })),
    across.ticks.map((tick) => text(across.label(tick), { x: px(tick), y: height + 17, "text-anchor": "middle" })),
    text(y.title, { x: -left, y: -13, class: "title" }),
    text(x.title, { x: width / 2, y: height + 38, class: "title", "text-anchor": "middle" }),
  ];
  const clipped = svg("svg", { width, height }, marks(px, py));
  return svg(
    "svg",
    { width: fullWidth, height: fullHeight },
    svg("g", { transform: `translate(${left} ${MARGIN.top})` }, frame, clipped),
  );
}
