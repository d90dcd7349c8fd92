"""The rows below the header that are data: not blank rows, totals, remarks, or whatever follows the table."""

import operator
import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator
from enum import Enum
from statistics import median_high

import polars as pl
import polars.selectors as cs

from pricefit.schemas import remedies
from pricefit.schemas.common import Note
from pricefit.tables.formats.grid import OVERFLOW, Grid, PlainTypes, Row, to_text
from pricefit.tables.layout.header import VALUES, TableLayout, filled, kind_of
from pricefit.tables.layout.totals import HAS_SUM, IS_SUM, SUM
from pricefit.tables.parse.cells import name_key, normalize
from pricefit.tables.tolerance import Occurrences, are_few

ROW = "row"
_PREVIOUS = "previous"
"""A working column: the number of the nearest row above that is not blank."""

_STATISTIC = r"average|avg|mean|median|count|min|max|minimum|maximum"
_REMARK = r"(?:source|note|exported|generated|printed|copyright)s?\b.*[: ]|[#*©`]|sep="
_BARE_NUMBER = r"^[$€£]?[0-9][0-9.,]*$"
_IS_STATISTIC = re.compile(rf"(?:{_STATISTIC})(?: \w+)? ?:?", re.I).fullmatch
_HAS_LABEL = re.compile(rf"\b(?:{SUM}|{_STATISTIC})\b", re.I).search
_IS_REMARK = re.compile(_REMARK, re.I).match


class Skip(Enum):
    """Why a row is not data."""

    BLANK = "blank rows"
    TOTAL = "totals"
    REMARK = "headings or remarks"
    HEADER = "repeats of the header"
    LONG = "rows with more cells than the header (put quotes round cells that hold the delimiter)"
    BELOW = "rows below the table's end (upload another table on its own)"


