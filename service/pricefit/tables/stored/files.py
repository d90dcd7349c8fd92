"""A stored table: a folder of plain files.

    table.json      the TableManifest
    cells.f64       little-endian float64 in groups of rows; within a group, one column after another
    levels-N.json   the labels that the codes in slot N stand for; those of an id may repeat
    digests.json    the XXH3 hash of each of the others

A cell is a number, a count of days or a level's code, and NaN if missing. Nothing is compressed, so that
training reads at the speed of a copy.
"""

import os
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from xxhash import xxh3_64

from pricefit.schemas.common import Note
from pricefit.schemas.datasets import Column
from pricefit.tables.parse.cells import ColumnParser

Floats = NDArray[np.float64]

MANIFEST = "table.json"
CELLS = "cells.f64"
CELL = np.dtype("<f8")
DIGEST = xxh3_64
"""Every job checks its table. SHA-256 would take longer than fitting a line to it."""


class StoredColumn(BaseModel, frozen=True, serialize_by_alias=True, validate_by_name=True):
    slot: int
    summary: Column
    parser: ColumnParser = Field(alias="reading")
    unsure: bool = False
    """Whether the decimal mark or the order of day and month was a guess that the cells could not confirm."""


class TableManifest(BaseModel, frozen=True):
    format: Literal[1, 2] = 2
    slots: int
    groups: list[int]
    """The number of rows in each group."""
    columns: list[StoredColumn]
    notes: list[Note]


def levels_path(folder: Path, slot: int) -> Path:
    return folder / f"levels-{slot}.json"


class CellFile:
    """An open `cells.f64`. One thread appends to it. Then any number may read it, or replace their own cells."""

    def __init__(self, file: BinaryIO, slots: int, groups: Sequence[int] = ()) -> None:
        self._file, self._slots = file, slots
        self.starts = [0, *accumulate(groups)]
        """Each group's first row, then the number of rows."""

    def append(self, group: Floats) -> None:
        """Adds a group of shape (slots, rows)."""
        self._write(group, self.starts[-1] * self._slots * CELL.itemsize)
        self.starts.append(self.starts[-1] + group.shape[1])

    def replace(self, group: int, slot: int, values: Floats) -> None:
        self._write(values, self._offset(group, slot, self.starts[group]))

    def read(self, slots: Sequence[int], start: int, stop: int) -> Floats:
        """Rows `start` to `stop` of these slots, with shape (slots, rows)."""
        cells = np.empty((len(slots), stop - start), CELL)
        self._file.flush()
        row = start
        while row < stop:
            group = bisect_right(self.starts, row) - 1
            end = min(stop, self.starts[group + 1])
            for slot, into in zip(slots, cells[:, row - start : end - start], strict=True):
                if os.preadv(self._file.fileno(), [into], self._offset(group, slot, row)) != into.nbytes:
                    raise EOFError(f"{self._file.name} is cut short.")
            row = end
        return cells

    def _write(self, values: Floats, offset: int) -> None:
        rest = np.ascontiguousarray(values, CELL).data.cast("B")
        while rest:  # as the disk fills, a write falls short before the next one fails
            written = os.pwrite(self._file.fileno(), rest, offset)
            rest, offset = rest[written:], offset + written

    def _offset(self, group: int, slot: int, row: int) -> int:
        first, end = self.starts[group : group + 2]
        return (first * self._slots + slot * (end - first) + row - first) * CELL.itemsize
