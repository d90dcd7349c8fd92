"""One-hot encoding: a 0/1 column for each level of a category, and for each number that has missing values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.features.block import NO_COLUMN, SparseBlock
from pricefit.model.fields import UNSEEN, Flags, Floats, Integers, Rows
from pricefit.model.forward import Layer


@dataclass(frozen=True)
class OneHot(SparseBlock):
    gapped: Integers
    """The numeric fields that have a column to mark a missing value. Those columns come first."""
    column_of: Integers
    """Each categorical field's column for the codes UNSEEN, MISSING, 0, 1, …, one field after another."""
    starts: Integers
    """(categorical fields,): where each field's part of `column_of` starts."""
    fields: Integers
    """(width,): each column's field, counting the numeric fields first."""
    shares: Floats
    """(width,): the share of training rows that set each column. `centred` averages a field's levels by these."""

    @property
    def width(self) -> int:
        return len(self.fields)

    @property
    def entries(self) -> int:
        return len(self.starts) + len(self.gapped)

    @property
    def is_level(self) -> Flags:
        return np.arange(self.width) >= len(self.gapped)

    @property
    def is_reference(self) -> Flags:
        """Flags each category's last column, which its other columns and an intercept make redundant."""
        is_last: Flags = np.diff(self.fields, append=-1) != 0
        return self.is_level & is_last

    def encode(self, rows: Rows, xp: Any = NUMPY_OPS) -> Any:
        levels = xp.take(self.column_of, rows.codes + self._first_levels)
        if not len(self.gapped):
            return levels
        is_gap = xp.isnan(xp.take(rows.numbers, self.gapped, axis=1))
        return xp.concatenate([levels, xp.where(is_gap, np.arange(len(self.gapped)), NO_COLUMN)], axis=1)

    def centred(self, layer: Layer, columns: slice) -> Layer:
        """Returns the layer with each category's mean weight moved into the bias.

        A known level's output is unchanged. An unknown level, which sets no column, then gets the average effect.
        """
        averages = np.zeros((self.fields.max(initial=0) + 1, len(layer.bias)))
        np.add.at(averages, self.fields, (self.shares * self.is_level)[:, None] * layer.weights[columns])
        weights = layer.weights.copy()
        weights[columns] -= averages[self.fields]
        return Layer(weights, layer.bias + averages.sum(axis=0))

    @cached_property
    def _first_levels(self) -> Integers:
        return self.starts - UNSEEN
