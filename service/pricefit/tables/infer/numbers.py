"""How a column of numbers is written: its decimal mark, currency, unit and magnitudes."""

from collections import Counter

from pricefit.errors import quoted
from pricefit.tables.infer import name_hints
from pricefit.tables.infer.samples import ColumnSample, FileLocale, InferredType, commonest, tally
from pricefit.tables.notes import column_note
from pricefit.tables.parse.cells import ColumnParser
from pricefit.tables.parse.numerals import POWERS_OF_TEN, Mark, Numeral
from pricefit.tables.parse.units import conversion_factor
from pricefit.tables.tolerance import are_few

Numerals = list[tuple[Numeral, int]]
"""Each with the number of cells that hold it."""

_ALSO_UNITS = ("m", "l", "L", "b", "B")  # metres, litres, flat 2B
_MOST_BANDS = 50


def infer_numbers(sample: ColumnSample, locale: FileLocale) -> InferredType:
    name, numerals = sample.hints.name, sample.numerals
    like = sample.hints.like or ColumnParser(type="number")
    multiplied = _multiplied(numerals, like)
    units = tally((each.unit if each.scale in multiplied else each.suffix, count) for each, count in numerals)
    decimal, doubt = _decimal(sample, locale)
    parser = ColumnParser(
        type="number",
        decimal=decimal,
        currency=like.currency or commonest(tally((e.currency, n) for e, n in numerals if e.currency)) or "",
        unit=like.unit or _unit(name, units),
        scaled=like.scaled or _is_scaled(numerals, multiplied, decimal),
        magnitudes=sample.magnitudes,
        ranges=like.ranges or _has_ranges(sample),
    )
    notes = []
    if doubt:
        finding = f'was read with "{decimal}" as its decimal mark, but {quoted(doubt)} could mean either'
        notes.append(column_note(name, "ambiguous_decimal", finding, decimal="," if decimal == "." else "."))
    if parser.unit:
        amounts = "percentages, read as fractions" if parser.unit == "%" else f"numbers of {parser.unit}"
        if others := [unit for unit in units if unit != parser.unit and conversion_factor(unit, parser.unit)]:
            amounts += f", into which {', '.join(others)} were converted"
        notes.append(column_note(name, "unit", f"holds {amounts}", "category"))
    if parser.ranges and any(each.up_to for each, _ in numerals):
        notes.append(column_note(name, "ranges", "holds ranges, each read as its middle", "category"))
    if word := next((each for each, _ in numerals if _depends_on_language(each)), None):
        finding = f"was read with {quoted(word.scale)} as {10**word.power:,}, which it is not in every language"
        notes.append(column_note(name, "ambiguous_magnitude", finding))
    return InferredType("number", parser, tuple(notes), unsure=bool(doubt))


def _depends_on_language(numeral: Numeral) -> bool:
    word = numeral.scale.casefold()
    return word == "mil" or POWERS_OF_TEN.get(word, numeral.power) != numeral.power


def _unit(name: str, units: Counter[str]) -> str:
    """The column's commonest unit. If it also has bare numbers and its name gives a unit, that unit instead."""
    usual = commonest(units - Counter({"": units[""]})) or ""
    named = next((unit for unit in name_hints.named_units(name) if conversion_factor(usual, unit)), None)
    if named and units[""]:
        return named
    return "" if are_few(units[usual], units.total()) else usual


def _multiplied(numerals: Numerals, like: ColumnParser) -> set[str]:
    """The suffixes that multiply. `m` means a million only beside other signs of large amounts."""
    scales = {each.scale for each, _ in numerals} - {""}
    large = any(each.currency or (not each.scale and len(each.digits) > 5) for each, _ in numerals)
    return scales if large or like.scaled or scales.difference(_ALSO_UNITS) else set()


def _is_scaled(numerals: Numerals, multiplied: set[str], decimal: Mark) -> bool:
    """Whether suffixes such as K and M multiply in this column.

    A rare one does only if the result is in line with the rest: 1.2M among prices, but not 150k among years.
    """
    scaled = tally((e.value(decimal, e.power) or 0, n) for e, n in numerals if e.scale in multiplied)
    if not scaled or not are_few(scaled.total(), sum(count for _, count in numerals)):
        return bool(scaled)
    return min(scaled) <= 20 * max(each.value(decimal) or 0 for each, _ in numerals)


def _has_ranges(sample: ColumnSample) -> bool:
    """Whether ranges are read as their middles. A few bands such as "07 TO 09" are levels, unless the type is given."""
    counts = [count for each, count in sample.numerals if each.up_to]
    is_asked = sample.hints.type or sample.hints.like
    return bool(counts and (is_asked or 2 * sum(counts) <= sample.values.total() or len(counts) > _MOST_BANDS))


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
