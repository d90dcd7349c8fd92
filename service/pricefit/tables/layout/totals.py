"""Totals that look like data, and are found by adding up the stored table's numbers."""

import math
import re
from collections.abc import Sequence

import numpy as np

from pricefit.tables.table import Table

SUM = r"(?:grand |sub[- ]?)?tota(?:l|ls|le|al|ux)|sum|summe|somme|suma|gesamt|gesamtsumme|итого|合计|合計"
IS_SUM = re.compile(rf"(?:{SUM}) ?:?", re.I).fullmatch
HAS_SUM = re.compile(rf"\b(?:{SUM})\b", re.I).search
FEWEST_TERMS = 4
"""Fewer numbers than this may add up by chance."""


def are_subtotals(table: Table, rows: Sequence[int]) -> bool:
    """Whether, in some column, at least half of these rows hold the sum of the rows since the one before.

    `rows` are ascending indexes of rows with a label such as "North Total", which may also be a product's name.
    """
    stops = np.array(rows, int)
    starts = np.append(0, stops[:-1] + 1)
    for name in (column.name for column in table.columns if column.type == "number"):
        values = np.nan_to_num(table.values(name))
        sums, counts = (np.append(0, np.cumsum(each)) for each in (values, values != 0))
        terms = counts[stops] - counts[starts]
        is_sum = np.isclose(values[stops], sums[stops] - sums[starts], rtol=1e-6, atol=0) & (terms > 0)
        if 2 * is_sum.sum() >= len(rows) and terms[is_sum & (terms > 1)].sum() >= FEWEST_TERMS:
            return True
    return False


def ends_in_sums(table: Table, needs_label: bool) -> bool:
    """Whether the last row's numbers are the sums of the others. That finds a total in any language."""
    (row,) = table.page(table.rows - 1, 1)
    is_labelled = any(isinstance(cell, str) and IS_SUM(cell) for cell in row.values())
    if needs_label and not is_labelled:
        return False
    sums = others = 0
    for column in table.columns:
        if (cell := row[column.name]) is None:
            continue
        if isinstance(cell, float) and cell and column.mean and (is_labelled or table.rows - column.missing > 3):
            is_sum = math.isclose(2 * cell, column.mean * (table.rows - column.missing), rel_tol=1e-6)
            sums, others = sums + is_sum, others + (not is_sum)
        else:
            others += 1
    if needs_label:
        return sums > 0
    # In a very short table, a full row can be the sum of the others by chance.
    is_convincing = sums + others < len(row) or (sums > 1 and table.rows > 5)
    return sums > 0 and others <= min(1, sums - 1) and is_convincing
