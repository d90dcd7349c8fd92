"""A column's text → numbers, days or level codes. `ColumnParser.read` is called once for each distinct text."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pricefit.tables.convert.draft import ColumnBatch
from pricefit.tables.parse.cells import ColumnParser, level_key, text_pattern
from pricefit.tables.parse.dates import TIMESTAMP
from pricefit.tables.parse.numerals import DIGITS
from pricefit.tables.stored.files import Floats
from pricefit.tables.tolerance import MANY_TIMES, Occurrences, is_placeholder

FastPath = Callable[[pl.Series], pl.Series]
"""Gives what `ColumnParser.read` would for the cells of one shape, and null for the others."""

_AFFIXES = re.compile(r"([^\d.,]*)\d(?:[\d.,' ]*\d)??((?: ?[^\d.,' ].*)?)")
_FACTORS = {float(f"{sign}1000e{power}"): f"{sign}{{}}e{power}" for sign in ("", "-") for power in range(-2, 10)}
"""Formats that apply a sign and a power of ten to digits, keyed by what they turn 1000 into.

If the parser reads "($1000K)" as -1e6, then other cells with that prefix and suffix take the format "-{}e3".
"""
_MOST_BAD_PATTERNS = 20


def _factorize(cells: pl.Series) -> tuple[list[str], NDArray[np.intp]]:
    """The texts in order of first appearance, and each cell's index among them; for a null, one past the last."""
    texts = cells.drop_nulls().unique(maintain_order=True)
    indexes = cells.cast(pl.Enum(texts)).to_physical().cast(pl.Int64).fill_null(len(texts))
    return texts.to_list(), indexes.to_numpy()


class ValueConverter:
    """Converts a column of numbers or dates, and remembers what it could not read."""

    def __init__(self, parser: ColumnParser) -> None:
        self._parser = parser
        self._read = lru_cache(2**16)(parser.read)
        self._patterns: Counter[str] = Counter()
        self.bad_cells = Occurrences()

    @property
    def bad_patterns(self) -> tuple[str, ...]:
        return tuple(pattern for pattern, _ in self._patterns.most_common(_MOST_BAD_PATTERNS))

    @property
    def has_recurring_word(self) -> bool:
        """Whether a word that could not be read is repeated, and so may be a value and not a mistake."""
        repeated = (pattern for pattern, count in self._patterns.items() if count >= MANY_TIMES)
        return any("#" not in pattern and not is_placeholder(pattern) for pattern in repeated)  # "#" stands for digits

    def convert(self, batch: ColumnBatch) -> Floats:
        values = np.full(len(batch.cells), np.nan)
        left = np.flatnonzero(batch.cells.is_not_null().to_numpy())
        for fast_path in self._fast_paths:
            if len(left):
                values[left] = fast_path(_gather(batch.cells, left)).to_numpy()
                left = left[~np.isfinite(values[left])]
        if len(left):
            values[left], is_bad = self._one_by_one(_gather(batch.cells, left))
            if len(bad_cells := left[is_bad]):
                self._remember(batch.rows().gather(bad_cells), batch.cells.gather(bad_cells))
        return values

    @property
    def _fast_paths(self) -> list[FastPath]:
        if self._parser.type == "date":
            return [self._timestamps]
        decorated: list[FastPath] = [self._decorated] * 2  # negative amounts are often written another way
        return decorated if self._parser.unit == "%" else [self._plain, *decorated]

    def _timestamps(self, cells: pl.Series) -> pl.Series:
        """Reads cells that have a time of day by their dates alone, of which far fewer are distinct."""
        return pl.Series(self._one_by_one(cells.str.extract(TIMESTAMP))[0])

    def _plain(self, cells: pl.Series) -> pl.Series:
        """Reads cells that are bare numbers."""
        if self._parser.decimal == ",":  # a point may separate thousands, so it must fail to parse
            cells = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        return cells.cast(pl.Float64, strict=False)

    def _decorated(self, cells: pl.Series) -> pl.Series:
        """Reads cells that have the same sign, currency or unit as the first one, and any thousands marks."""
        if not (shape := self._shape(cells)):
            return pl.Series(dtype=pl.Float64).clear(len(cells))
        prefix, suffix, factor = shape
        decimal, group = (".", ",") if self._parser.decimal == "." else (",", ".")
        digits = pl.first().str.strip_prefix(prefix).str.strip_suffix(suffix)
        number = pl.format(factor, digits.str.replace_many([group, " ", "'", decimal], ["", "", "", "."]))
        valid = pl.first().str.contains(
            f"^{pl.escape_regex(prefix)}-?{DIGITS[self._parser.decimal]}{pl.escape_regex(suffix)}$"
        )
        return cells.to_frame().select(pl.when(valid).then(number).cast(pl.Float64, strict=False)).to_series()

    def _shape(self, cells: pl.Series) -> tuple[str, str, str] | None:
        """The prefix and suffix round the digits of the first readable cell, and their format in _FACTORS."""
        for text in cells.head(100):
            if parts := _AFFIXES.fullmatch(text):
                with suppress(ValueError):
                    if isinstance(value := self._read(f"{parts[1]}1000{parts[2]}"), float) and value in _FACTORS:
                        return parts[1], parts[2], _FACTORS[value]
        return None

    def _one_by_one(self, cells: pl.Series) -> tuple[Floats, NDArray[np.bool_]]:
        """Each cell's value, and whether it is a bad cell."""
        texts, indexes = _factorize(cells)
        values, is_bad = np.full(len(texts) + 1, np.nan), np.zeros(len(texts) + 1, bool)
        for place, text in enumerate(texts):
            try:
                values[place] = self._read(text)  # None becomes NaN
            except ValueError:
                is_bad[place] = True
        return values[indexes], is_bad[indexes]

    def _remember(self, rows: pl.Series, bad_cells: pl.Series) -> None:
        for row, text in zip(rows, bad_cells, strict=True):
            self.bad_cells.add(row, text)
            if len(self._patterns) < 10_000:
                self._patterns[text_pattern(text)] += 1


