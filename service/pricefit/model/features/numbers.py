"""Numbers and dates as they are."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.features.block import DenseBlock
from pricefit.model.fields import Floats, Rows


@dataclass(frozen=True)
class Numbers(DenseBlock):
    fills: Floats
    """(numeric fields,): what takes the place of a missing number."""

    @property
    def width(self) -> int:
        return len(self.fills)

    def encode(self, rows: Rows, xp: Any = NUMPY_OPS) -> Any:
        return filled(rows.numbers, self.fills, xp)


def filled(numbers: Any, fills: Floats, xp: Any = NUMPY_OPS) -> Any:
    """Most tables have no gaps, and those are not copied."""
    gaps = xp.isnan(numbers)
    return numbers if xp is NUMPY_OPS and not np.count_nonzero(gaps) else xp.where(gaps, fills, numbers)
