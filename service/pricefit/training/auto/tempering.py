"""Huber's loss, so that a few odd sales cannot bend the model.

Its optimum is that of squared loss once each far-off price is pulled in to a limit from its prediction. So
tempering changes only those rows' targets, and the final fit stays a plain least-squares problem.
"""

import numpy as np

from pricefit.model.fields import Floats, Integers
from pricefit.training.auto.evidence import Tuned, solved
from pricefit.training.summary import Summary

LIMIT = 2.0
"""In root mean squared errors."""
ROUNDS, MOST_SUSPECTS = 5, 1_500


def suspects(residuals: Floats) -> Integers:
    """The rows that might prove far off: the worst tenth."""
    return np.argsort(-np.abs(residuals), kind="stable")[: min(MOST_SUSPECTS, len(residuals) // 10)]


def temper(summary: Summary, tuned: Tuned, x: Floats, y: Floats) -> tuple[Summary, Floats]:
    """`x` and `y` are some of the summary's rows. Returns the summary with their targets pulled in, and those."""
    x, centred, count = x - summary.mean[:-1], y - summary.mean[-1], summary.count
    first = errors = centred - x @ tuned.weights
    limit, shifts = LIMIT * np.sqrt(tuned.error), np.zeros(len(y))
    for _ in range(ROUNDS):
        shifts = errors.clip(-limit, limit) - errors
        errors = first - (x @ solved(tuned.upper, shifts @ x) + shifts.sum()) / count
    mean, covariance = summary.mean.copy(), summary.covariance.copy()
    mean[-1] += shifts.sum() / count
    covariance[-1, :-1] = covariance[:-1, -1] = covariance[:-1, -1] + shifts @ x / count
    covariance[-1, -1] += (2 * centred + shifts) @ shifts / count - (shifts.sum() / count) ** 2
    return Summary(count, mean, covariance), y + shifts
