// A scale maps values to pixels, and knows round values to mark.

import { cell, compact, month, percent, signed } from "../format.js";

/** Covers `values` with about `wanted` ticks. */
export function linear(values, wanted, { whole = false } = {}) {
  let [low, high] = extent(values);
  if (high - low <= Math.abs(high) * 1e-9) [low, high] = [low - (whole ? 0 : 1), high + 1];
  const rough = (high - low) / wanted;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(whole ? 1 : 0, power * [1, 2, 5, 10].find((factor) => factor * power * 1.3 >= rough));
  const ticks = range(Math.ceil(low / step), Math.floor(high / step)).map((k) => k * step || 0);
  return { ticks, label: labeller(ticks), share: (value) => (value - low) / (high - low) };
}

/** For positive values. Those that span less than a factor of five read better on a linear scale. */
export function logarithmic(values, wanted) {
  const [low, high] = extent(values).map(Math.log10);
  if (!(high - low >= 0.7 && Number.isFinite(low))) return linear(values, wanted);
  const powers = linear([low, high], wanted, { whole: true });
  const between = range(Math.floor(low), Math.floor(high))
    .flatMap((power) => [1, 2, 5].map((factor) => factor * 10 ** power))
    .filter((tick) => tick >= 10 ** low && tick <= 10 ** high);
  const ticks = high - low < 2 ? between : powers.ticks.map((power) => 10 ** power);
  return { ticks, label: compact, share: (value) => powers.share(Math.log10(value)) };
}

export const percentages = (values, wanted) => ({ ...linear(values, wanted), label: (tick) => signed(tick, percent) });

/** For the numbers that `monthNumber` gives. */
export function months(values, wanted) {
  const [low, high] = extent(values);
  const step = [1, 3, 6, 12, 24, 60, 120].find((size) => (high - low) / size <= wanted * 0.7) ?? 600;
  const ticks = range(Math.ceil(low / step), Math.floor(high / step)).map((k) => k * step);
  return { ...linear(values, wanted), ticks, label: step < 12 ? month : (tick) => String(tick / 12) };
}

export const extent = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];

const range = (first, last) => Array.from({ length: last - first + 1 }, (_, k) => first + k);

/** Short labels, unless they would hide the difference between ticks, or turn a year into "1.99K". */
function labeller(ticks) {
  const isBlurred = new Set(ticks.map(compact)).size < ticks.length;
  const isModest = ticks.every((tick) => Math.abs(tick) < 1e4) && ticks.some((tick) => Math.abs(tick) >= 1e3);
  return isBlurred || isModest ? cell : compact;
}
