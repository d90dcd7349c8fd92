"""Which language a column's thousands and millions are written in."""

import re
from collections.abc import Collection
from functools import cache
from statistics import median

from pricefit.tables.parse import languages
from pricefit.tables.parse.numerals import LONGEST, POWERS_OF_TEN, Magnitudes, any_word, parse_numeral
from pricefit.tables.parse.units import KNOWN_UNITS

_AMOUNT_AND_WORD = re.compile(r"[^\d\s]{0,4} ?[\d.,' ]*\d ?[^\W\d]").match
_DIGITS = re.compile(r"\d+")
_OWN_CURRENCY = {"r$": "pt", "rp": "id", "idr": "id"}
"""Beside these, `mi` is a million and `M` a thousand million."""


def infer_magnitudes(cells: Collection[str], known: Magnitudes) -> Magnitudes:
    """The words for thousands and millions in the language that best fits these cells, or `known` if none does."""
    amounts = [text for text in cells if len(text) <= LONGEST and _AMOUNT_AND_WORD(text)]
    texts = {_DIGITS.sub("1", text): text for text in amounts}.values()  # one of each shape
    numerals = [numeral for numeral in map(parse_numeral, texts) if numeral]
    if len(numerals) == len(texts) and all(each.suffix in KNOWN_UNITS and not each.currency for each in numerals):
        return known
    words = {word.casefold() for text in texts for word in _any_magnitude().findall(text)}
    own = [_OWN_CURRENCY[each.currency] for each in numerals if each.currency in _OWN_CURRENCY][:1]
    if words <= dict(known).keys():
        return known
    if not own and words <= KNOWN_UNITS | POWERS_OF_TEN.keys():
        return (("mil", _power_of_mil(amounts)),) if "mil" in words else known
    best = max([*own, *languages.LANGUAGES], key=lambda each: len(words & languages.magnitudes(each).keys()))
    others = {word: power for word, power in _all_magnitudes().items() if word in words - POWERS_OF_TEN.keys()}
    powers = others | languages.magnitudes(best)
    return tuple((word, power) for word, power in powers.items() if not _is_letter(word) or word in POWERS_OF_TEN)


def _power_of_mil(amounts: list[str]) -> int:
    """It is Spanish for a thousand, as in 850 mil, and short for a million elsewhere, as in 1.2 mil."""
    numerals = (each for each in map(parse_numeral, amounts) if each and each.marks and each.scale.casefold() == "mil")
    return 3 if median([each.value(each.marks[0]) or 0 for each in numerals] or [0]) >= 20 else 6


def _is_letter(word: str) -> bool:
    """A lone Latin letter is far more often a unit or part of a code."""
    return len(word) == 1 and word.isascii()


@cache
def _all_magnitudes() -> dict[str, int]:
    each_language = map(languages.magnitudes, reversed(languages.LANGUAGES))
    return {word: power for powers in each_language for word, power in powers.items() if not _is_letter(word)}


@cache
def _any_magnitude() -> re.Pattern[str]:
    return re.compile(rf"\d ?({any_word([*_all_magnitudes(), *POWERS_OF_TEN])})", re.I)
