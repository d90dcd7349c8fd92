"""From the evidence on a column to how it is read, with a note for each guess."""

import re
from collections import Counter
from dataclasses import dataclass

from pricefit.errors import quoted
from pricefit.schemas.common import Note
from pricefit.schemas.datasets import ColumnType
from pricefit.tables import meaning
from pricefit.tables.cells import YES_NO, Reading, level_key
from pricefit.tables.dates import parse_serial
from pricefit.tables.evidence import Brief, Convention, Evidence, commonest, tally
from pricefit.tables.numerals import Mark, Numeral
from pricefit.tables.strays import are_few

_ALSO_UNITS = ("m", "l", "L", "b", "B")  # metres, litres, flat 2B


@dataclass(frozen=True)
class Guess:
    type: ColumnType
    reading: Reading
    notes: tuple[Note, ...] = ()
    unsure: bool = False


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
    yes_no = keys <= YES_NO.keys() and bool(keys - {"0", "1"}) and (letters <= {"y", "n"} or letters == {"t", "f"})
    return Reading(type="category", postcode=meaning.named_postcode(evidence.brief.name), yes_no=yes_no)


def _as_number(evidence: Evidence, convention: Convention) -> Guess:
    brief, numerals = evidence.brief, evidence.numerals
    like = brief.like or Reading(type="number")
    cells = sum(count for _, count in numerals)
    multiplied = _multiplied(numerals, like)
    units = tally(
        (each.unit if each.scale in multiplied else each.scale.casefold() + each.unit, count)
        for each, count in numerals
    )
    unit = commonest(units - Counter({"": cells})) or ""
    scaled = sum(count for each, count in numerals if each.scale in multiplied)
    decimal, doubt = _decimal(evidence, convention)
    reading = Reading(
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
    hinted = any(each.marks == ["."] for each, _ in evidence.telling)
    decimal = "." if hinted else (evidence.brief.like or convention).decimal
    # Money is seldom written to three places, and never as "€200.000" to mean 200.
    if doubtful.currency and (decimal == doubtful.if_grouped or doubtful.digits.endswith("00")):
        return doubtful.if_grouped, None
    return decimal, doubtful.digits


def _as_date(evidence: Evidence, convention: Convention) -> Guess:
    brief = evidence.brief
    own = None if convention.day_first_given else evidence.day_first
    known = own, convention.day_first, brief.like.day_first if brief.like else None
    day_first = next((order for order in known if order is not None), None)
    doubt = next((text for text, pair in evidence.days.items() if pair[0] != pair[1]), None)
    unsure, notes = day_first is None and doubt is not None, []
    if day_first is None and doubt:
        day_first = "." in doubt[:3] or convention.decimal == ","
        fault = f"was read {'day' if day_first else 'month'} first, but {quoted(doubt)} could be either"
        notes.append(_note(brief, "ambiguous_dates", fault, option=f"day_first={str(not day_first).lower()}"))
    serial = any(parse_serial(text) is not None for text in evidence.values)
    if serial:
        notes.append(_note(brief, "serial_dates", "holds a spreadsheet's day numbers, read as dates", "number"))
    return Guess("date", Reading(type="date", day_first=day_first, serial=serial), tuple(notes), unsure)


def _note(brief: Brief, code: str, finding: str, other_type: str = "", option: str = "") -> Note:
    option = option or f"types={brief.name}:{other_type}"
    message = f"Column {quoted(brief.name)} {finding}. If that is wrong, set {option}"
    return Note(code=code, message=message, column=brief.name)
