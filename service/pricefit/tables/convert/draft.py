"""A table after one pass over its file: plain numbers are in place, and other cells wait as text."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from pricefit.tables.convert.spill import Spill
from pricefit.tables.formats.grid import PlainTypes, series_to_text
from pricefit.tables.infer.name_hints import CellCounts
from pricefit.tables.layout.body import ROW
from pricefit.tables.parse.cells import tidy
from pricefit.tables.stored.files import CellFile, Floats

_PLAIN = re.compile(r"[-+]?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?").fullmatch
_SHOWS_A_POINT = re.compile(r"(?![-+]?[1-9][0-9]{0,2}\.[0-9]{3}$).*[.eE]").match
_EXACT = 2.0**53


def plain_type(cells: Sequence[str]) -> pl.DataType | None:
    """The type that Polars can parse a column as, judging by its first cells, with no doubt of their meaning.

    Whole numbers stay Int64, so that a later "1.234" comes back as text and is not taken for a fraction.
    """
    cells = [cell for cell in cells if cell]
    if not cells or not all(map(_PLAIN, cells)):
        return None
    if any(map(_SHOWS_A_POINT, cells)):
        return pl.Float64()
    return None if any("." in cell for cell in cells) else pl.Int64()


@dataclass(frozen=True)
class ColumnBatch:
    """One column of one group of rows."""

    group: int
    cells: pl.Series
    rows: Callable[[], pl.Series]
    """Gives each cell's row in the file."""


class Draft:
    """Once it is filled, threads may share it if each has its own columns."""

    def __init__(self, cells: CellFile, spill: Spill, plain: PlainTypes) -> None:
        self.cells, self._plain = cells, plain
        self._waiting = spill  # by group and slot, the cells that are still text; by group and ROW, their rows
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
            values[:] = np.nan if cells.dtype == pl.String else cells.to_numpy()
        totals = _totals(group)
        # Infinities are bad cells, and very long numbers may be codes: both need their text.
        large = np.fmax(-totals[2], totals[3]) >= _EXACT
        for slot, cells in enumerate(columns):
            if large[slot] or cells.dtype == pl.String:
                self._waiting[len(self._totals), slot] = series_to_text(cells)
        self._waiting[len(self._totals), ROW] = frame[ROW]
        self._filled.update({slot: len(cells) - cells.null_count() for slot, cells in enumerate(columns)})
        self._totals.append(totals)
        self.cells.append(group)

    def has_cells(self, slot: int) -> bool:
        return self._filled[slot] > 0

    def is_plain(self, slot: int) -> bool:
        return not any((group, slot) in self._waiting for group in range(len(self._totals)))

    def batches(self, slot: int, plain_too: bool) -> Iterator[ColumnBatch]:
        """The column's text and, if asked, its plain numbers as text."""
        for group in range(len(self._totals)):
            if (group, slot) in self._waiting:
                cells = self._waiting[group, slot]
            elif plain_too:
                values = self.cells.read([slot], *self.cells.starts[group : group + 2])[0]
                cells = series_to_text(pl.Series(values, nan_to_null=True))
            else:
                continue
            yield ColumnBatch(group, cells, partial(self._waiting.__getitem__, (group, ROW)))

    def sample(self, slot: int, size: int) -> CellCounts:
        """About `size` cells from all over the column, since files are often sorted."""
        share, sample = size / max(size, self._filled[slot]), Counter[str]()
        for batch in self.batches(slot, plain_too=True):
            cells = batch.cells.drop_nulls()
            if share < 1:
                cells = cells.sample(math.ceil(share * len(cells)), seed=batch.group)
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
        """One odd cell turns its whole batch into text, most of which is still plain."""
        if cells.dtype == pl.String and slot in self._plain:
            with suppress(pl.exceptions.InvalidOperationError):
                return cells.cast(self._plain[slot])
        return cells


def _totals(group: Floats) -> Floats:
    """Count, sum, least and greatest, with shape (4, slots), of a group with shape (slots, rows)."""
    with np.errstate(over="ignore", invalid="ignore"):
        counts, sums = np.full(len(group), float(group.shape[1])), group.sum(axis=1)
        for slot in np.flatnonzero(np.isnan(sums)):
            present = group[slot][~np.isnan(group[slot])]
            counts[slot], sums[slot] = len(present), present.sum()
    return np.array([counts, sums, np.fmin.reduce(group, axis=1), np.fmax.reduce(group, axis=1)])
