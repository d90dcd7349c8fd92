"""Huber's loss, so that a few outlying sales cannot distort the model.

Its optimum is that of squared loss once each target is clipped to within a limit of its prediction. So this changes
only the outlying rows' targets, and the final fit stays a plain least-squares problem.
"""

import numpy as np

from pricefit.model.fields import Floats, Integers
from pricefit.training.auto.evidence import Tuned
from pricefit.training.linalg.factor import solved
from pricefit.training.linalg.statistics import Statistics

LIMIT = 2.0
"""Residuals are clipped at this many root mean squared errors."""
ROUNDS, MOST_ROWS = 5, 1_500


def largest_errors(residuals: Floats) -> Integers:
    """Returns the indices of the tenth of the rows with the largest residuals, which are the candidates to clip."""
    return np.argsort(-np.abs(residuals), kind="stable")[: min(MOST_ROWS, len(residuals) // 10)]


def clip_targets(statistics: Statistics, tuned: Tuned, x: Floats, y: Floats) -> tuple[Statistics, Floats]:
    """Clips the targets `y` of the rows `x`, and returns the updated statistics and the clipped targets.

    The rows must be among those that `statistics` summed. Its covariance is updated in place, since it is too large to
    copy for a change to one row and column.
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
