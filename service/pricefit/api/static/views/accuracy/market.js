// The market index.

import { get } from "../../api.js";
import { chart, line } from "../../charts/chart.js";
import { months } from "../../charts/scales.js";
import { month, monthNumber, percent } from "../../format.js";
import { resultSlot } from "../../messages.js";
import { card, muted } from "../../widgets.js";

export function marketCard({ model, version, time, classes }) {
  if (!time || classes) return null;
  const content = resultSlot();
  content.show(async () => drawing((await get(`models/${model}/versions/${version}/index`)).index));
  return card("The market", muted("The price of the same mix of items, month by month."), content);
}

function drawing(index) {
  if (index.length < 2) return muted("The sales are all from one month, so there is no trend to draw.");
  const points = index.map(({ period, value }) => [monthNumber(period), 100 * value]);
  const [first, last] = [points[0][0], points.at(-1)[0]].map(month);
  const change = 1 / index[0].value - 1;
  const plot = chart("The market index", {
    x: { title: "Month of sale", values: points.map(([x]) => x), scale: months },
    y: { title: `${last} = 100`, values: [95, 105, ...points.map(([, y]) => y)] },
    marks: (px, py) =>
      line(
        points.map(([x, y]) => [px(x), py(y)]),
        "first",
      ),
  });
  return [
    plot,
    muted(`From ${first} to ${last}, prices ${change < 0 ? "fell" : "rose"} ${percent(Math.abs(change))}.`),
  ];
}
