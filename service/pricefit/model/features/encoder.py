"""Encodes rows as the feature matrix, by joining the columns of a model's blocks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.features.block import NO_COLUMN, Block, DenseBlock, DerivedBlock, InputBlock, SparseBlock
from pricefit.model.features.calendar import Calendar
from pricefit.model.features.effects import Effect
from pricefit.model.features.kernels import Kernel
from pricefit.model.features.matrix import FeatureMatrix
from pricefit.model.features.network import Networks
from pricefit.model.features.numbers import Numbers
from pricefit.model.features.one_hot import OneHot
from pricefit.model.features.splines import Splines
from pricefit.model.features.text_numbers import TextNumbers
from pricefit.model.features.words import Words
from pricefit.model.fields import Flags, Floats, Integers, Rows

BLOCKS: dict[str, Any] = {
    "calendar": Calendar,
    "text_numbers": TextNumbers,
    "numbers": Numbers,
    "splines": Splines,
    "effect": Effect,
    "kernel": Kernel,
    "networks": Networks,
    "one_hot": OneHot,
    "words": Words,
}
"""Every type of block by its name in a checkpoint, in the order of their columns: input, dense, derived, sparse."""

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class FeatureEncoder:
    blocks: tuple[Block, ...]
    """In the order of `BLOCKS`. There is at least one dense block and one sparse one, though either may be empty."""

    @classmethod
    def of(cls, *blocks: Block) -> FeatureEncoder:
        return cls(tuple(block for kind in BLOCKS.values() for block in blocks if type(block) is kind))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> FeatureEncoder:
        return cls.of(*(kind(**part) for name, kind in BLOCKS.items() for part in numbered(arrays, name)))

    def arrays(self) -> Arrays:
        """Returns every block's arrays by their names in a checkpoint, such as "words_0/vocabulary"."""
        return {
            f"{name}_{number}/{field.name}": getattr(block, field.name)
            for name, kind in BLOCKS.items()
            for number, block in enumerate(self.blocks_of(kind))
            for field in fields(block)
        }

    def blocks_of[SomeBlock](self, kind: type[SomeBlock]) -> list[SomeBlock]:
        return [block for block in self.blocks if isinstance(block, kind)]

    def columns_of(self, block: Block) -> slice:
        start = sum(each.width for each in self.blocks[: [*map(id, self.blocks)].index(id(block))])
        return slice(start, start + block.width)

    @cached_property
    def width(self) -> int:
        return sum(block.width for block in self.blocks)

    @cached_property
    def sparse_width(self) -> int:
        return sum(block.width for block in self._sparse)

    @cached_property
    def dense_width(self) -> int:
        return self.width - self.sparse_width

    @property
    def entries(self) -> int:
        """The most sparse columns that one row sets."""
        return len(self._offsets)

    @property
    def is_sparse(self) -> Flags:
        """(width,): whether each column is sparse."""
        return np.arange(self.width) >= self.dense_width

    @property
    def is_reference(self) -> Flags:
        """(width,): the columns that are redundant beside an intercept."""
        flags = [each.is_reference if isinstance(each, OneHot) else np.zeros(each.width, bool) for each in self.blocks]
        return np.concatenate(flags)

    def encode(self, rows: Rows, xp: Any = NUMPY_OPS) -> FeatureMatrix:
        rows = with_inputs(rows, self._inputs, xp)
        dense = _joined([block.encode(rows, xp) for block in self._dense], xp)
        if self.sparse_width:
            columns = _joined([block.encode(rows, xp) for block in self._sparse], xp)
            values = xp.astype(columns > NO_COLUMN, dense.dtype)
            base = FeatureMatrix(dense, xp.maximum(columns + self._offsets, 0), values)
        else:
            base = FeatureMatrix(dense, rows.codes[:, :0], dense[:, :0])
        if not self._derived:
            return base
        derived = [block.encode(base.times(block.input_weights, xp), xp) for block in self._derived]
        return base._replace(dense=_joined([dense, *derived], xp))

    def toarray(self, rows: Rows) -> Floats:
        """Returns the rows' features as a dense (n, width) array."""
        return self.encode(rows).toarray(self.width)

    @cached_property
    def _inputs(self) -> list[InputBlock]:
        return [block for block in self.blocks if isinstance(block, InputBlock)]

    @cached_property
    def _dense(self) -> list[DenseBlock]:
        return [block for block in self.blocks if isinstance(block, DenseBlock)]

    @cached_property
    def _derived(self) -> list[DerivedBlock]:
        return [block for block in self.blocks if isinstance(block, DerivedBlock)]

    @cached_property
    def _sparse(self) -> list[SparseBlock]:
        return [block for block in self.blocks if isinstance(block, SparseBlock)]

    @cached_property
    def _offsets(self) -> Integers:
        """(entries,): where each entry's block starts among the sparse columns."""
        starts = np.cumsum([0, *(block.width for block in self._sparse)])[:-1]
        return np.repeat(starts, [block.entries for block in self._sparse])


def with_inputs(rows: Rows, blocks: list[InputBlock], xp: Any = NUMPY_OPS) -> Rows:
    """Returns the rows with the input blocks' numbers appended to their own."""
    if not blocks:
        return rows
    numbers = xp.concatenate([rows.numbers, *(block.encode(rows, xp) for block in blocks)], axis=1)
    return Rows(numbers, rows.codes, rows.unseen_labels)


def numbered(arrays: Arrays, name: str) -> Iterator[dict[str, NDArray[Any]]]:
    """Yields the arrays under "name_0/", then those under "name_1/", and so on, with that prefix removed."""
    for number in range(len(arrays)):
        prefix = f"{name}_{number}/"
        if not (part := {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}):
            return
        yield part


def _joined(parts: list[Any], xp: Any) -> Any:
    return parts[0] if len(parts) == 1 else xp.concatenate(parts, axis=1)
