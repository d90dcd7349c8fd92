"""A piecewise-linear curve for each number."""

from dataclasses import dataclass, replace
from typing import Any

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.features.block import DenseBlock
from pricefit.model.features.numbers import filled
from pricefit.model.fields import Flags, Floats, Integers, Rows

DAMPING = 0.3
"""Beyond this distance from its usual range, a trend grows only logarithmically."""


@dataclass(frozen=True)
class Splines(DenseBlock):
    """A trend column for each number, followed by all the ramp columns. Their weighted sum is a linear spline.

    The trend is u = asinh(x/scale)·gain + offset, which is about log x for a small scale and x for a large one. It is
    damped beyond `low` and `high`. A ramp is clip((u − knot)·slope, 0, height).
    """

    fields: Integers
    """The numeric fields that have a spline."""
    fills: Floats
    scale: Floats
    gain: Floats
    offset: Floats
    low: Floats
    high: Floats
    owners: Integers
    """(ramps,): the index of the trend that each ramp is a function of."""
    knots: Floats
    """Where each ramp starts to rise, with slope `slopes`, until it reaches `heights`."""
    slopes: Floats
    heights: Floats

    @property
    def width(self) -> int:
        return len(self.fills) + len(self.owners)

    def encode(self, rows: Rows, xp: Any = NUMPY_OPS) -> Any:
        numbers = (
            rows.numbers if rows.numbers.shape[1] == len(self.fields) else xp.take(rows.numbers, self.fields, axis=1)
        )
        trends = self.trends(filled(numbers, self.fills, xp), xp)
        if not len(self.owners):
            return trends
        return xp.concatenate([trends, self.ramps(xp.take(trends, self.owners, axis=1), xp)], axis=1)

    def ramps(self, trends: Any, xp: Any = NUMPY_OPS) -> Any:
        """Returns the (n, ramps) values, given an (n, ramps) array that holds each ramp's trend."""
        ramps = trends - self.knots
        ramps *= self.slopes
        return xp.minimum(xp.maximum(ramps, 0.0), self.heights)

    def trends(self, numbers: Any, xp: Any = NUMPY_OPS) -> Any:
        u = xp.arcsinh(numbers / self.scale) * self.gain + self.offset
        inside = xp.minimum(xp.maximum(u, self.low), self.high)
        return inside + xp.arcsinh((u - inside) / DAMPING) * DAMPING

    def with_ramps(self, kept: Flags | slice) -> Splines:
        return replace(self, **{name: getattr(self, name)[kept] for name in ("owners", "knots", "slopes", "heights")})
