"""From a sample of each column's text to how the column is read."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from pricefit.errors import quoted
from pricefit.schemas.common import Note
from pricefit.schemas.datasets import ColumnType
from pricefit.tables import meaning
from pricefit.tables.cells import NO_LEVEL, NO_VALUE, YES_NO, Reading, level_key, plain
from pricefit.tables.dates import parse_date, parse_serial
from pricefit.tables.meaning import Sample
from pricefit.tables.numerals import Mark, Numeral, parse_numeral
from pricefit.tables.strays import are_few

T = TypeVar("T")

_ALSO_UNITS = ("m", "l", "L", "b", "B")  # metres, litres, flat 2B
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.I)
_ORDER_IN_NAME = {True: re.compile(r"dd\W?mm", re.I), False: re.compile(r"mm\W?dd(?!$)", re.I)}


@dataclass(frozen=True)
class Brief:
    """What is known of a column before its cells are seen."""

    name: str
    unnamed_index: bool = False
    """Whether it comes first and the header leaves it blank."""
    type: ColumnType | None = None
    """The type that the user asked for."""
    like: Reading | None = None
    """How a model reads the column."""

    @property
    def may_be_plain(self) -> bool:
        """Whether plain numbers in this column are surely just amounts."""
        if settled := self.type or (self.like and self.like.type):
            return settled == "number"
        tests = meaning.named_postcode, meaning.named_date, meaning.named_key, meaning.named_numbering
        return not self.unnamed_index and not any(test(self.name) for test in tests)


@dataclass(frozen=True)
class Convention:
    """How the file writes numbers and dates, for the columns whose own cells do not show it."""

    decimal: Mark
    day_first: bool | None
    decimal_shown: bool = False
    """Whether some column shows the decimal mark."""
    decimal_given: bool = False
    day_first_given: bool = False


@dataclass(frozen=True)
class Guess:
    type: ColumnType
    reading: Reading
    notes: tuple[Note, ...] = ()
    unsure: bool = False


def commonest(votes: Counter[T]) -> T | None:
    return max(+votes, key=votes.__getitem__, default=None)


def _tally(pairs: Iterable[tuple[T, int]]) -> Counter[T]:
    counts: Counter[T] = Counter()
    for key, count in pairs:
        counts[key] += count
    return counts


class Evidence:
    """A column's sample, seen as numbers and as dates."""

    def __init__(self, brief: Brief, sample: Sample, typed: bool) -> None:
        """`typed` is whether the format has numbers of its own, whose points say nothing of its text."""
        self.brief, self._typed = brief, typed
        self.labels = Counter({text: n for text, n in sample.items() if text.casefold() not in NO_LEVEL})
        self.values = _tally(
            (plain(text), n) for text, n in sample.items() if text.casefold() not in NO_VALUE
        )

    @cached_property
    def numerals(self) -> list[tuple[Numeral, int]]:
        parsed = ((parse_numeral(text), count) for text, count in self.values.items())
        return [(numeral, count) for numeral, count in parsed if numeral and numeral.marks]

    @cached_property
    def decimal(self) -> Mark | None:
        """The mark that the cells show, such as by `1,5` or `1,234,567`."""
        if 2 * sum(count for _, count in self.numerals) <= self.values.total():
            return None
        written = [(each, n) for each, n in self.numerals if not (self._typed and each.is_plain)]
        votes = _tally((each.marks[0], n) for each, n in written if len(each.marks) == 1)
        # Nobody writes "1.500" to three places beside a bare "980".
        if not votes and any(each.digits.isdecimal() and each.digits != "0" for each, _ in self.numerals):
            votes = _tally(
                (each.if_grouped, n) for each, n in self.numerals if each.ambiguous and each.digits[-1] == "0"
            )
        return commonest(votes)

    @cached_property
    def days(self) -> dict[str, tuple[float | None, float | None]]:
        """Each text that may be a date, read day first and month first."""
        pairs = {text: (parse_date(text, True), parse_date(text, False)) for text in self.values}
        return {text: pair for text, pair in pairs.items() if pair != (None, None)}

    @cached_property
    def day_first(self) -> bool | None:
        """The order that the cells show, such as by `31/01/2024`, or else the name."""
        votes = _tally(
            (pair[1] is None, self.values[text]) for text, pair in self.days.items() if None in pair
        )
        named = (order for order, pattern in _ORDER_IN_NAME.items() if pattern.search(self.brief.name))
        return commonest(votes) if votes else next(named, None)

    @property
    def looks_like_dates(self) -> bool:
        """Eight digits are a date only under a name that says so."""
        spelled = sum(count for text, count in self.values.items() if not text.isdecimal())
        return 2 * spelled > self.values.total() and 2 * len(self.days) >= len(self.values)

    @property
    def looks_like_numbers(self) -> bool:
        """Unlike addresses ("12 Elm Street") and a few repeated levels ("1Fam")."""
        counts = [count for each, count in self.numerals if len(each.unit) <= 5]
        return 2 * sum(counts) > self.values.total() and 4 * len(counts) >= min(40, sum(counts))

    def fits(self, reading: Reading) -> bool:
        """Whether the cells that `reading` cannot read are only strays, or placeholders such as "POA"."""
        values, strays = set(), Counter[str]()
        for text, count in self.values.items():
            try:
                values.add(reading.read(text))
            except ValueError:
                if not _INFINITY.fullmatch(text):
                    strays[text] = count
        if not strays or (reading.unit and len(values) == 1):  # "1Fam" beside "Duplex" is a level
            return bool(values) and not strays
        placeholders = 3 * len(strays) <= len(values) and not any(re.search(r"\d", text) for text in strays)
        return placeholders or are_few(strays.total(), self.values.total())


