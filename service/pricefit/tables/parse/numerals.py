"""Numbers as people write them: `$1,403K`, `1.234,5 €`, `(200)`, `12%`, `23.4 kmpl`."""

import re
from dataclasses import dataclass
from typing import Literal

Mark = Literal[".", ","]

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
    r"|rub|rs|rm|rp|kr|zł|kč|r)\.?"
)
_NUMERAL = re.compile(
    rf"""(?P<sign>[-+]?)\ ?
    (?P<before>{_CURRENCY_SIGN}|{_CURRENCY_CODE}(?=\ |[\d.,]{{4}}))?\ ?  # "R1" and "RS6" are codes
    (?P<minus>-?)
    (?P<digits>\d(?:[\d.,'\ ]*\d)?\.??|[.,]\d+)
    (?:e(?P<exponent>[-+]?\d{{1,3}}))?
    (?:[.,/]--?|(?P<trailing_minus>-))?\ ?
    (?:(?P<scale>{"|".join(POWERS_OF_TEN)})(?![\w/])\.?)?\ ?
    (?P<after>{_CURRENCY_SIGN}|{_CURRENCY_CODE}(?!\w))?\ ?
    (?P<unit>[%"']|(?:[^\W\d_]|[°/])(?:[^\W\d_]|[./\ ]){{0,20}}[23]?)?""",
    re.VERBOSE | re.IGNORECASE,
)
_ACCOUNTING_NEGATIVE = re.compile(r"([^\d(]{0,4})\((.+)\)(\D{0,4})")
_PUNCTUATION = str.maketrans("−–’", "--'")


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
    unit: str
    marks: list[Mark]
    """The decimal marks under which the digits are a number: both for `1,234`, one for `1,5`."""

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


def parse_numeral(text: str) -> Numeral | None:
    """The parts of tidy `text`, if it is shaped like one number."""
    if not text.isascii():
        text = text.translate(_PUNCTUATION)
    if bracketed := "(" in text and _ACCOUNTING_NEGATIVE.fullmatch(text):
        text = "-" + "".join(bracketed.groups())
    if not (parts := _NUMERAL.fullmatch(text)):
        return None
    currency = (parts["before"] or parts["after"] or "").casefold().rstrip(".").replace("euros", "euro")
    return Numeral(
        digits=parts["digits"],
        negative=parts["sign"] == "-" or bool(parts["minus"] or parts["trailing_minus"]),
        exponent=int(parts["exponent"] or 0),
        currency=_SAME_CURRENCY.get(currency, currency),
        scale=parts["scale"] or "",
        unit=_unit_key(parts["unit"] or ""),
        marks=[mark for mark, valid in _VALID.items() if valid(parts["digits"])],
    )


def _unit_key(unit: str) -> str:
    """One spelling for `sq. ft` and `SqFt`, or `km` and `kms`."""
    key = unit.casefold().replace(" ", "").replace(".", "")
    return key.removesuffix("s") if len(key) > 2 else key