def _gather(cells: pl.Series, indexes: NDArray[np.intp]) -> pl.Series:
    """The cells at these ascending positions, with no copy if that is all of them."""
    return cells if len(indexes) == len(cells) else cells.gather(indexes)


class LevelConverter:
    """Converts a column of labels to codes, which count up in order of first appearance."""

    def __init__(self, parser: ColumnParser) -> None:
        self._parser = parser
        self._codes: dict[str, int] = {}  # by level key
        self._spellings: dict[str, int] = {}  # by label, its place in the next two
        self._spelling_codes: list[int] = []
        self._spelling_counts = np.zeros(0, np.intp)

    def convert(self, batch: ColumnBatch) -> Floats:
        texts, indexes = _factorize(batch.cells)
        found = zip(texts, map(self._spellings.get, texts), strict=True)
        spellings = np.array([*(self._spelling(text) if at is None else at for text, at in found), -1])
        codes = np.array([np.nan if at < 0 else self._spelling_codes[at] for at in spellings.tolist()])
        spelt = spellings[indexes]
        counts = np.bincount(spelt[spelt >= 0], minlength=len(self._spellings))
        counts[: len(self._spelling_counts)] += self._spelling_counts
        self._spelling_counts = counts
        return codes[indexes]

    def labels(self) -> list[str]:
        """Each level in its commonest spelling, but a postcode with its leading zero if any cell has kept it."""
        labels, most = [""] * len(self._codes), [(False, 0)] * len(self._codes)
        for label, code, count in zip(
            self._spellings, self._spelling_codes, self._spelling_counts.tolist(), strict=True
        ):
            if (rank := (self._parser.postcode and label.startswith("0"), count)) > most[code]:
                labels[code], most[code] = label, rank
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
        label = self._parser.read(text)
        if not isinstance(label, str):
            return -1
        if label not in self._spellings:
            self._spellings[label] = len(self._spellings)
            self._spelling_codes.append(self._codes.setdefault(level_key(label), len(self._codes)))
        return self._spellings[label]
