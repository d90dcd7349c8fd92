"""From a column's sample to its type and parser, with a note for each guess."""

import re
from collections import Counter
from dataclasses import dataclass

from pricefit.errors import quoted
from pricefit.schemas.common import Note
from pricefit.schemas.datasets import ColumnType
from pricefit.tables.infer import name_hints
from pricefit.tables.infer.samples import ColumnHints, ColumnSample, FileLocale, commonest, tally
from pricefit.tables.parse.cells import YES_NO, ColumnParser, level_key
from pricefit.tables.parse.dates import parse_serial
from pricefit.tables.parse.numerals import Mark, Numeral
from pricefit.tables.tolerance import are_few

_ALSO_UNITS = ("m", "l", "L", "b", "B")  # metres, litres, flat 2B


@dataclass(frozen=True)
class InferredType:
    type: ColumnType
    parser: ColumnParser
    notes: tuple[Note, ...] = ()
    unsure: bool = False


def infer_type(sample: ColumnSample, locale: FileLocale) -> InferredType:
    hints = sample.hints
    match hints.type or (hints.like and hints.like.type):
        case "number":
            return _as_number(sample, locale)
        case "date":
            return _as_date(sample, locale)
        case "category":
            return InferredType("category", hints.like or _as_category(sample))
        case "id":
            return _as_id(sample)
    return _by_name(sample) or _by_values(sample, locale)


def _by_name(sample: ColumnSample) -> InferredType | None:
    """The columns that are labels even if they look like numbers."""
    hints, labels = sample.hints, sample.labels
    if not labels:
        return None
    if name_hints.named_postcode(hints.name):
        note = _note(hints, "postcode", "holds postcodes, so it is a category", "number")
        return InferredType("category", _as_category(sample), (note,))
    if name_hints.is_id(hints.name, labels, hints.unnamed_index):
        note = _note(hints, "id", "only tells rows apart, so it is not a feature", "number")
        return InferredType("id", _as_id(sample).parser, (note,))
    keys = name_hints.named_key(hints.name) and all(text.removesuffix(".0").isdecimal() for text in labels)
    if keys or name_hints.are_padded_codes(labels) or name_hints.are_long_codes(labels):
        note = _note(hints, "codes", "holds codes rather than amounts, so it is a category", "number")
        return InferredType("category", ColumnParser(type="category"), (note,))
    return None


def _by_values(sample: ColumnSample, locale: FileLocale) -> InferredType:
    hints = sample.hints
    if not sample.labels:
        return InferredType("number", ColumnParser(type="number"))
    if name_hints.named_date(hints.name) or sample.looks_like_dates:
        dates = _as_date(sample, locale)
        if sample.fits(dates.parser):
            return dates
    numbers = _as_number(sample, locale)
    if sample.numerals and sample.fits(numbers.parser):
        return numbers
    notes = []
    if sample.looks_like_dates or sample.looks_like_numbers:
        usual = "date" if sample.looks_like_dates else "number"
        fault = f"mixes {usual}s with other units, spellings or text, so it is a category"
        notes.append(_note(hints, "mixed_column", fault, usual))
    return InferredType("category", _as_category(sample), tuple(notes))


def _as_id(sample: ColumnSample) -> InferredType:
    exact = all(re.fullmatch(r"(0|[1-9][0-9]{0,14})(\.0)?", text) for text in sample.labels)
    return InferredType("id", ColumnParser(type="number" if exact else "category"))


def _as_category(sample: ColumnSample) -> ColumnParser:
    keys = set(map(level_key, sample.labels))
    letters = {key for key in keys if len(key) == 1 and key.isalpha()}  # "F" beside "N" is not false
    yes_no = keys <= YES_NO.keys() and bool(keys - {"0", "1"}) and (letters <= {"y", "n"} or letters == {"t", "f"})
    return ColumnParser(type="category", postcode=name_hints.named_postcode(sample.hints.name), yes_no=yes_no)


