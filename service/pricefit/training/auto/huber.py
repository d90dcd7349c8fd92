"""Huber's loss, so that a few odd sales cannot bend the model.

Its optimum is that of squared loss once each far-off price is pulled in to a limit from its prediction. So
this changes only those rows' targets, and the final fit stays a plain least-squares problem.
"""

import numpy as np

from pricefit.model.fields import Floats, Integers
from pricefit.training.auto.evidence import Tuned
from pricefit.training.linalg.factor import solved
from pricefit.training.linalg.statistics import Statistics

LIMIT = 2.0
"""In root mean squared errors."""
ROUNDS, MOST_ROWS = 5, 1_500


def largest_errors(residuals: Floats) -> Integers:
    """The rows that might prove far off: the worst tenth."""
    return np.argsort(-np.abs(residuals), kind="stable")[: min(MOST_ROWS, len(residuals) // 10)]


def pull_in(statistics: Statistics, tuned: Tuned, x: Floats, y: Floats) -> tuple[Statistics, Floats]:
    """`x` and `y` are some of the summed rows. Returns the statistics with their targets pulled in, and those.

    The new statistics take over the old ones' covariance, which is too large to copy for the sake of one row.
    """
    x, centred, count = x - statistics.mean[:-1], y - statistics.mean[-1], statistics.count
    first = errors = centred - x @ tuned.weights
    limit, shifts = LIMIT * np.sqrt(tuned.error), np.zeros(len(y))
    for _ in range(ROUNDS):
        shifts = errors.clip(-limit, limit) - errors
        errors = first - (x @ solved(tuned.upper, shifts @ x) + shifts.sum()) / count
    mean, covariance = statistics.mean.copy(), statistics.covariance
    mean[-1] += shifts.sum() / count
    covariance[-1, :-1] = covariance[:-1, -1] = covariance[:-1, -1] + shifts @ x / count
    covariance[-1, -1] += (2 * centred + shifts) @ shifts / count - (shifts.sum() / count) ** 2
    return Statistics(count, mean, covariance), y + shifts
