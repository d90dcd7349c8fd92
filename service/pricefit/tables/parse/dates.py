"""Dates in their usual spellings, as whole days since 1970-01-01. The time of day is dropped."""

import re
from datetime import date, timedelta

from pricefit.tables.parse.languages import month_numbers

_EPOCH = date(1970, 1, 1)
_SERIAL_OF_EPOCH = 25_569  # spreadsheets count days from 1899-12-30

YEARS_AHEAD = 10
"""How far in the future a two-digit year may lie, unless its column says otherwise."""
TICKS_PER_DAY = 86_400, 86_400 * 10**3, 86_400 * 10**6, 86_400 * 10**9
"""Unix time in seconds, milliseconds, microseconds and nanoseconds."""

_ENGLISH = "january february march april may june july august september october november december"
_MONTHS = {key: month for month, name in enumerate(_ENGLISH.split(), 1) for key in (name, name[:3])} | {"mrz": 3}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = r"(?:(?:t|,? )\d\d?(?::\d\d){1,2}(?:[.,]\d+)?|t\d{6})(?: ?[ap]m)?"
_ZONE = r"(?: ?(?:z|utc|gmt))?(?: ?[-+][\d:]{2,5})?"
# Each spelling below is a string of these parts. "?" is a day and a month in either order.
_PARTS = {
    "Y": r"(?P<year>[12]\d{3})",
    "y": r"(?P<year>[12]\d{3}|\d\d)",
    "M": r"(?P<month>\d\d?)",
    "N": r"(?P<month>[^\W\d]{3,12})\.?",
    "D": r"(?P<day>\d\d?)(?:st|nd|rd|th)?",
    "?": r"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)(?P=mark) ?",
    "#": r"(?P<month>\d\d)(?P<day>\d\d)(?:[0-2]\d(?:[0-5]\d){0,2})?",
    "Q": "q(?P<quarter>[1-4])",
    "-": "[-/]",
    "年": "[年년] ?",
    ".": r"(?:[-/]|\. ?|[年月년월] ?)",
    "$": r"(?:[.月日월일]| ?[гr]\.?)?",
    " ": "(?:[-/ ]|[.,] | de )?",
}
_SPELLINGS = [
    re.compile(f"{_WEEKDAY}{''.join(_PARTS[part] for part in spelling)}(?:{_CLOCK}{_ZONE})?")
    for spelling in ("Y.M.D$", "?y$", "Y#", "Y-M", "Y年M$", "M-Y", "N y", "D N y$", "N D y", "Y N D", "Y Q", "Q Y")
]
_IS_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d").fullmatch
_HAS_YEAR = re.compile(r"\d\d").search  # spares most other text a try at each spelling
TIMESTAMP = rf"(?i-u)^(\d+[-/.]\d+[-/.]\d+){_CLOCK}{_ZONE}$"
"""For Polars: a date in digits with a time of day. Its group is the date alone."""
_SERIAL = re.compile(r"([1-6]\d{4})(?:[.,]\d+)?")
_YEAR_AND_MONTH = re.compile(r"(1[6-9]\d\d|20\d\d)(\d\d)?(?:\.0)?")
_TICKS = re.compile(r"-?\d{1,19}(?:\.\d+)?(?:e\+?1\d)?")


def parse_iso(text: str) -> float | None:
    """The day of a date that is written exactly as YYYY-MM-DD. It is several times quicker than `parse_both_ways`."""
    try:
        return float((date.fromisoformat(text) - _EPOCH).days) if _IS_ISO(text) else None
    except ValueError:
        return None


def parse_both_ways(text: str, years_ahead: int = YEARS_AHEAD) -> tuple[float | None, float | None]:
    """The day that tidy `text` names if the day comes first, and if the month does. Most spellings give one day."""
    if not (parts := _date_parts(text)):
        return None, None
    if (year := int(parts["year"])) < 100:
        latest = date.today().year + years_ahead
        year = latest - (latest - year) % 100
    if "first" in parts:
        return _days(year, parts["second"], parts["first"]), _days(year, parts["first"], parts["second"])
    month = parts.get("month") or str(3 * int(parts["quarter"]) - 2)
    return (days := _days(year, month, parts.get("day", "1"))), days


def years_until(text: str) -> int | None:
    """If the date has a two-digit year, the years until the next one that ends in those digits."""
    parts = _date_parts(text)
    return (int(parts["year"]) - date.today().year) % 100 if parts and len(parts["year"]) == 2 else None


def _date_parts(text: str) -> dict[str, str] | None:
    if _HAS_YEAR(text := text.lower()):
        for spelling in _SPELLINGS:
            if match := spelling.fullmatch(text):
                return match.groupdict()
    return None


def _days(year: int, month: str, day: str) -> float | None:
    number = int(month) if month.isdecimal() else _MONTHS.get(month) or month_numbers().get(month.casefold(), 0)
    try:
        return float((date(year, number, int(day)) - _EPOCH).days)
    except ValueError:
        return None


def parse_serial(text: str) -> float | None:
    """The day that a short number stands for: a spreadsheet's serial from 1927 to 2091, 201911, or 2019."""
    if match := _SERIAL.fullmatch(text):
        return float(int(match[1]) - _SERIAL_OF_EPOCH)
    match = _YEAR_AND_MONTH.fullmatch(text)
    return _days(int(match[1]), match[2] or "1", "1") if match else None


def parse_unix_time(text: str, ticks_per_day: int) -> float | None:
    """The day, in UTC, within three centuries of 1970. A number of up to eight digits is something else."""
    days = float(text) // ticks_per_day if len(text) > 8 and _TICKS.fullmatch(text) else None
    return days if days is not None and abs(days) < 110_000 else None


def today() -> int:
    return (date.today() - _EPOCH).days


def iso_date(days: float) -> str:
    return (_EPOCH + timedelta(days=round(days))).isoformat()
