"""Whether one set of predictions is clearly worse than another."""

import numpy as np

from pricefit.model.fields import Floats
from pricefit.model.metrics import chances

FEWEST_ROWS = 20
STANDARD_ERRORS = 2
ROUNDING = 1e-4
"""Two exact fits differ by less than this share of the price."""


def errors(actual: Floats, predicted: Floats) -> Floats:
    """Returns each row's relative error, so that a few very high prices do not dominate. For classes, its log loss."""
    if not len(actual):
        return actual
    if predicted.ndim == 2:
        return -np.log(chances(actual, predicted))
    sizes = np.abs(actual)
    floor = (np.median(sizes) / 10 if np.all(actual > 0) else sizes.mean()) or 1
    relative: Floats = np.nan_to_num(np.abs(predicted - actual) / np.maximum(sizes, floor), nan=np.inf).clip(max=10)
    return relative


def dispersion(actual: Floats, predicted: Floats) -> Floats:
    """Returns `errors` after scaling the predictions to the prices' median level, which discounts a market move."""
    is_positive = predicted.ndim == 1 and len(actual) and np.all(actual > 0)
    level = np.median(predicted / actual) if is_positive else 1
    return errors(actual, predicted / level if level > 0 else predicted)


def times_worse(ours: Floats, theirs: Floats, tolerance: float, *, paired: bool) -> float | None:
    """Returns our mean error over theirs, or None unless that is above `tolerance` and statistically significant.

    The errors are `paired` if they come from the same rows.
    """
    if min(len(ours), len(theirs)) < FEWEST_ROWS:
        return None
    variance = sum(each.var(ddof=1) / len(each) for each in ([ours - theirs] if paired else [ours, theirs]))
    is_significant = ours.mean() - theirs.mean() > STANDARD_ERRORS * np.sqrt(variance)
    is_large = ours.mean() > tolerance * theirs.mean() + ROUNDING
    return float(ours.mean() / np.maximum(theirs.mean(), ROUNDING)) if is_significant and is_large else None


def has_skill(actual: Floats, predicted: Floats) -> bool:
    """Whether the predictions beat the best constant by 1% and a standard error, in squared or in absolute error."""
    if predicted.ndim == 2:
        shares = np.bincount(actual.astype(int), minlength=predicted.shape[1]) / len(actual)
        losses = [(errors(actual, predicted), errors(actual, np.broadcast_to(shares, predicted.shape)))]
    else:
        losses = [
            ((actual - predicted) ** 2, (actual - actual.mean()) ** 2),
            (np.abs(actual - predicted), np.abs(actual - np.median(actual))),
        ]
    return any(
        np.mean(constant - own) > max(constant.mean() / 100, np.std(constant - own) / np.sqrt(len(own)))
        for own, constant in losses
    )