def _as_number(sample: ColumnSample, locale: FileLocale) -> InferredType:
    hints, numerals = sample.hints, sample.numerals
    like = hints.like or ColumnParser(type="number")
    cells = sum(count for _, count in numerals)
    multiplied = _multiplied(numerals, like)
    units = tally(
        (each.unit if each.scale in multiplied else each.scale.casefold() + each.unit, count)
        for each, count in numerals
    )
    unit = commonest(units - Counter({"": cells})) or ""
    scaled = sum(count for each, count in numerals if each.scale in multiplied)
    decimal, doubt = _decimal(sample, locale)
    parser = ColumnParser(
        type="number",
        decimal=decimal,
        currency=like.currency or commonest(tally((e.currency, n) for e, n in numerals if e.currency)) or "",
        unit=like.unit or ("" if are_few(units[unit], cells) else unit),
        scaled=like.scaled or (scaled > 0 and not are_few(scaled, cells)),
    )
    notes = []
    if doubt:
        other = "," if decimal == "." else "."
        fault = f'was read with "{decimal}" as its decimal mark, but {quoted(doubt)} could mean either'
        notes.append(_note(hints, "ambiguous_decimal", fault, option=f"decimal={other}"))
    if parser.unit:
        amounts = "percentages, read as fractions" if parser.unit == "%" else f"numbers of {parser.unit}"
        notes.append(_note(hints, "unit", f"holds {amounts}", "category"))
    return InferredType("number", parser, tuple(notes), unsure=bool(doubt))


def _multiplied(numerals: list[tuple[Numeral, int]], like: ColumnParser) -> set[str]:
    """The suffixes that multiply. `m` means a million only beside other signs of large amounts."""
    scales = {each.scale for each, _ in numerals} - {""}
    large = any(each.currency or (not each.scale and len(each.digits) > 5) for each, _ in numerals)
    return scales if large or like.scaled or scales.difference(_ALSO_UNITS) else set()


def _decimal(sample: ColumnSample, locale: FileLocale) -> tuple[Mark, str | None]:
    """The column's decimal mark and, if that is a guess, a cell that depends on it."""
    if locale.decimal_given:
        return locale.decimal, None
    doubtful = next((each for each, _ in sample.numerals if each.ambiguous), None)
    if sample.decimal or not doubtful:
        return sample.decimal or locale.decimal, None
    if locale.decimal_shown:
        return locale.decimal, None
    hinted = any(each.marks == ["."] for each, _ in sample.unambiguous)
    decimal = "." if hinted else (sample.hints.like or locale).decimal
    # Money is seldom written to three places, and never as "€200.000" to mean 200.
    if doubtful.currency and (decimal == doubtful.if_grouped or doubtful.digits.endswith("00")):
        return doubtful.if_grouped, None
    return decimal, doubtful.digits


def _as_date(sample: ColumnSample, locale: FileLocale) -> InferredType:
    hints = sample.hints
    own = None if locale.day_first_given else sample.day_first
    known = own, locale.day_first, hints.like.day_first if hints.like else None
    day_first = next((order for order in known if order is not None), None)
    doubt = next((text for text, pair in sample.days.items() if pair[0] != pair[1]), None)
    unsure, notes = day_first is None and doubt is not None, []
    if day_first is None and doubt:
        day_first = "." in doubt[:3] or locale.decimal == ","
        fault = f"was read {'day' if day_first else 'month'} first, but {quoted(doubt)} could be either"
        notes.append(_note(hints, "ambiguous_dates", fault, option=f"day_first={str(not day_first).lower()}"))
    serial = any(parse_serial(text) is not None for text in sample.values)
    if serial:
        notes.append(_note(hints, "serial_dates", "holds a spreadsheet's day numbers, read as dates", "number"))
    return InferredType("date", ColumnParser(type="date", day_first=day_first, serial=serial), tuple(notes), unsure)


def _note(hints: ColumnHints, code: str, finding: str, other_type: str = "", option: str = "") -> Note:
    option = option or f"types={hints.name}:{other_type}"
    message = f"Column {quoted(hints.name)} {finding}. If that is wrong, set {option}"
    return Note(code=code, message=message, column=hints.name)
