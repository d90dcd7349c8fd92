"""Which rows are harder to price than others at the same price: those with rare levels or unusual numbers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.features.numbers import filled
from pricefit.model.fields import UNSEEN, Fields, Floats, Integers, Rows

FEWEST_ROWS, MOST_FIELDS, MOST_LEVELS = 100, 60, 60
LEAST_FACTOR, LEAST_GAIN = 0.5, 0.005
FARTHEST = 6.0
"""A number is far out in a tail at no less than this many standard deviations from its median.

The standard deviation is estimated from the middle 80% of the values.
"""
TAIL_WIDENING = 0.5
"""For a number far out in a tail, the range is wider by this share, since the price rests on a sale or two."""
PENALTIES = 50 * 4.0 ** np.arange(6)
"""The ridge penalties to try, on standardised inputs. Leave-one-out error chooses among them."""


@dataclass(frozen=True)
class Spread:
    """A multiplier of a row's range: a sum over its levels, and over ramps that rise as a number leaves its median."""

    owners: Integers
    """Each ramp's numeric field. A ramp is clip(number·slope − start, 0, 1), and 0 for a missing number."""
    slopes: Floats
    starts: Floats
    weights: Floats
    categorical: Integers
    first_levels: Integers
    """For each of the `categorical` fields, the index in `of_code` of its code 0."""
    of_code: Floats
    intercept: float

    def factors(self, rows: Rows, xp: Any = NUMPY_OPS) -> Any:
        total = (self.ramps(rows, xp) @ self.weights)[:, 0] + self.intercept
        if len(self.categorical):
            places = xp.take(rows.codes, self.categorical, axis=1) + self.first_levels
            total += xp.sum(xp.take(self.of_code, places), axis=1)
        return xp.maximum(total, LEAST_FACTOR)

    def ramps(self, rows: Rows, xp: Any = NUMPY_OPS) -> Any:
        return xp.minimum(xp.fmax(xp.take(rows.numbers, self.owners, axis=1) * self.slopes - self.starts, 0.0), 1.0)


def fit_spread(fields: Fields, known: Integers, rows: Rows, sizes: Floats) -> tuple[Spread, Floats] | None:
    """Fits a `Spread` by ridge regression of the held-out errors' `sizes` on the `known` fields.

    Returns it with each row's leave-one-out factor. Returns None if there are too few rows, or if it predicts the sizes
    hardly better than a constant does and no row is far out in a tail.
    """
    if len(sizes) < FEWEST_ROWS or not len(known) or not sizes.any():
        return None
    # The time of sale is left out, since the market's margin already allows for a late one.
    known, width = known[known != fields.time_place][:MOST_FIELDS], len(fields.numeric)
    numeric, categorical = known[known < width], known[known >= width] - width
    tables = [np.array([0, (field := fields.categorical[j]).missing, *field.counts]) for j in categorical]
    counts, first_levels = np.concatenate([np.empty(0), *tables]), np.cumsum([0, *map(len, tables)])[:-1] - UNSEEN
    medians = np.array([fields.numeric[j].median for j in numeric], float)
    ramps = np.tile(numeric, 4), *_ramps(filled(rows.numbers[:, numeric], medians), medians)
    spread = Spread(*ramps, np.empty(0), categorical, first_levels, np.empty(0), 1)
    near, far = np.split(spread.ramps(rows), 2, axis=1)
    places, owners = rows.codes[:, categorical] + first_levels, np.repeat(np.arange(len(tables)), [*map(len, tables)])
    uses = np.bincount(places.ravel(), minlength=len(counts))
    common = np.argsort(-uses, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(uses >= 20))]
    # A held-out row was priced without its own sale, so its level had one row fewer.
    x = np.hstack([near, counts[places].clip(1) ** -0.5, places[:, owners[common]] == common])
    found = _ridge(x, np.minimum(sizes, np.quantile(sizes, 0.99)))
    if not found and not far.any():
        return None
    weights, intercept, factors = found or (np.zeros(x.shape[1]), 1, np.ones(len(x)))
    of_near, of_rarity, of_common = np.split(weights, np.cumsum([near.shape[1], len(tables)]))
    of_code = of_rarity[owners] * (counts + 1) ** -0.5
    of_code[common] += of_common
    of_ramps = np.append(of_near, np.full(far.shape[1], TAIL_WIDENING))[:, None]
    spread = replace(spread, weights=of_ramps, of_code=of_code, intercept=intercept)
    return spread, (factors + TAIL_WIDENING * far.sum(axis=1)).clip(LEAST_FACTOR)


def _ramps(numbers: Floats, medians: Floats) -> tuple[Floats, Floats]:
    """Returns the slopes and starts of four ramps for each number: above and below its median, then in each tail."""
    scales = np.ptp(np.quantile(numbers, [0.1, 0.9], axis=0), axis=0) / 2.56
    scales = np.where(scales > 0, scales, numbers.std(axis=0))
    gains = np.divide(1, scales, out=np.zeros(len(scales)), where=scales > 0)
    tails = np.maximum(FARTHEST, 2 * np.quantile(np.abs(numbers - medians) * gains, 0.99, axis=0))
    slopes = np.concatenate([gains / FARTHEST, -gains / FARTHEST, gains, -gains])
    return slopes, slopes * np.tile(medians, 4) + np.concatenate([np.zeros(2 * len(tails)), tails, tails])


def _ridge(x: Floats, sizes: Floats) -> tuple[Floats, float, Floats] | None:
    """Regresses sizes/mean(sizes) on `x`, and returns the weights, the intercept and the leave-one-out predictions.

    Returns None if the fit is hardly better than a constant.
    """
    y, means, scales = sizes / (sizes.mean() or 1) - 1, x.mean(axis=0), x.std(axis=0).clip(0.05)
    x = (x - means) / scales
    variances, axes = np.linalg.eigh(x.T @ x)
    rotated, shrinkage = x @ axes, 1 / (variances[:, None] + PENALTIES)
    weights = (y @ rotated)[:, None] * shrinkage
    errors = (y[:, None] - rotated @ weights) / (1 - rotated**2 @ shrinkage - 1 / len(y))
    best = int(np.argmin(losses := np.mean(errors**2, axis=0)))
    if losses[best] >= (1 - LEAST_GAIN) * np.mean(y**2):
        return None
    chosen = axes @ weights[:, best] / scales
    return chosen, float(1 - means @ chosen), 1 + y - errors[:, best]
