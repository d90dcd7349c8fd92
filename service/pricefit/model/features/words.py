"""A column for each common word of a text, so that a level never seen still says something."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pricefit.model.features.block import SparseBlock
from pricefit.model.fields import UNSEEN, Integers, Rows

_WORD = re.compile(r"[^\W_]+(?:\.\d+)?")


@dataclass(frozen=True)
class Words(SparseBlock):
    field: Integers
    """Scalar: which categorical field."""
    vocabulary: Integers
    """The words, a line each, as UTF-8 bytes."""
    of_code: Integers
    """(2 + levels, entries): the columns of the codes UNSEEN, MISSING, 0, 1, …, padded with NO_COLUMN."""

    @property
    def width(self) -> int:
        return len(self._column_of)

    @property
    def entries(self) -> int:
        return int(self.of_code.shape[1])

    def encode(self, rows: Rows, xp: Any = np) -> Any:
        columns = xp.take(self.of_code, rows.codes[:, int(self.field)] - UNSEEN, axis=0)
        for (row, field), label in rows.unseen_labels.items():
            if field == self.field:
                known = sorted(self._column_of[word] for word in words_of(label) if word in self._column_of)
                columns[row, : len(known)] = known[: self.entries]
        return columns

    @cached_property
    def _column_of(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(self.vocabulary.tobytes().decode().split("\n"))}


def words_of(label: str) -> set[str]:
    """With the first two as a pair, which is often a make and a model."""
    words = _WORD.findall(label.casefold())
    return {*words, " ".join(words[:2])} if len(words) > 2 else set(words)