class Body:
    """One pass over a grid. Polars finds the few rows that might not be data, and Python decides on each of those."""

    def __init__(self, grid: Grid, layout: TableLayout, pricing: bool = False, totals: Collection[int] = ()) -> None:
        """With `pricing`, the rows are items to be priced, so any that could be one is kept, however empty it is.

        `totals` has the numbers of the rows that an earlier pass kept, and that then turned out to be sums.
        """
        self._totals = frozenset(totals)
        self._labelled: list[int] = []  # the numbers of this batch's rows of data that have a word such as "total"
        self.possible_totals: dict[int, int] = {}
        """Maps the number in the file of every such row, from all batches, to its index in the table."""
        self.last_row = 0
        """The number in the file of the last row of data."""
        self._grid, self._layout, self._pricing = grid, layout, pricing
        self._usual_length = median_high([len(filled(row)) for row in layout.head] or [0])
        self._header_keys = list(map(name_key, layout.header))
        self._skipped: defaultdict[Skip, Occurrences] = defaultdict(Occurrences)
        self._recent_skips: set[Skip] = set()  # why rows were skipped since the last row of data
        self._dropped = array("I")  # the numbers of the rows that were set aside, ascending
        self._ended = False
        # A report in sections starts with a heading, and goes on after each section's total.
        self._has_sections = bool(layout.head) and 2 * len(filled(layout.head[0])) <= self._usual_length

    def frames(self, plain_types: PlainTypes) -> Iterator[pl.DataFrame]:
        """As `Grid.frames`, with each row's number in the file in the column ROW. No batch is empty."""
        kept = 0
        for frame in self._numbered(plain_types):
            self._labelled.clear()
            data = self._data_rows(frame).drop(OVERFLOW, _PREVIOUS, strict=False)
            if data.height:
                indexes = data[ROW].is_in(self._labelled).arg_true() + kept
                self.possible_totals.update(zip(self._labelled, indexes, strict=True))
                self.last_row, kept = data[ROW][-1], kept + data.height
                yield data
        if (long := self._skipped.get(Skip.LONG)) and not are_few(long.count, long.count + kept):
            self.refuse_long_rows()

    def as_written(self) -> Iterator[pl.DataFrame]:
        """Once `frames` has ended, the same rows again, with every cell as text."""
        return filter(len, map(self._without_dropped, self._numbered({})))

    def refuse_long_rows(self) -> None:
        if long := self._skipped.get(Skip.LONG):
            finding = (
                f"Some rows have more cells than the table's {len(self._layout.names)} columns: {long}. "
                "Put quotes round cells that hold the delimiter."
            )
            advice = remedies.reread(finding, "If the file was misread", delimiter=None, header_row=None)
            raise advice.invalid("unreadable_file")

    @property
    def notes(self) -> list[Note]:
        return [
            Note(code="rows_set_aside", message=f"Set aside {why.value}: {rows}.")
            for why, rows in self._skipped.items()
        ]

    def _numbered(self, plain_types: PlainTypes) -> Iterator[pl.DataFrame]:
        """The rows that are not blank."""
        first, previous = self._layout.skip + 1, self._layout.skip
        for whole in self._grid.frames(self._layout.skip, len(self._layout.names), plain_types):
            frame, first = whole.with_row_index(ROW, first), first + whole.height
            if all(cells.has_nulls() for cells in whole):
                frame = frame.filter(pl.any_horizontal(pl.exclude(ROW).is_not_null()))
            if frame.height:
                yield frame.insert_column(1, frame[ROW].shift(fill_value=previous).alias(_PREVIOUS))
                previous = frame[ROW][-1]

    def _without_dropped(self, frame: pl.DataFrame) -> pl.DataFrame:
        start, stop = (bisect_left(self._dropped, row) for row in (frame[ROW][0], frame[ROW][-1] + 1))
        return frame.filter(~pl.col(ROW).is_in(self._dropped[start:stop].tolist())) if start < stop else frame

    def _data_rows(self, frame: pl.DataFrame) -> pl.DataFrame:
        self._check_rows(frame.filter(self._ended or self._suspect(frame)))
        if self._ended:
            self._check_rows(frame.filter(pl.col(ROW) > self._dropped[-1]))
        return self._without_dropped(frame)

    def _check_rows(self, frame: pl.DataFrame) -> None:
        """Sets aside those of these rows that are not data. Returns early at a row that ends the table."""
        width, was_ended = len(self._layout.names), self._ended
        for number, previous, *cells in frame.iter_rows():
            self._track_skips(number, previous)
            row = list(map(to_text, cells))
            if why := Skip.TOTAL if number in self._totals else self._skip_reason(row[:width], any(row[width:])):
                self._set_aside(number, row, why)
            elif HAS_SUM(" ".join(row)):
                self._labelled.append(number)
            if self._ended and not was_ended:
                return

    def _suspect(self, frame: pl.DataFrame) -> pl.Series:
        """Marks every row that `_skip_reason` might set aside."""
        if self._grid.names:  # programs write no totals or remarks
            return pl.repeat(False, frame.height, eager=True)
        odd = [pl.col(ROW).is_in(self._totals)]
        if OVERFLOW in frame:
            odd.append(pl.col(OVERFLOW).is_not_null())
        with_nulls = [column.name for column in frame if column.has_nulls()]
        full = frame.width - len([ROW, _PREVIOUS, *with_nulls])
        if with_nulls and 2 * full <= self._usual_length:  # a row may be at least half empty
            odd.append(2 * (full + pl.sum_horizontal(pl.col(with_nulls).is_not_null())) <= self._usual_length)
        if (is_after_gap := frame[ROW] - frame[_PREVIOUS] > 1).any():  # another table's header has no number
            numbers = (cs.numeric() - cs.by_name(ROW, _PREVIOUS)).is_not_null(), cs.string().str.contains(_BARE_NUMBER)
            odd.append(pl.lit(is_after_gap) & ~pl.any_horizontal(*numbers).fill_null(False))
        if texts := [name for name, dtype in frame.schema.items() if dtype == pl.String]:
            name = pl.escape_regex(next(iter(filled(self._layout.header)), ""))
            total = rf"(?i)(?:^|[^a-z])(?:{SUM})(?:[^a-z]|$)"  # Polars is slow at \b
            labels = rf"(?i)^\s*(?:(?:{_STATISTIC})(?:[^a-z]|$)|{_REMARK}|(?:{name})?\s*$)|{total}"
            odd += [pl.coalesce(texts).str.contains(labels), pl.col(texts[:3]).str.contains(total)]
        return frame.select(pl.any_horizontal(odd).fill_null(False)).to_series()

    def _track_skips(self, number: int, previous: int) -> None:
        """Forgets the skipped rows that came before the last row of data, and notes any blank rows just above."""
        if not self._dropped or previous != self._dropped[-1]:
            self._recent_skips.clear()
        if number > previous + 1:
            self._recent_skips.add(Skip.BLANK)

    def _skip_reason(self, row: Row, overflows: bool) -> Skip | None:
        if not filled(row) and not overflows:
            return Skip.BLANK
        if self._ended:
            return Skip.BELOW
        if all(map(operator.eq, map(name_key, row), self._header_keys, strict=False)):
            return Skip.HEADER
        if self._pricing and self._could_be_item(row):
            return Skip.LONG if overflows else None
        if self._is_total(row):
            return Skip.TOTAL
        if self._is_remark(row):
            self._ended = Skip.TOTAL in self._recent_skips and not (self._has_sections or self._pricing)
            return Skip.REMARK
        if self._recent_skips & {Skip.BLANK, Skip.TOTAL} and self._is_another_header(row):
            self._ended = not self._pricing
            return Skip.BELOW
        return Skip.LONG if overflows else None

    def _set_aside(self, number: int, row: Row, why: Skip) -> None:
        self._recent_skips.add(why)
        self._dropped.append(number)
        if why is not Skip.BLANK:
            self._skipped[why].add(number, filled(row)[0])

    def _could_be_item(self, row: Row) -> bool:
        """False only for a label such as "Total" or "Source: MLS" that stands alone, or in a column of numbers."""
        cells = filled(row)
        if not cells or kind_of(cells[0]) != "words":
            return True
        text = normalize(cells[0])
        if self._layout.kinds[row.index(cells[0])] != "words":
            return not (_HAS_LABEL(text) or _IS_REMARK(text))
        return len(cells) > 1 or len(row) == 1 or not (IS_SUM(text) or (_IS_REMARK(text) and ":" in text))

    def _is_total(self, row: Row) -> bool:
        """Whether the row is a label such as "Total" with only numbers beside it.

        "Total" may also be a brand and "Average" a grade, so a label that recurs in a column of text is data.
        """
        if not _HAS_LABEL(normalize(" ".join(row))):
            return False
        kinds = list(map(kind_of, row))
        if kinds.count("words") != 1:
            return False
        at = kinds.index("words")
        label = normalize(row[at])
        misplaced = self._layout.kinds[at] != "words"
        if not misplaced and sum(other[at] == row[at] and all(other) for other in self._layout.head) > 1:
            return False
        sparse = len(filled(row)) < self._usual_length
        leads = not filled(row[:at])
        if _IS_STATISTIC(label):
            return leads and (misplaced or bool(self._recent_skips))
        return bool(IS_SUM(label) or (HAS_SUM(label) and leads and (misplaced or sparse)))

    def _is_remark(self, row: Row) -> bool:
        """A row that starts with words, is nearly empty, and has none of the table's numbers."""
        cells = filled(row)
        if len(cells) > max(2, self._usual_length // 2):
            return False
        kinds, at = list(map(kind_of, row)), row.index(cells[0]) if cells else 0
        if kinds[at] != "words":
            return False
        misplaced, text = self._layout.kinds[at] != "words", normalize(row[at])
        if _IS_REMARK(text) and (len(cells) == 1 or (misplaced and len(cells) <= 2 and ":" in text)):
            return True
        if len(cells) > max(1, self._usual_length // 2) or VALUES.intersection(kinds):
            return False
        return (misplaced and self._usual_length > 2) or bool(self._recent_skips) or ":" in text or text.count(" ") > 2

    def _is_another_header(self, row: Row) -> bool:
        if any(kind_of(cell) in VALUES for cell in row):
            return False
        below = [usual for cell, usual in zip(row, self._layout.kinds, strict=True) if kind_of(cell) == "words"]
        return len(below) > 1 and bool(VALUES.intersection(below))
