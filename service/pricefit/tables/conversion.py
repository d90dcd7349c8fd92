"""A column's text → numbers, days or level codes. `Reading.read` is called once for each distinct text."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pricefit.tables.cells import Reading, level_key, stray_kind
from pricefit.tables.dates import TIMESTAMP
from pricefit.tables.draft import Piece
from pricefit.tables.numerals import DIGITS, POWERS_OF_TEN
from pricefit.tables.storage import Floats
from pricefit.tables.strays import Misfits

Shortcut = Callable[[pl.Series], pl.Series]
"""Gives what `Reading.read` would for the cells of one shape, and null for the others."""

_AFFIXES = re.compile(r"([^\d.,]*)\d(?:[\d.,' ]*\d)??((?: ?[^\d.,' ].*)?)")
_FACTORS = {
    float(f"{sign}1000e{power}"): f"{sign}{{}}e{power}"
    for sign in ("", "-")
    for power in (-2, 0, *POWERS_OF_TEN.values())
}
"""By what a prefix and a suffix make of 1000, a format that does the same to any digits."""
_MOST_STRAY_KINDS = 20


def _distinct(cells: pl.Series) -> tuple[list[str], NDArray[np.intp]]:
    """The texts in order of first appearance, and each cell's place among them; for a null, one past the last."""
    texts = cells.drop_nulls().unique(maintain_order=True)
    places = cells.cast(pl.Enum(texts)).to_physical().cast(pl.Int64).fill_null(len(texts))
    return texts.to_list(), places.to_numpy()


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
        for shortcut in self._shortcuts:
            if len(left):
                values[left] = shortcut(_taken(piece.cells, left)).to_numpy()
                left = left[~np.isfinite(values[left])]
        if len(left):
            values[left], is_stray = self._one_by_one(_taken(piece.cells, left))
            if len(strays := left[is_stray]):
                self._remember(piece.rows().gather(strays), piece.cells.gather(strays))
        return values

    @property
    def _shortcuts(self) -> list[Shortcut]:
        if self._reading.type == "date":
            return [self._timestamps]
        decorated: list[Shortcut] = [self._decorated] * 2  # negative amounts are often written another way
        return decorated if self._reading.unit == "%" else [self._plain, *decorated]

    def _timestamps(self, cells: pl.Series) -> pl.Series:
        """Cells with a time of day, which are all distinct though their dates are few."""
        return pl.Series(self._one_by_one(cells.str.extract(TIMESTAMP))[0])

    def _plain(self, cells: pl.Series) -> pl.Series:
        """Cells that are taken at face value."""
        if self._reading.decimal == ",":  # a point may separate thousands, so it must fail to parse
            cells = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        return cells.cast(pl.Float64, strict=False)

    def _decorated(self, cells: pl.Series) -> pl.Series:
        """Cells with thousands marks, and with the same sign, currency or unit round them as the first."""
        if not (shape := self._shape(cells)):
            return pl.Series(dtype=pl.Float64).clear(len(cells))
        prefix, suffix, factor = shape
        decimal, group = (".", ",") if self._reading.decimal == "." else (",", ".")
        digits = pl.first().str.strip_prefix(prefix).str.strip_suffix(suffix)
        number = pl.format(factor, digits.str.replace_many([group, " ", "'", decimal], ["", "", "", "."]))
        valid = pl.first().str.contains(
            f"^{pl.escape_regex(prefix)}-?{DIGITS[self._reading.decimal]}{pl.escape_regex(suffix)}$"
        )
        return cells.to_frame().select(pl.when(valid).then(number).cast(pl.Float64, strict=False)).to_series()

    def _shape(self, cells: pl.Series) -> tuple[str, str, str] | None:
        """A prefix, a suffix and their format in _FACTORS."""
        for text in cells.head(100):
            if parts := _AFFIXES.fullmatch(text):
                with suppress(ValueError):
                    if isinstance(value := self._read(f"{parts[1]}1000{parts[2]}"), float) and value in _FACTORS:
                        return parts[1], parts[2], _FACTORS[value]
        return None

    def _one_by_one(self, cells: pl.Series) -> tuple[Floats, NDArray[np.bool_]]:
        """Each cell's value, and whether it is a stray."""
        texts, places = _distinct(cells)
        values, is_stray = np.full(len(texts) + 1, np.nan), np.zeros(len(texts) + 1, bool)
        for place, text in enumerate(texts):
            try:
                values[place] = self._read(text)  # None becomes NaN
            except ValueError:
                is_stray[place] = True
        return values[places], is_stray[places]

    def _remember(self, rows: pl.Series, strays: pl.Series) -> None:
        for row, text in zip(rows, strays, strict=True):
            self.strays.add(row, text)
            if len(self._kinds) < 10_000:
                self._kinds[stray_kind(text)] += 1


def _taken(cells: pl.Series, places: NDArray[np.intp]) -> pl.Series:
    """`places` ascend."""
    return cells if len(places) == len(cells) else cells.gather(places)


class Levels:
    """Converts a column of labels to codes, which count up in order of first appearance."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._codes: dict[str, int] = {}  # by level key
        self._spellings: dict[str, int] = {}  # by label, its place in the next two
        self._spelling_codes: list[int] = []
        self._spelling_counts = np.zeros(0, np.intp)

    def convert(self, piece: Piece) -> Floats:
        texts, places = _distinct(piece.cells)
        found = zip(texts, map(self._spellings.get, texts), strict=True)
        spellings = np.array([*(self._spelling(text) if at is None else at for text, at in found), -1])
        codes = np.array([np.nan if at < 0 else self._spelling_codes[at] for at in spellings.tolist()])
        spelt = spellings[places]
        counts = np.bincount(spelt[spelt >= 0], minlength=len(self._spellings))
        counts[: len(self._spelling_counts)] += self._spelling_counts
        self._spelling_counts = counts
        return codes[places]

    def labels(self) -> list[str]:
        """Each level in its commonest spelling."""
        labels, most = [""] * len(self._codes), [0] * len(self._codes)
        for label, code, count in zip(
            self._spellings, self._spelling_codes, self._spelling_counts.tolist(), strict=True
        ):
            if count > most[code]:
                labels[code], most[code] = label, count
        return labels

    def merged(self) -> list[tuple[str, str]]:
        """The rarer spellings, each with the one that stands for it."""
        if len(self._spellings) == len(self._codes):
            return []
        labels = self.labels()
        usual = zip(self._spellings, (labels[code] for code in self._spelling_codes), strict=True)
        return [(label, other) for label, other in usual if label != other]

    def _spelling(self, text: str) -> int:
        """The place of the text's label, which is added if it is new; -1 if the text means missing."""
        label = self._reading.read(text)
        if not isinstance(label, str):
            return -1
        if label not in self._spellings:
            self._spellings[label] = len(self._spellings)
            self._spelling_codes.append(self._codes.setdefault(level_key(label), len(self._codes)))
        return self._spellings[label]
