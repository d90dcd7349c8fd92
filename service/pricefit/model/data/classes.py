"""Finds the classes of a classifier's target."""

import numpy as np

from pricefit.errors import InvalidError, quoted
from pricefit.schemas import remedies
from pricefit.tables.parse.cells import number_text
from pricefit.tables.table import Table

FEW_CLASSES, MAX_CLASSES = 10, 100


def classes_of(table: Table, target: str) -> list[str]:
    """Returns the target's labels in ascending order. Refuses a column with one value, or with too many."""
    if table.reading(target).type == "category":
        labels = sorted(table.levels(target), key=str.casefold)
    else:
        labels = [number_text(value) for value in _distinct_numbers(table, target)]
    rows = table.rows - table.column(target).missing
    if len(labels) < 2:
        raise InvalidError(
            f"Column {quoted(target)} holds only one class, so there is nothing to tell apart.",
            "too_few_classes",
            column=target,
        )
    if len(labels) > min(MAX_CLASSES, max(FEW_CLASSES, rows // 3)):
        finding = (
            f"Column {quoted(target)} has too many different values to be classes: at least {len(labels):,} "
            f"in {rows:,} rows."
        )
        if table.reading(target).type == "category":
            advice = remedies.retype(finding, "If they are amounts", target, "number")
        else:
            advice = remedies.train(finding, "If they are amounts", kind="auto")
        raise advice.invalid("too_many_classes", column=target)
    return labels


def _distinct_numbers(table: Table, name: str) -> list[float]:
    distinct = np.empty(0)
    for chunk in table.chunks([name], []):
        distinct = np.union1d(distinct, chunk.numbers[~np.isnan(chunk.numbers)])
        if len(distinct) > MAX_CLASSES:
            break
    return [float(value) for value in distinct]
