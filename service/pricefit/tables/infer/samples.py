"""What a sample of each column shows, and what the columns together show of the file's locale."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import Any

from pricefit.schemas.common import Note
from pricefit.schemas.datasets import ColumnType, ReadOptions
from pricefit.tables.infer import name_hints
from pricefit.tables.infer.magnitudes import infer_magnitudes
from pricefit.tables.infer.name_hints import CellCounts
from pricefit.tables.infer.numeric_dates import are_numeric_dates
from pricefit.tables.parse.cells import NO_LEVEL, NO_VALUE, ColumnParser, normalize
from pricefit.tables.parse.dates import parse_both_ways
from pricefit.tables.parse.numerals import Magnitudes, Mark, Numeral, parse_numeral
from pricefit.tables.tolerance import MANY_TIMES, are_few, is_placeholder

MOST_GRADES = 20
"""A column with up to so many distinct numbers, each used several times, may be a category."""
MOST_COUNTS = 100
"""The same limit for numbers that go up in ones, such as floors. A model can still learn a weight for each."""

_LETTERED = re.compile(r"\d+[A-Za-z]")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.I)
_ORDER_IN_NAME = {True: re.compile(r"dd\W?mm", re.I), False: re.compile(r"mm\W?dd(?!$)", re.I)}


@dataclass(frozen=True)
class ColumnHints:
    """What is known of a column before its cells are seen."""

    name: str
    unnamed_index: bool = False
    """Whether it comes first and the header leaves it blank."""
    type: ColumnType | None = None
    """The type that the user asked for."""
    like: ColumnParser | None = None
    """How a model reads the column."""
    na_is_missing: bool = False
    """Whether the file writes NA among its numbers."""

    def may_be_plain(self, head: Sequence[str]) -> bool:
        """Whether bare numbers in this column are surely amounts, and not ids, codes or dates. `head` is its start."""
        if settled := self.type or (self.like and self.like.type):
            return settled == "number"
        tests = name_hints.named_postcode, name_hints.named_date, name_hints.named_key, name_hints.named_numbering
        return not (self.unnamed_index or any(test(self.name) for test in tests) or are_numeric_dates(self.name, head))


@dataclass(frozen=True)
class InferredType:
    type: ColumnType
    parser: ColumnParser
    notes: tuple[Note, ...] = ()
    unsure: bool = False
    """Whether the decimal mark or the order of day and month was a guess."""
    swap_dates: bool = False
    """Whether the column's ISO dates have their day and month exchanged. That never holds for a request's dates."""


def commonest[T](votes: Counter[T]) -> T | None:
    return max(+votes, key=votes.__getitem__, default=None)


def tally[T](pairs: Iterable[tuple[T, int]]) -> Counter[T]:
    counts: Counter[T] = Counter()
    for key, count in pairs:
        counts[key] += count
    return counts


class ColumnSample:
    """A column's sample, seen as numbers and as dates."""

    def __init__(self, hints: ColumnHints, sample: CellCounts, typed: bool) -> None:
        """`typed` is whether the format has numbers of its own, whose points say nothing of its text."""
        self.hints, self._typed = hints, typed
        self.has_na = "NA" in sample
        self.labels = Counter({text: n for text, n in sample.items() if text.casefold() not in NO_LEVEL})
        self.values = tally((normalize(text), n) for text, n in sample.items() if text.casefold() not in NO_VALUE)

    @cached_property
    def magnitudes(self) -> Magnitudes:
        return infer_magnitudes(self.values, self.hints.like.magnitudes if self.hints.like else ())

    @cached_property
    def numerals(self) -> list[tuple[Numeral, int]]:
        parsed = ((parse_numeral(text, self.magnitudes), count) for text, count in self.values.items())
        return [(numeral, count) for numeral, count in parsed if numeral and numeral.marks]

    @cached_property
    def unambiguous(self) -> list[tuple[Numeral, int]]:
        """The numerals that only one decimal mark can read, such as `1,5` and `1,234,567`."""
        if 2 * sum(count for _, count in self.numerals) <= self.values.total():
            return []
        return [(e, n) for e, n in self.numerals if len(e.marks) == 1 and not (self._typed and e.is_plain)]

    @cached_property
    def decimal(self) -> Mark | None:
        """The mark that the cells show beyond doubt. One "12,50" among many like "45,000" may be a typo."""
        ambiguous = [(each, count) for each, count in self.numerals if each.ambiguous]
        votes = tally((each.marks[0], count) for each, count in self.unambiguous)
        few = are_few(votes.total(), votes.total() + sum(count for _, count in ambiguous))
        grouped = any(sum(map(each.digits.count, ".,")) > 1 for each, _ in self.unambiguous)
        if votes and (grouped or not few):
            return commonest(votes)
        # Nobody writes "1.500" to three places beside a bare "980".
        if any(each.digits.isdecimal() and each.digits != "0" for each, _ in self.numerals):
            return commonest(tally((each.if_grouped, n) for each, n in ambiguous if each.digits[-1] == "0"))
        return None

    @cached_property
    def days(self) -> dict[str, tuple[float | None, float | None]]:
        """Each text that may be a date, read day first and month first."""
        pairs = {text: parse_both_ways(text) for text in self.values}
        return {text: pair for text, pair in pairs.items() if pair != (None, None)}

    @cached_property
    def day_first(self) -> bool | None:
        """The order that the cells show, such as by `31/01/2024`, or else the name."""
        votes = tally((pair[1] is None, self.values[text]) for text, pair in self.days.items() if None in pair)
        named = (order for order, pattern in _ORDER_IN_NAME.items() if pattern.search(self.hints.name))
        return commonest(votes) if votes else next(named, None)

    @property
    def looks_like_dates(self) -> bool:
        """Whether most cells are dates. Bare digits such as 20240315 do not count, since they may be amounts."""
        spelled = sum(count for text, count in self.values.items() if not text.isdecimal())
        return 2 * spelled > self.values.total() and 2 * len(self.days) >= len(self.values)

    @property
    def looks_like_numbers(self) -> bool:
        """Whether most cells are numbers. Addresses ("12 Elm Street") and a few repeated levels ("1Fam") are not."""
        counts = [count for each, count in self.numerals if len(each.unit) <= 5 and not each.up_to]
        return 2 * sum(counts) > self.values.total() and 4 * len(counts) >= min(40, sum(counts))

    def fits(self, parser: ColumnParser) -> bool:
        """Whether the cells that `parser` cannot read are only a few mistakes, or placeholders such as "POA"."""
        values, bad_cells = set[Any](), Counter[str]()
        for text, count in self.values.items():
            try:
                values.add(parser.read(text))
            except ValueError:
                if not _INFINITY.fullmatch(text):
                    bad_cells[text] = count
        if not bad_cells or (parser.unit and len(values) == 1):  # "1Fam" beside "Duplex" is a level
            return bool(values) and not bad_cells
        if parser.type == "number" and self._are_levels(bad_cells, values):
            return False
        placeholders = (
            3 * len(bad_cells) <= len(values)
            and 4 * bad_cells.total() <= 3 * self.values.total()
            and not any(re.search(r"\d", text) for text in bad_cells)
        )
        return placeholders or are_few(bad_cells.total(), self.values.total())

    @property
    def has_lettered_grades(self) -> bool:
        """Whether a letter tells levels apart, as with 1, 2 and 1B, and so is no unit."""
        lettered = Counter({text: count for text, count in self.values.items() if _LETTERED.fullmatch(text)})
        numbers = sum(map(str.isdecimal, self.values))
        return numbers <= MOST_GRADES and self._recur(lettered, numbers, times=2)

    def _are_levels(self, others: CellCounts, numbers: Collection[float]) -> bool:
        """Whether the cells that are not numbers are values too, as EXECUTIVE is beside 3 ROOM, or Ground beside 12."""
        if len(numbers) <= MOST_GRADES:
            return self._recur(others, len(numbers), times=2)
        are_counts = len(numbers) <= MOST_COUNTS and median(high - low for low, high in pairwise(sorted(numbers))) == 1
        return are_counts and self._recur(others, len(numbers), times=MANY_TIMES)

    def _recur(self, others: CellCounts, numbers: int, times: int) -> bool:
        """Whether most of the `others`, placeholders aside, occur so many `times`, and the `numbers` repeat too."""
        cells = self.values.total()
        counts = [count for text, count in others.items() if not is_placeholder(text)]
        recurring = sum(count for count in counts if count >= max(times, cells / 1000))
        return 0 < 2 * numbers <= cells - others.total() and 2 * recurring > sum(counts)


@dataclass(frozen=True)
class FileLocale:
    """How the file writes numbers and dates, for the columns whose own cells do not show it."""

    decimal: Mark
    day_first: bool | None
    decimal_shown: bool
    """Whether some column shows the decimal mark."""
    decimal_given: bool
    """Whether the user set it, which overrules the cells. Likewise `day_first_given`."""
    day_first_given: bool
    swap_dates: bool | None
    """The option of that name."""


def infer_locale(
    columns: Sequence[ColumnSample], plain_marks: Iterable[Mark], usual: Mark, options: ReadOptions
) -> FileLocale:
    """`plain_marks` are the decimal marks of the further columns, which hold only plain numbers."""
    marks = Counter(column.decimal for column in columns if column.decimal)
    marks.update(plain_marks)
    orders = Counter(column.day_first for column in columns if column.looks_like_dates and column.day_first is not None)
    shown = commonest(marks)
    return FileLocale(
        decimal=options.decimal or shown or usual,
        day_first=commonest(orders) if options.day_first is None else options.day_first,
        decimal_shown=bool(shown),
        decimal_given=bool(options.decimal),
        day_first_given=options.day_first is not None,
        swap_dates=options.swap_dates,
    )
