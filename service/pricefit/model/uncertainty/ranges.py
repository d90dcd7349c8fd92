"""Conformal ranges: how far from its price a new sale falls, learned from errors on unseen rows.

Errors grow with the price, and a model may be biased at one end. So each error is divided by the error
expected at its price and by its row's `Spread`, and a large table has separate quantiles for each band of prices.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.fields import Fields, Flags, Floats, Integers, Rows
from pricefit.model.uncertainty.spread import Spread, fit_spread

ROWS_PER_BAND, MOST_BANDS, FOLDS = 250, 10, 5
FAR = 1e3
"""The last knot lies above the highest held-out output by this many times the span of those outputs."""


@dataclass(frozen=True)
class Offsets:
    """What to add to an output for each end of its range: piecewise linear in the output."""

    knots: Floats
    below: Floats
    above: Floats
    spread: Spread | None

    def of(self, outputs: Any, rows: Rows, xp: Any = NUMPY_OPS) -> tuple[Any, Any]:
        below, above = xp.interp(outputs, self.knots, self.below), xp.interp(outputs, self.knots, self.above)
        if self.spread is None:
            return below, above
        factors = self.spread.factors(rows, xp)
        return below * factors, above * factors


@dataclass(frozen=True)
class Described:
    """The rows that some of the errors came from, and which of their fields were known. `Spread` is fitted to them."""

    fields: Fields
    known: Integers
    rows: Rows
    places: Integers
    """Each row's index among the errors."""


class Ranges:
    """Ranges calibrated on held-out errors. All values are the model's outputs, which may be log prices."""

    def __init__(self, outputs: Floats, actual: Floats, described: Described | None = None) -> None:
        usable = np.flatnonzero((np.abs(outputs) < 1e150) & np.isfinite(actual))
        usable = usable[np.argsort(outputs[usable], kind="stable")]
        self._outputs, self._errors, self._spread = outputs[usable], (actual - outputs)[usable], None
        if described and len(described.places) and len(usable) == len(outputs):
            places = np.argsort(usable)[described.places]
            sizes = np.abs(self._errors[places]) / self._expected(self._outputs[places])
            if found := fit_spread(described.fields, described.known, described.rows, sizes):
                self._spread, factors = found
                self._errors[places] /= factors
        self._places, self._count = usable, len(outputs)
        self.offsets = lru_cache(maxsize=8)(self._offsets)

    def covered(self, level: float) -> Flags | None:
        """Returns whether each error is inside a range calibrated on the other folds, or None if there are too few."""
        covered, folds = np.zeros(self._count, bool), np.arange(len(self._errors)) % FOLDS
        for is_own in folds == np.arange(FOLDS)[:, None]:
            outputs, errors = self._outputs[is_own], self._errors[is_own]
            others = Ranges(self._outputs[~is_own], (self._outputs + self._errors)[~is_own]).offsets(level)
            if others is None:
                return None
            below, above = (np.interp(outputs, others.knots, each) for each in (others.below, others.above))
            slack = 1e-9 * np.abs(outputs)  # an exact line's errors are all rounding
            covered[self._places[is_own]] = (below - slack <= errors) & (errors <= above + slack)
        return covered

    def _offsets(self, level: float) -> Offsets | None:
        """Returns the offsets of ranges with that coverage, or None if there are too few errors to calibrate them."""
        tail, count = (1 - level) / 2, len(self._errors)
        fewest = math.ceil(1 / tail - 1 - 1e-9)
        if count < max(fewest, 2):
            return None
        bands = np.array_split(np.arange(count), min(MOST_BANDS, count // max(ROWS_PER_BAND, 5 * fewest) or 1))
        scores = self._errors / self._expected(self._outputs)
        centres = [np.median(self._outputs[band]) for band in bands]
        below, above = np.array([_quantiles(scores[band], tail) for band in bands]).T
        first, last = self._outputs[[0, -1]]
        knots = np.unique([*self._outputs[:: count // 50 + 1], *centres, last, last + FAR * (last - first)])
        sizes = self._expected(knots)
        below, above = sizes * np.interp(knots, centres, below), sizes * np.interp(knots, centres, above)
        return Offsets(knots, below, above, self._spread)

    def _expected(self, outputs: Floats) -> Floats:
        """Returns the expected absolute error at each output, from a fitted line that is kept well above zero."""
        sizes, centred = np.abs(self._errors), self._outputs - self._outputs.mean()
        sizes = np.minimum(sizes, np.quantile(sizes, 0.98))  # one wild error must not tilt the line
        slope = centred @ sizes / (centred @ centred or 1)
        line: Floats = sizes.mean() + slope * (outputs - self._outputs.mean())
        return np.maximum(line, max(sizes.mean() / 3, 1e-150))


def _quantiles(scores: Floats, tail: float) -> tuple[float, float]:
    """Returns the lower and the upper conformal quantile, widened to include 0 so that a range contains its price.

    A new score is below the kth smallest of n with probability k/(n + 1).
    """
    ranked, k = np.sort(scores), max(1, math.floor((len(scores) + 1) * tail + 1e-9))
    return min(ranked[k - 1], 0), max(ranked[-k], 0)
