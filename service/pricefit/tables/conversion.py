"""A column's text → numbers, days or level codes. `Reading.read` is called once for each distinct text."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import polars as pl

from pricefit.tables.cells import Reading, level_key, stray_kind
from pricefit.tables.draft import Piece
from pricefit.tables.numerals import DIGITS
from pricefit.tables.storage import Floats
from pricefit.tables.strays import Misfits

_AFFIXES = re.compile(r"([^\d.,]*)\d(?:[\d.,' ]*\d)??((?: ?[^\d.,' ].*)?)")
_MOST_STRAY_KINDS = 20


def _spread(cells: pl.Series, distinct: pl.Series, values: Sequence[object]) -> Floats:
    """Each cell's value, given the value of each distinct text."""
    return cells.replace_strict(distinct, values, default=None, return_dtype=pl.Float64).to_numpy()


class Values:
    """Converts a column of numbers or dates, and remembers what it could not read."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._read = lru_cache(2**16)(reading.read)
        self._kinds: Counter[str] = Counter()
        self.strays = Misfits()

    @property
    def stray_kinds(self) -> tuple[str, ...]:
        return tuple(kind for kind, _ in self._kinds.most_common(_MOST_STRAY_KINDS))

    def convert(self, piece: Piece) -> Floats:
        values = np.full(len(piece.cells), np.nan)
        left = np.flatnonzero(piece.cells.is_not_null().to_numpy())
        has_shortcuts = self._reading.type == "number" and self._reading.unit != "%"
        for step in (self._plain, self._decorated) if has_shortcuts else ():
            if len(left):
                values[left] = step(piece.cells.gather(left)).to_numpy()
                left = left[~np.isfinite(values[left])]
        if len(left):
            values[left] = self._one_by_one(piece.cells.gather(left), piece.rows.gather(left))
        return values

    def _plain(self, cells: pl.Series) -> pl.Series:
        """A shortcut for cells that `Reading.read` would take at face value; null for the others."""
        if self._reading.decimal == ",":  # a point may separate thousands, so it must fail to parse
            cells = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        return cells.cast(pl.Float64, strict=False)

    def _decorated(self, cells: pl.Series) -> pl.Series:
        """A shortcut for cells that only add thousands marks and a sign or unit that changes nothing."""
        prefix, suffix = self._affixes(cells)
        decimal, group = (".", ",") if self._reading.decimal == "." else (",", ".")
        digits = pl.first().str.strip_prefix(prefix).str.strip_suffix(suffix)
        number = digits.str.replace_many([group, " ", "'", decimal], ["", "", "", "."])
        valid = digits.str.contains(f"^-?{DIGITS[self._reading.decimal]}$")
        return cells.to_frame().select(pl.when(valid).then(number).cast(pl.Float64, strict=False)).to_series()

    def _affixes(self, cells: pl.Series) -> tuple[str, str]:
        for text in cells.head(10):
            if parts := _AFFIXES.fullmatch(text):
                with suppress(ValueError):
                    if self._read(f"{parts[1]}1000{parts[2]}") == 1000:
                        return parts[1], parts[2]
        return "", ""

    def _one_by_one(self, cells: pl.Series, rows: pl.Series) -> Floats:
        distinct, values, strays = cells.unique(maintain_order=True), [], []
        for text in distinct.to_list():
            try:
                values.append(self._read(text))
            except ValueError:
                values.append(None)
                strays.append(text)
        if strays:
            is_stray = cells.is_in(strays)
            for row, text in zip(rows.filter(is_stray), cells.filter(is_stray), strict=True):
                self.strays.add(row, text)
                if len(self._kinds) < 10_000:
                    self._kinds[stray_kind(text)] += 1
        return _spread(cells, distinct, values)


class Levels:
    """Converts a column of labels to codes, which count up in order of first appearance."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._codes: dict[str, int] = {}  # by level key
        self._spellings: dict[str, int] = {}  # each label's code
        self._counts: Counter[str] = Counter()  # by label

    def convert(self, piece: Piece) -> Floats:
        present = piece.cells.drop_nulls()
        distinct = present.unique(maintain_order=True)
        codes = list(map(self._code, distinct.to_list(), present.unique_counts().to_list()))
        return _spread(piece.cells, distinct, codes)

    def labels(self) -> list[str]:
        """Each level in its commonest spelling."""
        labels = [""] * len(self._codes)
        for label, code in self._spellings.items():
            if self._counts[label] > self._counts.get(labels[code], 0):
                labels[code] = label
        return labels

    def merged(self) -> list[tuple[str, str]]:
        """The rarer spellings, each with the one that stands for it."""
        if len(self._spellings) == len(self._codes):
            return []
        labels = self.labels()
        return [(label, labels[code]) for label, code in self._spellings.items() if label != labels[code]]

    def _code(self, text: str, count: int) -> int | None:
        label = text if text in self._spellings else self._reading.read(text)
        if not isinstance(label, str):
            return None
        if label not in self._spellings:
            self._spellings[label] = self._codes.setdefault(level_key(label), len(self._codes))
        self._counts[label] = self._counts.get(label, 0) + count
        return self._spellings[label]
