"""Where a date falls in the week and in the year."""

from dataclasses import dataclass
from typing import Any

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.features.block import InputBlock
from pricefit.model.fields import Floats, Integers, Rows

WEEK, YEAR = 7, 365.2425


@dataclass(frozen=True)
class Calendar(InputBlock):
    fields: Integers
    """The numeric field that each number comes from."""
    periods: Floats
    """The length of each number's cycle, in days."""

    def encode(self, rows: Rows, xp: Any = NUMPY_OPS) -> Any:
        return xp.take(rows.numbers, self.fields, axis=1) // 1 % self.periods
