"""Whether one version is clearly worse than another, on rows that neither has seen."""

from dataclasses import dataclass

import numpy as np

from pricefit.model.fields import Floats
from pricefit.model.metrics import chances

FEWEST_ROWS = 20
CLEARLY = 1.05
"""A smaller ratio of errors is not worth keeping an older model for."""
STANDARD_ERRORS = 2


@dataclass(frozen=True)
class Comparison:
    rows: int
    ratio: float
    """The challenger's mean error over the holder's."""
    is_clearly_worse: bool


def compare(actual: Floats, challenger: Floats, holder: Floats) -> Comparison | None:
    """A paired test of the rows' errors. None if there are too few rows to tell."""
    if len(actual) < FEWEST_ROWS:
        return None
    ours, theirs = _errors(actual, challenger), _errors(actual, holder)
    gaps = ours - theirs
    is_sure = gaps.mean() > STANDARD_ERRORS * gaps.std(ddof=1) / np.sqrt(len(gaps))
    is_large = ours.mean() > CLEARLY * theirs.mean() + 1e-6  # two exact fits differ only by rounding
    return Comparison(len(actual), float(ours.mean() / max(theirs.mean(), 1e-12)), bool(is_sure and is_large))


def _errors(actual: Floats, predicted: Floats) -> Floats:
    """Relative to the price, so that a few mansions do not decide; for classes, the log loss."""
    if predicted.ndim == 2:
        return -np.log(chances(actual, predicted))
    sizes = np.abs(actual)
    floor = (np.median(sizes) / 10 if np.all(actual > 0) else sizes.mean()) or 1
    errors: Floats = np.abs(predicted - actual) / np.maximum(sizes, floor)
    return errors
