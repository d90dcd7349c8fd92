"""Chooses each number's spline: its knots, and the scale of its trend, from linear to logarithmic."""

import math
from dataclasses import replace

import numpy as np

from pricefit.model.features.numbers import filled
from pricefit.model.features.splines import DAMPING, Splines
from pricefit.model.fields import Flags, Floats, Integers

MOST_RAMPS, SAMPLE = 500, 4_000
TAIL = 0.01
"""The share of rows at each end of a column that count as beyond its usual range."""
TAIL_STEP = 0.2
"""The spacing of a long tail's knots, in damped units. Each knot is about twice as far out as the one before."""


def splines_for(fields: Integers, numbers: Floats, extremes: Floats, may_warp: list[bool]) -> tuple[Splines, Flags]:
    """Returns the splines, and whether each ramp is in a tail.

    `numbers` is (n, fields), in random order. `extremes` is (2, fields): the whole table's minima and maxima.
    """
    fills = np.array([np.median(known) if len(known := each[~np.isnan(each)]) else 0 for each in numbers.T], float)
    numbers = np.asfortranarray(filled(numbers, fills))
    scale = np.array([_scale(column, warp) for column, warp in zip(numbers.T, may_warp, strict=True)])
    warped = np.arcsinh(numbers / scale)
    spread = np.where(np.ptp(warped, axis=0) > 0, warped.std(axis=0), np.inf)
    gain, offset = 1 / spread, -warped.mean(axis=0) / spread
    u = warped * gain + offset
    low, high = np.quantile(u, TAIL, axis=0, method="lower"), np.quantile(u, 1 - TAIL, axis=0, method="higher")
    low, high = np.where(low < high, [low, high], [u.min(axis=0), u.max(axis=0)])
    none = np.empty(0)
    bare = Splines(fields, fills, scale, gain, offset, low, high, none.astype(int), none, none, none)
    count = int(np.clip(2.5 * len(u) ** (1 / 3), 2, max(2, MOST_RAMPS // max(1, u.shape[1]))))
    ramps, ends = [np.empty((0, 5))], bare.trends(extremes)
    for j, column in enumerate(bare.trends(numbers).T):
        tails = [_tail_ramps(edge, end) for edge, end in zip((low[j], high[j]), ends[:, j], strict=True)]
        limits = low[j] if len(tails[0]) else -np.inf, high[j] if len(tails[1]) else np.inf
        for is_tail, each in enumerate((_usual_ramps(_knots(column.clip(*limits), count)), np.vstack(tails))):
            ramps.append(np.column_stack([np.full((len(each), 2), (j, is_tail)), each]))
    owners, in_tail, knots, widths, heights = np.vstack(ramps).T.copy()
    return replace(bare, owners=owners.astype(int), knots=knots, slopes=heights / widths, heights=heights), in_tail > 0


def _usual_ramps(knots: Floats) -> Floats:
    """Returns the start, width and height of each ramp between the knots.

    With these heights, equal penalties on the ramps are a random-walk prior on the curve, half in the number's rank and
    half in its value.
    """
    widths = np.diff(knots)
    return np.column_stack([knots[:-1], widths, np.sqrt((1 / max(len(widths), 1) + widths / widths.sum()) / 2)])


def _tail_ramps(edge: float, end: float) -> Floats:
    """Returns the start, width and height of each ramp in a tail.

    The heights undo the trend's damping, so that the curve can follow the sales in a long tail.
    """
    if abs(end - edge) < 2 * TAIL_STEP:
        return np.empty((0, 3))
    knots = np.sort(np.linspace(edge, end, min(12, math.ceil(abs(end - edge) / TAIL_STEP)) + 1))
    heights = np.diff(DAMPING * np.sinh((knots - edge) / DAMPING)).clip(max=10)
    return np.column_stack([knots[:-1], np.diff(knots), heights])


def _scale(column: Floats, may_warp: bool) -> float:
    """Returns the asinh scale that leaves the column least skewed, or a linear one unless that is clearly worse."""
    straight = 1e4 * (float(np.abs(column).max()) or 1)
    if not may_warp or column.min() < 0 or len(np.unique(column)) < 3:
        return straight
    middle = float(np.median(column[column > 0]))
    scales = [straight, middle, middle / 3, *([middle / 100] if column.min() > 0 else [])]
    return min(scales, key=lambda scale: _skew(np.arcsinh(column[:SAMPLE] / scale)) + 0.3 * (scale == straight))


def _skew(values: Floats) -> float:
    z = (values - values.mean()) / (values.std() or 1)
    return abs(float(np.mean(z * z * z)))


def _knots(column: Floats, count: int) -> Floats:
    """Returns knots at quantiles. A value that many rows share counts as no more than one ramp's share of the rows."""
    values, counts = np.unique(column, return_counts=True)
    if len(values) <= count + 1:
        return values if len(values) > 2 else values[:0]
    ranks = np.cumsum(np.minimum(counts, len(column) / count))
    knots: Floats = np.unique(values[np.searchsorted(ranks, np.linspace(0, ranks[-1], count + 1))])
    return knots