def find_convention(columns: Sequence[Evidence], usual: Mark, plain_floats: int) -> Convention:
    """`plain_floats` counts the further columns that are known to have decimal points."""
    marks = Counter(column.decimal for column in columns if column.decimal)
    marks["."] += plain_floats
    orders = Counter(
        column.day_first for column in columns if column.looks_like_dates and column.day_first is not None
    )
    shown = commonest(marks)
    return Convention(shown or usual, commonest(orders), decimal_shown=bool(shown))


def guess_column(evidence: Evidence, convention: Convention) -> Guess:
    brief = evidence.brief
    match brief.type or (brief.like and brief.like.type):
        case "number":
            return _as_number(evidence, convention)
        case "date":
            return _as_date(evidence, convention)
        case "category":
            return Guess("category", brief.like or _as_category(evidence))
        case "id":
            return _as_id(evidence)
    return _by_meaning(evidence) or _by_values(evidence, convention)


def _by_meaning(evidence: Evidence) -> Guess | None:
    """The columns that are labels even if they look like numbers."""
    brief, labels = evidence.brief, evidence.labels
    if not labels:
        return None
    if meaning.named_postcode(brief.name):
        note = _note(brief, "postcode", "holds postcodes, so it is a category", "number")
        return Guess("category", _as_category(evidence), (note,))
    if meaning.is_id(brief.name, labels, brief.unnamed_index):
        note = _note(brief, "id", "only tells rows apart, so it is not a feature", "number")
        return Guess("id", _as_id(evidence).reading, (note,))
    keys = meaning.named_key(brief.name) and all(text.removesuffix(".0").isdecimal() for text in labels)
    if keys or meaning.are_padded_codes(labels) or meaning.are_long_codes(labels):
        note = _note(brief, "codes", "holds codes rather than amounts, so it is a category", "number")
        return Guess("category", Reading(type="category"), (note,))
    return None


def _by_values(evidence: Evidence, convention: Convention) -> Guess:
    brief = evidence.brief
    if not evidence.labels:
        return Guess("number", Reading(type="number"))
    if meaning.named_date(brief.name) or evidence.looks_like_dates:
        dates = _as_date(evidence, convention)
        if evidence.fits(dates.reading):
            return dates
    numbers = _as_number(evidence, convention)
    if evidence.numerals and evidence.fits(numbers.reading):
        return numbers
    notes = []
    if evidence.looks_like_dates or evidence.looks_like_numbers:
        usual = "date" if evidence.looks_like_dates else "number"
        fault = f"mixes {usual}s with other units, spellings or text, so it is a category"
        notes.append(_note(brief, "mixed_column", fault, usual))
    return Guess("category", _as_category(evidence), tuple(notes))


def _as_id(evidence: Evidence) -> Guess:
    exact = all(re.fullmatch(r"(0|[1-9][0-9]{0,14})(\.0)?", text) for text in evidence.labels)
    return Guess("id", Reading(type="number" if exact else "category"))


