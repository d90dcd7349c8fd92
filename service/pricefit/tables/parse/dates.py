"""Dates in their usual spellings, as whole days since 1970-01-01. The time of day is dropped."""

import re
from datetime import date, timedelta

_EPOCH = date(1970, 1, 1)
_SERIAL_OF_EPOCH = 25_569  # spreadsheets count days from 1899-12-30

_MONTH_NAMES = [
    "january januar janvier janv enero ene janeiro gennaio januari",
    "february februar février févr febrero fevereiro fev febbraio februari",
    "march märz mär mrz mars marzo março maart",
    "april avril avr abril abr aprile",
    "may mai mayo maio maggio mei",
    "june juni juin junio junho giugno",
    "july juli juillet juil julio julho luglio",
    "august août agosto ago augustus",
    "september sept septembre septiembre setembro settembre",
    "october oktober okt octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember dez décembre déc diciembre dic dezembro dicembre",
]
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in (names[:3], *names.split())}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = r"(?:(?:t|,? )\d\d?(?::\d\d){1,2}(?:[.,]\d+)?|t\d{6})(?: ?[ap]m)?"
_ZONE = r"(?: ?(?:z|utc|gmt))?(?: ?[-+][\d:]{2,5})?"
# Each spelling below is a string of these parts. "?" is a day and a month in either order.
_PARTS = {
    "Y": r"(?P<year>[12]\d{3})",
    "y": r"(?P<year>[12]\d{3}|\d\d)",
    "M": r"(?P<month>\d\d?)",
    "N": r"(?P<month>[^\W\d]{3,10})\.?",
    "D": r"(?P<day>\d\d?)(?:st|nd|rd|th)?",
    "?": r"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)(?P=mark) ?",
    "#": r"(?P<month>\d\d)(?P<day>\d\d)",
    "-": "[-/]",
    ".": "[-/.]",
    " ": "(?:[-/ ]|[.,] | de )?",
}
_SPELLINGS = [
    re.compile(f"{_WEEKDAY}{''.join(_PARTS[part] for part in spelling)}(?:{_CLOCK}{_ZONE})?")
    for spelling in ("Y.M.D", "?y", "Y#", "Y-M", "M-Y", "N y", "D N y", "N D y", "Y N D")
]
_HAS_YEAR = re.compile(r"\d\d").search  # spares most other text a try at each spelling
TIMESTAMP = rf"(?i-u)^(\d+[-/.]\d+[-/.]\d+){_CLOCK}{_ZONE}$"
"""For Polars: a date in digits with a time of day. Its group is the date alone."""
_SERIAL = re.compile(r"([1-6]\d{4})(?:[.,]\d+)?")


def parse_both_ways(text: str) -> tuple[float | None, float | None]:
    """The day that tidy `text` names if the day comes first, and if the month does. Most spellings give one day."""
    text = text.lower()
    if not _HAS_YEAR(text):
        return None, None
    for spelling in _SPELLINGS:
        if match := spelling.fullmatch(text):
            parts = match.groupdict()
            if "first" in parts:
                year, first, second = match.group("year", "first", "second")
                return _days(year, second, first), _days(year, first, second)
            return (days := _days(parts["year"], parts["month"], parts.get("day", "1"))), days
    return None, None


def _days(year: str, month: str, day: str) -> float | None:
    century = 0 if int(year) >= 100 else 2000 if int(year) < 69 else 1900
    try:
        return float((date(century + int(year), _MONTHS.get(month) or int(month), int(day)) - _EPOCH).days)
    except ValueError:
        return None


def parse_serial(text: str) -> float | None:
    """The day that a spreadsheet's serial number stands for, from 1927 to 2091."""
    match = _SERIAL.fullmatch(text)
    return float(int(match[1]) - _SERIAL_OF_EPOCH) if match else None


def iso_date(days: float) -> str:
    return (_EPOCH + timedelta(days=round(days))).isoformat()
