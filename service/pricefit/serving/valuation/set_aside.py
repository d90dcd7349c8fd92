"""The rows of its table that a job did not train on, and why."""

import numpy as np

from pricefit.model.data.where import FilteredTable
from pricefit.model.fields import Integers
from pricefit.schemas.common import Page
from pricefit.schemas.jobs import RowSetAside
from pricefit.tables.table import Table


def set_aside(table: Table, target: str, outliers: Integers, page: Page) -> list[RowSetAside]:
    """Returns one page of those rows, in the table's order. `outliers` index the rows that have a target."""
    is_left_out = np.isnan(table.values(target))
    reasons = np.where(is_left_out, "missing_target", "")
    if isinstance(table, FilteredTable):
        reasons[~table.passed()] = "where"
    reasons[np.flatnonzero(~is_left_out)[outliers]] = "outlier"
    rows = np.flatnonzero(reasons != "")[page.offset :][: page.limit].tolist()
    return [RowSetAside(row=row, reason=str(reasons[row]), values=table.page(row, 1)[0]) for row in rows]
