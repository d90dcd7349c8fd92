"""Numbers as people write them: `$1,403K`, `1.234,5 €`, `(200)`, `12%`, `23.4 kmpl`, `2100 - 2850`."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from pricefit.tables.parse.units import KNOWN_UNITS, conversion_factor, unit_key

Mark = Literal[".", ","]
Magnitudes = tuple[tuple[str, int], ...]
"""Lower-case words that multiply a number, each with its power of ten. They add to POWERS_OF_TEN, or overrule it."""

POWERS_OF_TEN = {
    **dict.fromkeys(["k", "thousand", "tsd"], 3),
    **dict.fromkeys(["l", "lac", "lacs", "lakh", "lakhs"], 5),
    **dict.fromkeys(["m", "mn", "mil", "mio", "million", "millions"], 6),
    **dict.fromkeys(["cr", "crore", "crores"], 7),
    **dict.fromkeys(["b", "bn", "billion"], 9),
}
_SAME_CURRENCY = {"usd": "$", "us$": "$", "eur": "€", "euro": "€", "gbp": "£", "inr": "₹", "rs": "₹"}
_CURRENCY_SIGN = r"[a-z]{0,3}[$€£¥₹₩₽₺₪₫฿₦₱₴]"
_CURRENCY_CODE = (
    "(?:usd|euros?|eur|gbp|inr|chf|cad|aud|nzd|sgd|hkd|jpy|cny|sek|nok|dkk|pln|czk|huf|brl|mxn|zar|aed|pkr"
    r"|idr|thb|krw|myr|php|vnd|ngn|kes|egp|sar|ils|ron|uah|twd|rmb|rub|rs|rm|rp|kr|zł|kč|r)\.?"
)
_RANGE = re.compile(r"(\D{0,4}\d[^-]*?) ?(?:-|~|〜| to | bis | à ) ?(\D{0,4}\d[^-]*)", re.I)
_SUM = re.compile(r"(\D{0,4}\d[\d.,]* ?[^\d.,/: -]\D*?)(?:,| and)? ?(\d.*)")
_UNIT_FIRST = re.compile(r"([^\W\d_][^\d:]{0,12}[23]?)(?<!^.):? (\d[\d., ]*)")
LONGEST = 60
"""The most characters of an amount that has words in it."""
_ACCOUNTING_NEGATIVE = re.compile(r"([^\d(]{0,4})\((.+)\)(\D{0,4})")
_PUNCTUATION = str.maketrans("−–’", "--'")


def any_word(words: list[str]) -> str:
    """A pattern for one of these words, whole. Chinese, Japanese and Korean put no space after a word."""
    ordered = sorted(words, key=len, reverse=True)
    return "|".join(re.escape(word) + (r"(?![\w/])" if word < "\u2e80" else "") for word in ordered)


@lru_cache
def _grammar(magnitudes: Magnitudes) -> tuple[re.Pattern[str], dict[str, int]]:
    """The pattern of one number, and the power of ten of each `scale` that it may have."""
    powers = POWERS_OF_TEN | dict(magnitudes)
    pattern = rf"""(?P<sign>[-+]?)\ ?
        (?P<before>{_CURRENCY_SIGN}|{_CURRENCY_CODE}(?=\ |[\d.,]{{4}}))?\ ?  # "R1" and "RS6" are codes
        (?P<minus>-?)
        (?P<digits>\d(?:[\d.,'\ ]*\d)?\.??|[.,]\d+)
        (?:e(?P<exponent>[-+]?\d{{1,3}}))?
        (?:[.,/]--?|(?P<trailing_minus>-))?\ ?
        (?:(?P<scale>{any_word([*powers])})\.?)?\ ?
        (?P<after>{_CURRENCY_SIGN}|{_CURRENCY_CODE}(?!\w))?\ ?
        (?P<unit>[%"']|(?:[^\W\d_]|[°/])(?:[^\W\d_]|[./\ ]){{0,20}}[23]?)?"""
    return re.compile(pattern, re.VERBOSE | re.IGNORECASE), powers


def _digits_pattern(decimal: str, group: str) -> str:
    thousands = "|".join(f"(?:{mark}[0-9]{{3}})+" for mark in (group, " ", "'"))
    lakhs = f"(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    return f"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:{thousands}|{lakhs}))(?:{decimal}[0-9]*)?"


DIGITS: dict[Mark, str] = {".": _digits_pattern(r"\.", ","), ",": _digits_pattern(",", r"\.")}
"""For each decimal mark, the digits and marks that make a number. Python and Polars both match it."""

_VALID = {mark: re.compile(pattern).fullmatch for mark, pattern in DIGITS.items()}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


@dataclass(frozen=True, slots=True)
class Numeral:
    """A number's parts, before a column says what its marks and suffix mean."""

    digits: str
    negative: bool
    exponent: int
    currency: str
    scale: str
    """A suffix that may multiply, as written. `m` and `L` may be metres and litres instead."""
    power: int
    """The power of ten that `scale` stands for, if it does multiply."""
    unit: str
    marks: list[Mark]
    """The decimal marks under which the digits are a number: both for `1,234`, one for `1,5`."""
    plus: Numeral | None = None
    """A smaller part to be added: the months of `52 years 8 months`."""
    up_to: Numeral | None = None
    """The upper end of a range."""

    @property
    def suffix(self) -> str:
        """The unit, should `scale` not multiply."""
        return self.scale.casefold() + self.unit

    @property
    def ambiguous(self) -> bool:
        return len(self.marks) == 2 and ("." in self.digits or "," in self.digits)

    @property
    def is_plain(self) -> bool:
        """Whether a program might have written it."""
        return self.digits.replace(".", "", 1).isdecimal() and not (self.currency or self.scale or self.unit)

    @property
    def if_grouped(self) -> Mark:
        """The decimal mark, should the mark in ambiguous digits separate thousands."""
        return "," if "." in self.digits else "."

    def value(self, decimal: Mark, power: int = 0) -> float | None:
        """The number times 10^power, correctly rounded; None if the marks make no number."""
        if decimal not in self.marks:
            # Programs and web forms write 12.5 in every country.
            decimal = "."
            if "," in self.digits or decimal not in self.marks:
                return None
        size = float(f"{self.digits.translate(_TO_PLAIN[decimal])}e{self.exponent + power}")
        return -size if self.negative else size


def parse_numeral(text: str, magnitudes: Magnitudes = ()) -> Numeral | None:
    """The parts of tidy `text`, if it is shaped like one amount or a range."""
    if not text.isascii():
        text = text.translate(_PUNCTUATION)
    if bracketed := "(" in text and _ACCOUNTING_NEGATIVE.fullmatch(text):
        text = "-" + "".join(bracketed.groups())
    if (single := _single(text, magnitudes)) or len(text) > LONGEST:
        return single
    if (parts := _UNIT_FIRST.fullmatch(text)) and unit_key(parts[1]) in KNOWN_UNITS:
        return _single(f"{parts[2]} {parts[1]}", magnitudes)
    return _range(text, magnitudes) or _sum(text, magnitudes)


def _single(text: str, magnitudes: Magnitudes) -> Numeral | None:
    pattern, powers = _grammar(magnitudes)
    if not (parts := pattern.fullmatch(text)):
        return None
    currency = (parts["before"] or parts["after"] or "").casefold().rstrip(".").replace("euros", "euro")
    scale = parts["scale"] or ""
    return Numeral(
        digits=parts["digits"],
        negative=parts["sign"] == "-" or bool(parts["minus"] or parts["trailing_minus"]),
        exponent=int(parts["exponent"] or 0),
        currency=_SAME_CURRENCY.get(currency, currency),
        scale=scale,
        power=powers.get(scale.casefold(), 0),
        unit=unit_key(parts["unit"] or ""),
        marks=[mark for mark, valid in _VALID.items() if valid(parts["digits"])],
    )


def _range(text: str, magnitudes: Magnitudes) -> Numeral | None:
    """`1.2 - 1.5M` and `$200 - 250`: what is written once holds for both ends."""
    if not (parts := _RANGE.fullmatch(text)):
        return None
    low, high = _single(parts[1], magnitudes), _single(parts[2], magnitudes)
    if not low or not high:
        return None
    if not low.suffix:
        low = replace(low, scale=high.scale, power=high.power)
    low = replace(low, currency=low.currency or high.currency, unit=low.unit or high.unit)
    return replace(low, up_to=replace(high, currency=high.currency or low.currency))


def _sum(text: str, magnitudes: Magnitudes) -> Numeral | None:
    """`52 years 8 months` and `1億2000万円`: each part has a smaller unit or magnitude than the one before."""
    if not (parts := _SUM.fullmatch(text)) or not (first := _single(parts[1], magnitudes)) or first.negative:
        return None
    if not (rest := _single(parts[2], magnitudes) or _sum(parts[2], magnitudes)):
        return None
    if (conversion_factor(first.suffix, rest.suffix) or 0) > 1:
        return replace(first, plus=rest)
    if first.power > rest.power and not first.unit and (rest.scale or not first.scale.isascii()):
        currency = first.currency or rest.currency
        return replace(first, currency=currency, unit=rest.unit, plus=replace(rest, currency=currency))
    return None
