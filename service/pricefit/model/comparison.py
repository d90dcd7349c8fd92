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


def compare(ours: Floats, theirs: Floats, paired: bool) -> Comparison | None:
    """From each side's `errors`, which are `paired` if they are of the same rows. None if too few to tell."""
    if min(len(ours), len(theirs)) < FEWEST_ROWS:
        return None
    variance = sum(each.var(ddof=1) / len(each) for each in ([ours - theirs] if paired else [ours, theirs]))
    is_sure = ours.mean() - theirs.mean() > STANDARD_ERRORS * np.sqrt(variance)
    is_large = ours.mean() > CLEARLY * theirs.mean() + 1e-6  # two exact fits differ only by rounding
    return Comparison(len(ours), float(ours.mean() / max(theirs.mean(), 1e-12)), bool(is_sure and is_large))


def errors(actual: Floats, predicted: Floats) -> Floats:
    """Relative to the price, so that a few mansions do not decide; for classes, the log loss."""
    if not len(actual):
        return actual
    if predicted.ndim == 2:
        return -np.log(chances(actual, predicted))
    sizes = np.abs(actual)
    floor = (np.median(sizes) / 10 if np.all(actual > 0) else sizes.mean()) or 1
    relative: Floats = np.abs(predicted - actual) / np.maximum(sizes, floor)
    return relative
