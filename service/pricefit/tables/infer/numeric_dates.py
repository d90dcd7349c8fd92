"""Dates that are written as bare numbers."""

from collections.abc import Collection
from statistics import median_low

from pricefit.tables.infer.name_hints import named_date, named_event
from pricefit.tables.parse.dates import TICKS_PER_DAY, parse_both_ways, parse_serial, parse_unix_time, today

_START_OF_1990 = 7305


def unix_ticks(cells: Collection[str]) -> int:
    """If the cells are numbers so long that they must be Unix times, how many of their units make a day; else 0."""
    numbers = [digits for text in cells if (digits := text.lstrip("-").partition(".")[0]).isdecimal()]
    length = median_low(map(len, numbers or [""]))
    if length <= 8 or all(parse_both_ways(digits)[0] for digits in numbers):  # such as 20240315093000
        return 0
    return TICKS_PER_DAY[min(3, (length - 8) // 3)]


def are_numeric_dates(name: str, cells: Collection[str]) -> bool:
    """Whole days of Unix milliseconds, as pandas writes dates, or else recent dates under a name such as `sold`."""
    cells = set(cells) - {""}
    if len(cells) > 2 and all(text.endswith("00000") and text.lstrip("-").isdecimal() for text in cells):
        ticks = unix_ticks(cells)
        if ticks >= TICKS_PER_DAY[1] and all(len(text) < 21 and int(text) % ticks == 0 for text in cells):
            return True
    if not (named_event(name) or named_date(name)):
        return False
    numbers = [text for text in cells if text[0].isdecimal() and text != "0"]
    ticks = unix_ticks(numbers)
    return 2 * len(numbers) > len(cells) and all(_is_recent(text, ticks) for text in numbers)


def _is_recent(text: str, ticks: int) -> bool:
    day = parse_unix_time(text, ticks) if ticks else parse_both_ways(text)[0] or parse_serial(text)
    return len(text.removesuffix(".0")) > 4 and day is not None and _START_OF_1990 <= day <= today() + 730
