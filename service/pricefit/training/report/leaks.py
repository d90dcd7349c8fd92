"""Finds target leakage: a column that reveals the price, such as a fee, or a pair, such as a rate and an area."""

import math
import re

import numpy as np

from pricefit.errors import quoted
from pricefit.model.fields import Fact, Floats
from pricefit.model.partial.models import PartialModels
from pricefit.model.predictor import Predictor
from pricefit.model.saved import TrainingRows
from pricefit.schemas import remedies
from pricefit.schemas.common import Note

FEWEST_ROWS, MOST_ROWS, ROWS_FOR_PAIRS, MOST_FOR_PAIRS = 30, 1_000, 60, 80
LEFT_UNEXPLAINED, LEFT_BY_A_PAIR = 0.08, 0.02
"""A column, or a pair, is a leak if it leaves less than this share of the price's spread unexplained.

The best legitimate columns, such as a diamond's weight, leave about 0.2.
"""
NAMED_LIKE_A_PRICE = re.compile(r"pri[cx]|preis|precio|rate|per|unit|cost|value|amount|[/$€£]", re.IGNORECASE)


def leaks(predictor: Predictor, training: TrainingRows) -> list[Note]:
    fields, sample = predictor.fields, training.sample
    if fields.classes or len(fields.features) < 2 or sample is None:
        return []
    stride, names = len(sample.target) // MOST_ROWS + 1, fields.names
    numbers, prices = sample.rows.numbers[::stride], sample.target[::stride]
    found = {j: f"Column {quoted(names[j])} alone" for j, column in enumerate(numbers.T) if _is_leak(column, prices)}
    if not found and (pair := _pair(numbers, prices)):
        leak, other = sorted(pair, key=lambda j: not NAMED_LIKE_A_PRICE.search(names[j]))
        found[leak] = f"Column {quoted(names[leak])}, together with {quoted(names[other])},"
    if not found:
        return []
    facts = np.where(np.isin(np.arange(len(names)), list(found)), Fact.UNKNOWN, Fact.KNOWN).astype(np.int8)
    error = PartialModels(predictor, training, sample).model_for(facts).typical_error
    without = "" if error is None else f" Without it, the typical error is about {error:.0%}."
    doubt = f"nearly gives the price away, so the metrics may flatter the model.{without}"
    condition = "If it is only known after a sale"
    return [
        remedies.train(f"{subject} {doubt}", condition, exclude=[names[j]]).note("possible_leak", names[j])
        for j, subject in found.items()
    ]


def _pair(numbers: Floats, prices: Floats) -> tuple[int, int] | None:
    """Returns two columns whose product, quotient or sum is nearly proportional to the price, if there are any."""
    numbers, prices = (each[prices > 0][:: len(prices) // ROWS_FOR_PAIRS + 1] for each in (numbers, prices))
    usable = np.flatnonzero(np.sum(numbers > 0, axis=0) > 0.8 * len(prices))[:MOST_FOR_PAIRS]
    if len(usable) < 2 or len(np.unique(prices)) < FEWEST_ROWS:
        return None
    first, second = np.triu_indices(len(usable), 1)
    a, b = (np.nan_to_num(numbers[:, usable][:, each]).clip(1e-100) for each in (first, second))
    errors = np.log(np.stack([a * b, a / b, b / a, a + b])) - np.log(prices)[:, None]
    spreads = np.median(np.abs(errors - np.median(errors, axis=1, keepdims=True)), axis=1).min(axis=0)
    best = int(spreads.argmin())
    is_leak = spreads[best] < LEFT_BY_A_PAIR * _spread(np.log(prices))
    return (int(usable[second[best]]), int(usable[first[best]])) if is_leak else None


def _is_leak(column: Floats, price: Floats) -> bool:
    known = ~np.isnan(column)
    column, price = column[known], price[known]
    if len(np.unique(price)) < FEWEST_ROWS or not _are_related(column, price):
        return False
    unexplained = _unexplained(column, price)
    return unexplained < LEFT_UNEXPLAINED * (3 if _is_total(column, price) else 1) or _is_share(column, price)


def _are_related(column: Floats, price: Floats) -> bool:
    """Whether the column's rank correlation with the price is beyond ±0.5. This cheap test rules out most columns."""
    ranks = [np.sort(each).searchsorted(each) for each in (column, price)]
    return bool(ranks[0].any()) and bool(np.abs(np.corrcoef(ranks)).min() > 0.5)


def _unexplained(column: Floats, price: Floats) -> float:
    """Returns the share of the prices' spread that no smooth function of the column explains.

    The rows are sorted by the column, and each price is compared with its two neighbours'. That finds any smooth rule,
    even a banded tax. Medians keep a few odd rows from hiding it.
    """
    # Ties are shuffled, since files are often sorted by price. Complex numbers let `np.unique` work quickly on pairs.
    pairs = np.random.default_rng(0).permutation(np.unique(column + 1j * price))
    ordered = pairs.imag[np.argsort(pairs.real, kind="stable")]
    ordered = np.log(ordered) if ordered.min() > 0 else ordered
    return _spread(np.diff(ordered, 2)) / math.sqrt(6) / spread if (spread := _spread(ordered)) else 1


def _is_share(column: Floats, price: Floats) -> bool:
    """Whether the column is a fixed percentage of the price in most rows, as a commission is."""
    positive = (column > 0) & (price > 0)
    ratios, logs = np.log(column[positive] / price[positive]), np.log(price[positive])
    return bool(positive.mean() > 0.5) and _spread(ratios) < LEFT_UNEXPLAINED * _spread(logs)


def _is_total(column: Floats, price: Floats) -> bool:
    """Whether the column looks like the price plus extras: hardly ever below it, and not far above it.

    The extras add noise, so such a column is held to a looser threshold.
    """
    return bool(np.mean((column >= price) & (price > 0)) > 0.98 and np.median(column) < 1.6 * np.median(price))


def _spread(values: Floats) -> float:
    """Returns the median absolute deviation."""
    return float(np.median(np.abs(values - np.median(values))))
