"""Finds a column that gives the price away, such as a fee, a tax or a total."""

import numpy as np

from pricefit.errors import quoted
from pricefit.model.fields import Fields, Floats
from pricefit.model.sales import Batch
from pricefit.schemas.common import Note

FEWEST_ROWS, MOST_ROWS = 30, 2_000
LEFT_UNEXPLAINED = 0.08
"""Of the price's spread. The best honest columns, such as a diamond's weight, leave about 0.2."""


def leaks(fields: Fields, sample: Batch) -> list[Note]:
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
    return _unexplained(column, price) < LEFT_UNEXPLAINED or _is_total(column, price)


def _unexplained(column: Floats, price: Floats) -> float:
    """How far the price strays from a straight line in the column, in logs if it can be, as a share of its spread.

    Medians keep a few odd rows from hiding a leak.
    """
    if np.mean((column > 0) & (price > 0)) > 0.9:
        column, price = np.log([column, price], where=(column > 0) & (price > 0), out=np.zeros((2, len(price))))
    order, half = np.argsort(column, kind="stable"), len(column) // 2
    low, high = order[:half], order[-half:]
    run = column[high] - column[low]
    if np.count_nonzero(run) < half / 2:
        return 1
    slope = np.median((price[high] - price[low])[run != 0] / run[run != 0])
    return _spread(price - slope * column) / _spread(price) if _spread(price) else 1


def _is_total(column: Floats, price: Floats) -> bool:
    """The price plus extras: hardly ever below it, not far above it, and moving with it."""
    is_above = np.mean((column >= price) & (price > 0)) > 0.98 and np.median(column) < 1.6 * np.median(price)
    return bool(is_above) and _unexplained(column, price) < 3 * LEFT_UNEXPLAINED


def _spread(values: Floats) -> float:
    return float(np.median(np.abs(values - np.median(values))))
