"""What a column's name and values say it is for. Values alone cannot tell a row number from a size."""

import re
from collections import Counter

from pricefit.tables.parse.cells import normalize
from pricefit.tables.parse.units import KNOWN_UNITS, unit_key

CellCounts = Counter[str]
"""How often each tidy text occurs among some of a column's cells, blanks aside."""

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+|\d+|#")
_POSTCODE = re.compile(
    r"\b(zip ?(codes?|5)?|post(al)? ?codes?|pin ?code|plz|postleitzahl|code postal|c[oó]digo postal|cep)$"
)
_DATE = re.compile(r"(?<!to )\b(date|datum|fecha|timestamp)\b|(sale|sold|list|closing)date$|\b(sold|listed) on$")
_EVENT = re.compile(
    r"^(?!.*\b(price|amount|value|cost|total|units|qty|per)\b).*"
    r"\b(sold|listed|closed|settled|created|updated|posted|recorded|time|ts|day|month|period|ym|yyyymm(dd)?|dt|at|on)$"
)
_FUTURE = re.compile(r"\b(expir\w*|ends?|due|until|maturity|renewal)\b")
_THING = "listing|property|parcel|sale|transaction|order|invoice|item|product|record|row|case|stock|ad|mls"
_KEY = re.compile(rf"\b(id|uuid|guid|pid|vin|sku|mls|identifier|({_THING}) ?id)$|^id \w+$")
_NUMBERING = re.compile(
    r"^(index|idx|order|row|rownames?|row names?|obs|key|no|nr|#|s no|sl no|sr no|unnamed 0|index level 0)$"
    rf"|\b(ref|reference|serial|apn)$|\b({_THING}|serial|ref|reference|id) (no|nr|num|number|#)$"
)
_CODE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w{}-]{8,}|\d{16,}|https?://\S+")
_ENOUGH_TO_TELL = 20


def _words(name: str) -> str:
    """`ParcelID` and `parcel_id` are both "parcel id"."""
    return " ".join(_WORD.findall(normalize(name))).casefold()


def named_postcode(name: str) -> bool:
    return bool(_POSTCODE.search(_words(name)))


def named_date(name: str) -> bool:
    return bool(_DATE.search(_words(name)))


def named_event(name: str) -> bool:
    """Whether the name is often given to dates, but to amounts too, as `sold` is."""
    return bool(_EVENT.search(_words(name)))


def named_future(name: str) -> bool:
    return bool(_FUTURE.search(_words(name)))


def named_units(name: str) -> list[str]:
    """The keys of the units in a name such as `total_sqft` or `Area (m²)`, the last first."""
    words = _words(name).split()
    phrases = ("".join(words[at : at + length]) for at in reversed(range(len(words))) for length in (2, 1))
    return [key for key in map(unit_key, phrases) if key in KNOWN_UNITS and key != "in"]


def named_key(name: str) -> bool:
    """Whether the values stand for things, as those of `listing_id` and `agent_id` do."""
    return bool(_KEY.search(_words(name)))


def named_numbering(name: str) -> bool:
    """Whether the name is often given to row numbers, but to other things too."""
    return bool(_NUMBERING.search(_words(name)))


def is_id(name: str, sample: CellCounts, unnamed_index: bool) -> bool:
    """Whether the column only tells rows apart. A house that was sold twice repeats its id."""
    cells = sample.total()
    if len(sample) < max(1, 0.8 * cells):
        return False
    if named_key(name):
        return True
    if unnamed_index or named_numbering(name):
        whole = [int(text) for text in (each.removesuffix(".0") for each in sample) if _is_whole(text)]
        if len(whole) == len(sample):
            return cells >= _ENOUGH_TO_TELL or max(whole) - min(whole) < 2 * cells
        return named_numbering(name) and all(re.search(r"[^\d.,+-]", text) for text in sample)
    return len(sample) == cells >= _ENOUGH_TO_TELL and all(map(_CODE.fullmatch, sample))


def _is_whole(text: str) -> bool:
    return text.isdecimal() and len(text) < 40


def are_padded_codes(sample: CellCounts) -> bool:
    """Digits of one width with leading zeros, such as 02134, are labels unless nearly all differ."""
    widths = set(map(len, sample))
    return (
        len(widths) == 1
        and min(widths) >= 3
        and all(map(str.isdecimal, sample))
        and any(text.startswith("0") for text in sample)
        and (widths == {5} or 2 * len(sample) <= sample.total())
    )


def are_long_codes(sample: CellCounts) -> bool:
    """Whole numbers of one width that float64 would round."""
    return all(text.isdecimal() and len(text) > 15 for text in sample) and len(set(map(len, sample))) <= 2
