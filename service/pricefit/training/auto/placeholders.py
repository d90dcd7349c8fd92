"""Finds suspect prices from the target column alone: placeholders such as 0, 1 or 999,999, and typos."""

import numpy as np

from pricefit.model.fields import Flags, Floats

FEWEST_PRICES = 4
"""At least this many distinct prices must remain, for the suspect ones to be judged against."""
MOST_PLACEHOLDERS = 5


def zero_is_no_price(prices: Floats) -> bool:
    """Whether zero and negative values are placeholders. In gains and losses, or in counts, they are real values."""
    positive, negative = np.unique(prices[prices > 0]), prices[prices < 0]
    are_losses = len(negative) > max(2, len(prices) / 100) and len(np.unique(negative)) > MOST_PLACEHOLDERS
    if len(positive) < FEWEST_PRICES or are_losses:
        return False
    lowest = max(float(np.quantile(each, 0.05)) for each in (positive, prices[prices > 0]))
    return lowest > min(2.5 * float(np.median(np.diff(positive))), 100)


def suspect_groups(prices: Floats) -> list[Flags]:
    """Returns a row mask for each group of suspect prices. The prices must be positive.

    A group is one value that many rows share near an end of the range, or a run of values beyond a wide gap. The range
    and gaps are those of the distinct values, so a placeholder stands out however many rows have it.
    """
    values, places, counts = np.unique(prices, return_inverse=True, return_counts=True)
    if len(values) <= FEWEST_PRICES:
        return []
    gaps = np.diff(np.log(values))
    runs = np.append(0, np.cumsum(gaps > max(np.log(2), 2 * np.median(gaps))))
    is_main = runs == np.bincount(runs).argmax()
    is_at_an_end = np.abs(np.linspace(-1, 1, len(values))) > 0.8
    is_common = counts >= max(3, len(prices) / 200, 3 * np.median(counts))
    shared = sorted(np.flatnonzero(is_common & is_at_an_end), key=lambda value: -counts[value])[:MOST_PLACEHOLDERS]
    groups = np.where(is_main, 0, runs + 1)
    groups[shared] = -1 - np.arange(len(shared))
    if np.count_nonzero(groups == 0) < max(FEWEST_PRICES, len(values) / 3):
        return []
    return [groups[places] == group for group in np.unique(groups) if group]
