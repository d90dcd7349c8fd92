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
"""As shares of the price per year. A table of only a few months cannot show its drift, and gets about the usual one."""
DRIFT_PERSISTENCE = 0.7
"""The share of the past drift that is assumed to continue."""


@dataclass(frozen=True)
class Market:
    days: Floats
    levels: Floats
    """The log price index on each of `days`, for a constant mix of items."""

    @classmethod
    def of(cls, predictor: Predictor, sample: Examples, time: int) -> Market:
        """Fits a hedonic index, by comparing each sale with the model's price for the same item at one fixed date."""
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
        """Returns the index in the middle of each month, such as "2024-07", scaled so that the last month's is 1."""
        first, last = self.days[[0, -1]].astype("M8[D]").astype("M8[M]")
        months = np.arange(first, last + 1)
        levels = np.interp(months.astype("M8[D]").astype(float) + 14, self.days, self.levels)
        return dict(zip(months.astype(str).tolist(), np.exp(levels - levels[-1]).tolist(), strict=True))

    def margin(self, years: Any, interval: float) -> Any:
        """Returns how far prices may have moved that many years after the last sale, as a share of the price.

        A steady drift grows in proportion to the years, and the random moves around it with their square root.
        """
        span, drift, volatility = (self.days[-1] - self.days[0]) / YEAR, 0.0, 0.0
        if span > 0:
            drift = float(np.polyfit((self.days - self.days[0]) / YEAR, self.levels, 1)[0])
            moves = np.interp(self.days + YEAR, self.days, self.levels, right=np.nan) - self.levels - drift
            volatility = float(np.sqrt(np.nanmean(moves**2))) if span > 1 else 0
        table_weight = span**2 / (span**2 + 1)
        drift = max(LEAST_DRIFT, float(np.sqrt(table_weight * drift**2 + (1 - table_weight) * USUAL_DRIFT**2)))
        variance = (DRIFT_PERSISTENCE * drift * years) ** 2 + max(volatility, LEAST_VOLATILITY) ** 2 * years
        return NormalDist().inv_cdf((1 + interval) / 2) * variance**0.5


def _smoothed(days: Floats, ratios: Floats, knots: Floats) -> Floats:
    """Returns the index at each knot, smoothed out of the sales' noisy `ratios`.

    The prior is a linear trend plus a random walk whose volatility is LEAST_VOLATILITY.
    """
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
