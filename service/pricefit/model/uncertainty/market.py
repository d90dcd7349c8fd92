"""How the market moved during a table's sales, and so how far it may have moved since."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from pricefit.model.data.sales import Examples
from pricefit.model.features.calendar import YEAR
from pricefit.model.fields import Floats, Rows
from pricefit.model.predictor import Predictor

MOST_ROWS, MOST_KNOTS = 6_000, 240
USUAL_DRIFT, LEAST_DRIFT, LEAST_VOLATILITY = 0.05, 0.03, 0.04
"""As shares of the price, over a year. A table that spans a few months says little, and gets the usual drift."""
DRIFT_LASTING = 0.7
"""The share of its past drift that the market is taken to keep up."""


@dataclass(frozen=True)
class Market:
    days: Floats
    levels: Floats
    """The logarithm of the prices' level on those days, for a constant mix of items."""

    @classmethod
    def of(cls, predictor: Predictor, sample: Examples, time: int) -> "Market":
        """A hedonic index: each sale's price is compared with the model's price for the same item at one fixed date."""
        dated = np.flatnonzero(~np.isnan(sample.rows.numbers[:, time]))
        dated = dated[:: len(dated) // MOST_ROWS + 1]
        rows, prices = sample.rows.take(dated), sample.target[dated]
        days, field = rows.numbers[:, time].copy(), predictor.fields.numeric[time]
        numbers = np.where(np.arange(rows.numbers.shape[1]) == time, field.median, rows.numbers)
        fixed = predictor.predict(Rows(numbers, rows.codes))
        is_positive = np.all(prices > 0) and np.all(fixed > 0)
        ratios = np.log(prices / fixed) if is_positive else (prices - fixed) / (np.abs(prices).mean() or 1)
        first, last = field.usual_extremes
        knots = np.linspace(first, last, int(np.clip((last - first) / YEAR * 12, 1, MOST_KNOTS)) + 1)
        return cls(knots, _smoothed(days, ratios.clip(*np.quantile(ratios, [0.005, 0.995])), knots))

    def monthly(self) -> dict[str, float]:
        """The level in the middle of each month, such as "2024-07", where the last month's is 1."""
        first, last = self.days[[0, -1]].astype("M8[D]").astype("M8[M]")
        months = np.arange(first, last + 1)
        levels = np.interp(months.astype("M8[D]").astype(float) + 14, self.days, self.levels)
        return dict(zip(months.astype(str).tolist(), np.exp(levels - levels[-1]).tolist(), strict=True))

    def margin(self, years: Any, interval: float) -> Any:
        """How far prices may have moved that many years after the last sale, as a share of the price.

        A steady drift adds up with the years, and the moves around it with their root.
        """
        span, drift, volatility = (self.days[-1] - self.days[0]) / YEAR, 0.0, 0.0
        if span > 0:
            drift = float(np.polyfit((self.days - self.days[0]) / YEAR, self.levels, 1)[0])
            moves = np.interp(self.days + YEAR, self.days, self.levels, right=np.nan) - self.levels - drift
            volatility = float(np.sqrt(np.nanmean(moves**2))) if span > 1 else 0
        trust = span**2 / (span**2 + 1)
        drift = max(LEAST_DRIFT, float(np.sqrt(trust * drift**2 + (1 - trust) * USUAL_DRIFT**2)))
        variance = (DRIFT_LASTING * drift * years) ** 2 + max(volatility, LEAST_VOLATILITY) ** 2 * years
        return NormalDist().inv_cdf((1 + interval) / 2) * variance**0.5


def _smoothed(days: Floats, ratios: Floats, knots: Floats) -> Floats:
    """The level at each knot, if it is a line plus a random walk of the least volatility, seen through the noise."""
    if knots[0] == knots[-1] or len(ratios) < 3:
        return np.zeros(len(knots))
    step = knots[1] - knots[0]
    x = np.maximum(1 - np.abs(days.clip(knots[0], knots[-1])[:, None] - knots) / step, 0)
    noise = np.var(np.diff(ratios[np.argsort(days, kind="stable")])) / 2 + 1e-8
    steps = np.diff(np.eye(len(knots)), axis=0)
    steps -= 0.999 * steps.mean(axis=0)
    penalty = noise / (LEAST_VOLATILITY**2 * step / YEAR) * steps.T @ steps
    levels: Floats = np.linalg.solve(x.T @ x + penalty, x.T @ ratios)
    return levels
