"""The first pass over a file: plain numbers are written to the table, and other cells are kept as text."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from pricefit.tables.convert.plain import LEADING_ZERO, to_cells, to_numbers
from pricefit.tables.convert.spill import Spill
from pricefit.tables.formats.grid import PlainTypes
from pricefit.tables.infer.name_hints import CellCounts
from pricefit.tables.layout.body import ROW
from pricefit.tables.parse.cells import tidy
from pricefit.tables.stored.files import CellFile, Floats

_EXACT = 2.0**53
"""Above this, float64 cannot hold every whole number."""


@dataclass(frozen=True)
class ColumnBatch:
    """One column of one group of rows."""

    group: int
    cells: pl.Series
    rows: Callable[[], pl.Series]
    """Gives each cell's row in the file."""


class Draft:
    """A table whose text has not been converted yet. It is stored in groups of rows.

    One thread appends the groups. After that, several may convert it, if each takes its own columns.
    """

    def __init__(self, cells: CellFile, spill: Spill, plain: PlainTypes) -> None:
        self.cells, self._plain = cells, plain
        self._spill = spill  # by group and slot, the cells that are still text; by group and ROW, their rows
        self._totals: list[Floats] = []  # for each group
        self._filled: Counter[int] = Counter()

    @property
    def rows(self) -> int:
        return self.cells.starts[-1]

    def append(self, frame: pl.DataFrame) -> None:
        """Takes a batch of `Body.frames` as the next group."""
        columns = [self._parsed(slot, cells) for slot, cells in enumerate(each for each in frame if each.name != ROW)]
        group = np.empty((len(columns), frame.height))
        for values, cells in zip(group, columns, strict=True):
            if cells.dtype == pl.String:
                values[:] = np.nan
            else:  # `to_numpy` would first copy the chunks into one
                np.concatenate([chunk.to_numpy() for chunk in cells.get_chunks()], out=values)
        totals = _totals(group)
        # Infinities are bad cells, and very long numbers may be codes: both need their text.
        large = np.fmax(-totals[2], totals[3]) >= _EXACT
        for slot, cells in enumerate(columns):
            if large[slot] or cells.dtype == pl.String:
                self._spill[len(self._totals), slot] = (
                    cells if cells.dtype == pl.String else to_cells(cells, self._plain.get(slot))
                )
        self._spill[len(self._totals), ROW] = frame[ROW]
        self._filled.update({slot: len(cells) - cells.null_count() for slot, cells in enumerate(columns)})
        self._totals.append(totals)
        self.cells.append(group)

    def has_cells(self, slot: int) -> bool:
        return self._filled[slot] > 0

    def is_plain(self, slot: int) -> bool:
        return not any((group, slot) in self._spill for group in range(len(self._totals)))

    def batches(self, slot: int, plain_too: bool) -> Iterator[ColumnBatch]:
        """The column's text and, if asked, its plain numbers as text."""
        for group in range(len(self._totals)):
            if (group, slot) in self._spill:
                cells = self._spill[group, slot]
            elif plain_too:
                values = self.cells.read([slot], *self.cells.starts[group : group + 2])[0]
                cells = to_cells(pl.Series(values, nan_to_null=True), self._plain.get(slot))
            else:
                continue
            yield ColumnBatch(group, cells, partial(self._spill.__getitem__, (group, ROW)))

    def sample(self, slot: int, size: int) -> CellCounts:
        """About `size` cells from all over the column, since files are often sorted."""
        share, sample = size / max(size, self._filled[slot]), Counter[str]()
        for batch in self.batches(slot, plain_too=True):
            cells = batch.cells.drop_nulls()
            if share < 1:
                zeros = cells.filter(cells.str.starts_with("0"))  # a few leading zeros show that all are codes
                cells = cells.sample(math.ceil(share * len(cells)), seed=batch.group)
                cells.append(zeros.filter(zeros.str.contains(LEADING_ZERO)).head(1))
            for text, count in Counter(cells.to_list()).items():
                sample[tidy(text)] += count
        return sample

    def replace(self, group: int, slot: int, values: Floats) -> None:
        self.cells.replace(group, slot, values)
        self._totals[group][:, slot] = _totals(values[np.newaxis])[:, 0]

    def totals(self, slot: int) -> tuple[int, float, float, float]:
        """The count, sum, least and greatest of the column's cells that are not missing."""
        counts, sums, lows, highs = np.array([totals[:, slot] for totals in self._totals]).T
        return int(counts.sum()), sum(sums.tolist()), np.fmin.reduce(lows), np.fmax.reduce(highs)

    def _parsed(self, slot: int, cells: pl.Series) -> pl.Series:
        """Tries again to parse a plain column that came as text. One odd cell makes all of a batch's columns text."""
        return to_numbers(cells, self._plain[slot]) if cells.dtype == pl.String and slot in self._plain else cells


def _totals(group: Floats) -> Floats:
    """Count, sum, least and greatest, with shape (4, slots), of a group with shape (slots, rows)."""
    with np.errstate(over="ignore", invalid="ignore"):
        totals = np.array(
            [np.full(len(group), group.shape[1]), group.sum(axis=1), group.min(axis=1), group.max(axis=1)]
        )
        for slot in np.flatnonzero(np.isnan(totals[1])):
            present = group[slot][~np.isnan(group[slot])]
            ends = (present.min(), present.max()) if len(present) else (np.nan, np.nan)
            totals[:, slot] = len(present), present.sum(), *ends
    return totals
