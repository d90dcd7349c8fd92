"""Where each number's curve bends, and on what scale its trend runs."""

from dataclasses import replace

import numpy as np

from pricefit.model.features.splines import Splines
from pricefit.model.fields import Floats

MOST_RAMPS, SAMPLE = 500, 4_000
TAIL = 0.01
"""The share of rows at each end of a column that count as beyond its usual range."""


def splines_for(numbers: Floats, fills: Floats, may_warp: list[bool]) -> Splines:
    """`numbers` is (n, numeric fields), with no gaps and with its rows in random order."""
    numbers = np.asfortranarray(numbers)
    scale = np.array([_scale(column, warp) for column, warp in zip(numbers.T, may_warp, strict=True)])
    warped = np.arcsinh(numbers / scale)
    spread = np.where(np.ptp(warped, axis=0) > 0, warped.std(axis=0), np.inf)
    gain, offset = 1 / spread, -warped.mean(axis=0) / spread
    u = warped * gain + offset
    low, high = np.quantile(u, TAIL, axis=0, method="lower"), np.quantile(u, 1 - TAIL, axis=0, method="higher")
    low, high = np.where(low < high, [low, high], [u.min(axis=0), u.max(axis=0)])
    none = np.empty(0)
    bare = Splines(fills, scale, gain, offset, low, high, none.astype(int), none, none, none)
    count = int(np.clip(2.5 * len(u) ** (1 / 3), 2, max(2, MOST_RAMPS // max(1, u.shape[1]))))
    knots = [_knots(column, count) for column in bare.trends(numbers).T]
    owners = np.repeat(np.arange(len(knots)), [len(each[1:]) for each in knots]).astype(int)
    starts, widths = (np.concatenate([none, *parts]) for parts in ([k[:-1] for k in knots], map(np.diff, knots)))
    # Equal penalties on ramps of these heights make the curve a random walk, half in rank and half in value.
    heights = np.sqrt((1 / np.bincount(owners)[owners] + widths / np.bincount(owners, widths)[owners]) / 2)
    return replace(bare, owners=owners, knots=starts, slopes=heights / widths, heights=heights)


def _scale(column: Floats, may_warp: bool) -> float:
    """The warp that leaves an amount least skewed, if it clearly beats none."""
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
    """At quantiles, but a value that many rows share takes up no more than one ramp's worth."""
    values, counts = np.unique(column, return_counts=True)
    if len(values) <= count + 1:
        return values if len(values) > 2 else values[:0]
    ranks = np.cumsum(np.minimum(counts, len(column) / count))
    knots: Floats = np.unique(values[np.searchsorted(ranks, np.linspace(0, ranks[-1], count + 1))])
    return knots
