"""A column for each common word of a text, so that a level that was never seen can be priced by its words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.features.block import NO_COLUMN, SparseBlock
from pricefit.model.features.text import unpacked, words_of
from pricefit.model.fields import UNSEEN, Integers, Rows


@dataclass(frozen=True)
class Words(SparseBlock):
    field: Integers
    """Scalar: the index of the categorical field."""
    vocabulary: Integers
    """The words, as `text.packed` stores them."""
    of_code: Integers
    """(2 + levels, entries): the columns of the codes UNSEEN, MISSING, 0, 1, …, padded with NO_COLUMN."""

    @property
    def width(self) -> int:
        return len(self._column_of)

    @property
    def entries(self) -> int:
        return int(self.of_code.shape[1])

    @cached_property
    def is_thorough(self) -> bool:
        """Whether nearly every known level contains a word of the vocabulary."""
        return bool(np.mean(self.of_code[-UNSEEN:, 0] != NO_COLUMN) > 0.98)

    def encode(self, rows: Rows, xp: Any = NUMPY_OPS) -> Any:
        columns = xp.take(self.of_code, rows.codes[:, int(self.field)] - UNSEEN, axis=0)
        for label, places in rows.unseen_in(int(self.field)).items():
            known = self.columns_of(label)
            columns[places, : len(known)] = known
        return columns

    def columns_of(self, label: str) -> list[int]:
        return sorted(self._column_of[word] for word in words_of(label) if word in self._column_of)[: self.entries]

    @cached_property
    def _column_of(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(unpacked(self.vocabulary))}
