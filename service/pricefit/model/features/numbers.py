"""Numbers and dates as features, unchanged except that missing values are filled in."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.features.block import DenseBlock
from pricefit.model.fields import Floats, Rows


@dataclass(frozen=True)
class Numbers(DenseBlock):
    fills: Floats
    """(numeric fields,): the value that replaces a missing number."""

    @property
    def width(self) -> int:
        return len(self.fills)

    def encode(self, rows: Rows, xp: Any = NUMPY_OPS) -> Any:
        return filled(rows.numbers, self.fills, xp)


def filled(numbers: Any, fills: Floats, xp: Any = NUMPY_OPS) -> Any:
    """Replaces each NaN with its column's fill. A NumPy array with no NaN is returned without a copy."""
    gaps = xp.isnan(numbers)
    return numbers if xp is NUMPY_OPS and not np.count_nonzero(gaps) else xp.where(gaps, fills, numbers)
