"""Numbers and dates as they are."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pricefit.model.features.block import DenseBlock
from pricefit.model.fields import Floats, Rows


@dataclass(frozen=True)
class Numbers(DenseBlock):
    fills: Floats
    """(numeric fields,): what takes the place of a missing number."""

    @property
    def width(self) -> int:
        return len(self.fills)

    def encode(self, rows: Rows, xp: Any = np) -> Any:
        return filled(rows.numbers, self.fills, xp)


def filled(numbers: Any, fills: Floats, xp: Any = np) -> Any:
    """Most tables have no gaps, and those are not copied."""
    gaps = xp.isnan(numbers)
    return numbers if xp is np and not np.count_nonzero(gaps) else xp.where(gaps, fills, numbers)
