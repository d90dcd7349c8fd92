"""Which rows are harder to price than others at the same price: those with rare levels or unusual numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.features.numbers import filled
from pricefit.model.fields import UNSEEN, Fields, Floats, Integers, Rows

FEWEST_ROWS, MOST_FIELDS, MOST_LEVELS = 100, 60, 60
FARTHEST, LEAST_FACTOR = 6.0, 0.5
LONELY = 0.5
"""Far out in a tail a price rests on a sale or two, and has their noise too. So its range is wider by this share."""
PENALTIES = 50 * 4.0 ** np.arange(6)
"""On standardised inputs. Leave-one-out error chooses among them."""


@dataclass(frozen=True)
class Spread:
    """A factor on a row's range, which is linear in each number's z-score, in that score's size, and in its levels."""

    numeric: Integers
    middles: Floats
    gains: Floats
    tails: Floats
    """The size of z-score beyond which a row is far out."""
    slopes: Floats
    bends: Floats
    categorical: Integers
    first_levels: Integers
    """Where each of those fields' code 0 is in `of_code`."""
    of_code: Floats
    intercept: float

    def factors(self, rows: Rows, xp: Any = NUMPY_OPS) -> Any:
        z = _z_scores(xp.take(rows.numbers, self.numeric, axis=1), self.middles, self.gains, xp)
        sizes, inside = xp.abs(z), xp.minimum(xp.maximum(z, -FARTHEST), FARTHEST)
        total = xp.sum(inside * self.slopes + xp.abs(inside) * self.bends, axis=1) + self.intercept
        if len(self.categorical):
            places = xp.take(rows.codes, self.categorical, axis=1) + self.first_levels
            total += xp.sum(xp.take(self.of_code, places), axis=1)
        return xp.maximum(total, LEAST_FACTOR) * _widening(sizes, self.tails, xp)


def fit_spread(fields: Fields, known: Integers, rows: Rows, sizes: Floats) -> tuple[Spread, Floats] | None:
    """A ridge regression of held-out errors' `sizes` on the `known` fields, and each row's leave-one-out factor.

    None if it predicts those sizes no better than a constant does, and no row is far out.
    """
    if len(sizes) < FEWEST_ROWS or not len(known) or not sizes.any():
        return None
    known, width = known[:MOST_FIELDS], len(fields.numeric)
    numeric, categorical = known[known < width], known[known >= width] - width
    middles = np.array([fields.numeric[j].median for j in numeric], float)
    numbers = filled(rows.numbers[:, numeric], middles)
    scales = np.ptp(np.quantile(numbers, [0.1, 0.9], axis=0), axis=0) / 2.56
    gains = 1 / np.where(scales > 0, scales, numbers.std(axis=0).clip(1e-150))
    z = _z_scores(numbers, middles, gains, NUMPY_OPS)
    tails = np.maximum(FARTHEST, 2 * np.quantile(np.abs(z), 0.99, axis=0))
    widening, z = _widening(np.abs(z), tails, NUMPY_OPS), z.clip(-FARTHEST, FARTHEST)
    tables = [np.array([0, (field := fields.categorical[j]).missing, *field.counts]) for j in categorical]
    counts, first_levels = np.concatenate([np.empty(0), *tables]), np.cumsum([0, *map(len, tables)])[:-1] - UNSEEN
    places, owners = rows.codes[:, categorical] + first_levels, np.repeat(np.arange(len(tables)), [*map(len, tables)])
    uses = np.bincount(places.ravel(), minlength=len(counts))
    common = np.argsort(-uses, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(uses >= 20))]
    # A held-out row was priced without its own sale, so its level had one row fewer.
    x = np.hstack([z, np.abs(z), counts[places].clip(1) ** -0.5, places[:, owners[common]] == common])
    found = _ridge(x, np.minimum(sizes, np.quantile(sizes, 0.99)))
    if not found and np.all(widening == 1):
        return None
    weights, intercept, factors = found or (np.zeros(x.shape[1]), 1, np.ones(len(x)))
    slopes, bends, of_rarity, of_common = np.split(weights, np.cumsum([len(numeric), len(numeric), len(tables)]))
    of_code = of_rarity[owners] * (counts + 1) ** -0.5
    of_code[common] += of_common
    spread = Spread(numeric, middles, gains, tails, slopes, bends, categorical, first_levels, of_code, intercept)
    return spread, factors.clip(LEAST_FACTOR) * widening


def _z_scores(numbers: Any, middles: Floats, gains: Floats, xp: Any) -> Any:
    return (filled(numbers, middles, xp) - middles) * gains


def _widening(sizes: Any, tails: Floats, xp: Any) -> Any:
    return 1 + LONELY * xp.minimum(xp.sum(xp.maximum(sizes - tails, 0.0), axis=1), 1.0)


def _ridge(x: Floats, sizes: Floats) -> tuple[Floats, float, Floats] | None:
    """The weights, intercept and leave-one-out predictions of the sizes over their mean."""
    y, means, scales = sizes / (sizes.mean() or 1) - 1, x.mean(axis=0), x.std(axis=0).clip(0.1)
    x = (x - means) / scales
    variances, axes = linalg.eigh(x.T @ x, driver="evd")
    rotated, shrinkage = x @ axes, 1 / (variances[:, None] + PENALTIES)
    weights = (y @ rotated)[:, None] * shrinkage
    errors = (y[:, None] - rotated @ weights) / (1 - rotated**2 @ shrinkage - 1 / len(y))
    best = int(np.argmin(losses := np.mean(errors**2, axis=0)))
    if losses[best] >= np.mean(y**2):
        return None
    chosen = axes @ weights[:, best] / scales
    return chosen, float(1 - means @ chosen), 1 + y - errors[:, best]
