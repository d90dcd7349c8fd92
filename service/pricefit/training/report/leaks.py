"""Finds a column that gives the price away, such as a fee, a tax or a total."""

import math

import numpy as np

from pricefit.errors import quoted
from pricefit.model.fields import Fields, Floats
from pricefit.model.sales import Examples
from pricefit.schemas.common import Note

FEWEST_ROWS, MOST_ROWS = 30, 1_000
LEFT_UNEXPLAINED = 0.08
"""Of the price's spread. The best honest columns, such as a diamond's weight, leave about 0.2."""


def leaks(fields: Fields, sample: Examples) -> list[Note]:
    if fields.classes or len(fields.features) < 2:
        return []
    stride = len(sample.target) // MOST_ROWS + 1
    return [
        Note(
            code="possible_leak",
            message=f"Column {quoted(field.name)} alone nearly gives the price away. If it is only known after "
            "a sale, the metrics flatter the model: exclude it and train again.",
            column=field.name,
        )
        for field, column in zip(fields.numeric, sample.rows.numbers[::stride].T, strict=True)
        if _gives_away(column, sample.target[::stride])
    ]


def _gives_away(column: Floats, price: Floats) -> bool:
    known = ~np.isnan(column)
    column, price = column[known], price[known]
    if len(np.unique(price)) < FEWEST_ROWS:
        return False
    unexplained = _unexplained(column, price)
    return unexplained < LEFT_UNEXPLAINED * (3 if _is_total(column, price) else 1) or _is_share(column, price)


def _unexplained(column: Floats, price: Floats) -> float:
    """How far a price strays from those of its two neighbours in the column, as a share of the prices' spread.

    That finds any smooth rule, a banded tax too. Medians keep a few odd rows from hiding it.
    """
    # Ties are shuffled, since files are often sorted by price. As complex numbers, pairs are quick to make distinct.
    pairs = np.random.default_rng(0).permutation(np.unique(column + 1j * price))
    ordered = pairs.imag[np.argsort(pairs.real, kind="stable")]
    ordered = np.log(ordered) if ordered.min() > 0 else ordered
    return _spread(np.diff(ordered, 2)) / math.sqrt(6) / spread if (spread := _spread(ordered)) else 1


def _is_share(column: Floats, price: Floats) -> bool:
    """One percentage of the price in most rows, whatever it is in the rest."""
    positive = (column > 0) & (price > 0)
    ratios, logs = np.log(column[positive] / price[positive]), np.log(price[positive])
    return bool(positive.mean() > 0.5) and _spread(ratios) < LEFT_UNEXPLAINED * _spread(logs)


def _is_total(column: Floats, price: Floats) -> bool:
    """Like the price plus extras: hardly ever below it, nor far above it. Such a column follows it less closely."""
    return bool(np.mean((column >= price) & (price > 0)) > 0.98 and np.median(column) < 1.6 * np.median(price))


def _spread(values: Floats) -> float:
    return float(np.median(np.abs(values - np.median(values))))