def _as_category(evidence: Evidence) -> Reading:
    keys = set(map(level_key, evidence.labels))
    letters = {key for key in keys if len(key) == 1 and key.isalpha()}  # "F" beside "N" is not false
    yes_no = (
        keys <= YES_NO.keys() and bool(keys - {"0", "1"}) and (letters <= {"y", "n"} or letters == {"t", "f"})
    )
    return Reading(type="category", postcode=meaning.named_postcode(evidence.brief.name), yes_no=yes_no)


def _as_number(evidence: Evidence, convention: Convention) -> Guess:
    brief, numerals = evidence.brief, evidence.numerals
    like = brief.like or Reading(type="number")
    cells = sum(count for _, count in numerals)
    multiplied = _multiplied(numerals, like)
    units = _tally(
        (each.unit if each.scale in multiplied else each.scale.casefold() + each.unit, count)
        for each, count in numerals
    )
    unit = commonest(units - Counter({"": cells})) or ""
    scaled = sum(count for each, count in numerals if each.scale in multiplied)
    decimal, doubt = _decimal(evidence, convention)
    reading = Reading(
        type="number",
        decimal=decimal,
        currency=like.currency or commonest(_tally((e.currency, n) for e, n in numerals if e.currency)) or "",
        unit=like.unit or ("" if are_few(units[unit], cells) else unit),
        scaled=like.scaled or (scaled > 0 and not are_few(scaled, cells)),
    )
    notes = []
    if doubt:
        other = "," if decimal == "." else "."
        fault = f'was read with "{decimal}" as its decimal mark, but {quoted(doubt)} could mean either'
        notes.append(_note(brief, "ambiguous_decimal", fault, option=f"decimal={other}"))
    if reading.unit:
        amounts = "percentages, read as fractions" if reading.unit == "%" else f"numbers of {reading.unit}"
        notes.append(_note(brief, "unit", f"holds {amounts}", "category"))
    return Guess("number", reading, tuple(notes), unsure=bool(doubt))


def _multiplied(numerals: list[tuple[Numeral, int]], like: Reading) -> set[str]:
    """The suffixes that multiply. `m` means a million only beside other signs of large amounts."""
    scales = {each.scale for each, _ in numerals} - {""}
    large = any(each.currency or (not each.scale and len(each.digits) > 5) for each, _ in numerals)
    return scales if large or like.scaled or scales.difference(_ALSO_UNITS) else set()


def _decimal(evidence: Evidence, convention: Convention) -> tuple[Mark, str | None]:
    """The column's decimal mark and, if that is a guess, a cell that depends on it."""
    if convention.decimal_given:
        return convention.decimal, None
    doubtful = next((each for each, _ in evidence.numerals if each.ambiguous), None)
    if evidence.decimal or not doubtful:
        return evidence.decimal or convention.decimal, None
    if convention.decimal_shown:
        return convention.decimal, None
    decimal = (evidence.brief.like or convention).decimal
    # Money is seldom written to three places, and never as "€200.000" to mean 200.
    if doubtful.currency and (decimal == doubtful.if_grouped or doubtful.digits.endswith("00")):
        return doubtful.if_grouped, None
    return decimal, doubtful.digits


def _as_date(evidence: Evidence, convention: Convention) -> Guess:
    brief = evidence.brief
    known = [evidence.day_first, convention.day_first, brief.like and brief.like.day_first]
    day_first = next((order for order in known[convention.day_first_given :] if order is not None), None)
    doubt = next((text for text, pair in evidence.days.items() if pair[0] != pair[1]), None)
    unsure, notes = day_first is None and doubt is not None, []
    if day_first is None and doubt:
        day_first = "." in doubt[:3] or convention.decimal == ","
        fault = f"was read {'day' if day_first else 'month'} first, but {quoted(doubt)} could be either"
        notes.append(_note(brief, "ambiguous_dates", fault, option=f"day_first={str(not day_first).lower()}"))
    serial = any(parse_serial(text) is not None for text in evidence.values)
    if serial:
        notes.append(
            _note(brief, "serial_dates", "holds a spreadsheet's day numbers, read as dates", "number")
        )
    return Guess("date", Reading(type="date", day_first=day_first, serial=serial), tuple(notes), unsure)


def _note(brief: Brief, code: str, finding: str, other_type: str = "", option: str = "") -> Note:
    option = option or f"types={brief.name}:{other_type}"
    message = f"Column {quoted(brief.name)} {finding}. If that is wrong, set {option}"
    return Note(code=code, message=message, column=brief.name)
