"""Conformal ranges: how far from its price a new sale falls, learned from errors on unseen rows.

Errors grow with the price, and a model may be biased at one end. So each error is divided by the error
expected at its price, and a large table has separate quantiles for each band of prices.
"""

import math
from dataclasses import dataclass

import numpy as np

from pricefit.model.fields import Floats

ROWS_A_BAND, MOST_BANDS = 250, 10
FAR = 1e3
"""The outermost knots lie this many spans of the held-out prices beyond them."""


@dataclass(frozen=True)
class Offsets:
    """What to add to an output for each end of its range: piecewise linear in the output."""

    knots: Floats
    below: Floats
    above: Floats

    def ends(self, outputs: Floats) -> tuple[Floats, Floats]:
        low = outputs + np.interp(outputs, self.knots, self.below)
        return low, outputs + np.interp(outputs, self.knots, self.above)


class Ranges:
    """Works in the model's own outputs, which may be log prices."""

    def __init__(self, outputs: Floats, actual: Floats) -> None:
        usable = np.flatnonzero((np.abs(outputs) < 1e150) & np.isfinite(actual))
        usable = usable[np.argsort(outputs[usable], kind="stable")]
        self._outputs, self._errors = outputs[usable], (actual - outputs)[usable]

    def offsets(self, level: float) -> Offsets | None:
        """None if there are too few errors to tell at that level."""
        tail, count = (1 - level) / 2, len(self._errors)
        fewest = math.ceil(1 / tail - 1 - 1e-9)
        if count < max(fewest, 2):
            return None
        bands = np.array_split(np.arange(count), min(MOST_BANDS, count // max(ROWS_A_BAND, 5 * fewest) or 1))
        scores = self._errors / self._expected(self._outputs)
        centres = [np.median(self._outputs[band]) for band in bands]
        below, above = np.array([_quantiles(scores[band], tail) for band in bands]).T
        first, last = self._outputs[[0, -1]]
        knots = np.unique([*self._outputs[:: count // 50 + 1], *centres, last, last + FAR * (last - first)])
        sizes = self._expected(knots)
        return Offsets(knots, sizes * np.interp(knots, centres, below), sizes * np.interp(knots, centres, above))

    def _expected(self, outputs: Floats) -> Floats:
        """The size of error at each output: a line through the errors' sizes, which never nears zero."""
        sizes, centred = np.abs(self._errors), self._outputs - self._outputs.mean()
        sizes = np.minimum(sizes, np.quantile(sizes, 0.98))  # one wild error must not tilt the line
        slope = centred @ sizes / (centred @ centred or 1)
        line: Floats = sizes.mean() + slope * (outputs - self._outputs.mean())
        return np.maximum(line, max(sizes.mean() / 3, 1e-150))


def _quantiles(scores: Floats, tail: float) -> tuple[float, float]:
    """A new score is below the kth smallest of n with chance k/(n + 1). A range always holds its own price."""
    ranked, k = np.sort(scores), max(1, math.floor((len(scores) + 1) * tail + 1e-9))
    return min(ranked[k - 1], 0), max(ranked[-k], 0)
