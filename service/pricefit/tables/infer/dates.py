"""How a column of dates is written: the order of day and month, the century, and dates as numbers."""

import re

from pricefit.errors import quoted
from pricefit.schemas.common import Note
from pricefit.tables.infer import name_hints
from pricefit.tables.infer.numeric_dates import unix_ticks
from pricefit.tables.infer.samples import ColumnSample, FileLocale, InferredType
from pricefit.tables.notes import column_note
from pricefit.tables.parse.cells import ColumnParser
from pricefit.tables.parse.dates import YEARS_AHEAD, parse_serial, years_until

SWAPPABLE = r"^(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|1[0-2])"
"""An ISO date whose day could be a month."""

_ISO = re.compile(r"\d{4}-\d\d-\d\d").match


def infer_dates(sample: ColumnSample, locale: FileLocale) -> InferredType:
    name, like = sample.hints.name, sample.hints.like
    notes: list[Note] = []
    own = None if locale.day_first_given else sample.day_first
    known = own, locale.day_first, like.day_first if like else None
    day_first = next((order for order in known if order is not None), None)
    doubt = next((text for text, pair in sample.days.items() if pair[0] != pair[1]), None)
    unsure = day_first is None and doubt is not None
    if day_first is None and doubt:
        day_first = "." in doubt[:3] or locale.decimal == ","
        finding = f"was read {'day' if day_first else 'month'} first, but {quoted(doubt)} could be either"
        notes.append(column_note(name, "ambiguous_dates", finding, day_first=not day_first))
    ticks = unix_ticks(sample.values)
    # A lone year among whole dates is a bad cell, and not the first of January.
    serial = any(parse_serial(text) is not None and (len(text) > 4 or not sample.days) for text in sample.values)
    if serial or ticks:
        finding = f"holds {'Unix times' if ticks else 'numbers of days, months or years'}, read as dates"
        notes.append(column_note(name, "serial_dates", finding, "number"))
    years_ahead = _years_ahead(sample, notes)
    parser = ColumnParser(type="date", day_first=day_first, serial=serial, ticks_per_day=ticks, years_ahead=years_ahead)
    swap_dates = _is_half_swapped(sample, locale.swap_dates, notes)
    return InferredType("date", parser, tuple(notes), unsure, swap_dates)


def _years_ahead(sample: ColumnSample, notes: list[Note]) -> int:
    """How many years into the future a two-digit year in this column may lie.

    A year such as 55 shows that the column reaches far back, and limits it to one. A name such as `expiry` overrules
    that.
    """
    name, like = sample.hints.name, sample.hints.like
    waits = {text: years_until(text) or 0 for text in sample.days}
    is_far = any(YEARS_AHEAD < wait <= 50 for wait in waits.values())
    if name_hints.named_future(name):
        years = 70
    else:
        years = min(1 if is_far else YEARS_AHEAD, like.years_ahead if like else YEARS_AHEAD)
    if doubt := next((text for text, wait in waits.items() if 1 < wait <= 50), None):
        finding = f"has years of two digits, and {quoted(doubt)} was read as in the "
        finding += f"{'future' if waits[doubt] <= years else 'past'}. Four digits would leave no doubt"
        notes.append(column_note(name, "ambiguous_century", finding))
    return years


def _is_half_swapped(sample: ColumnSample, given: bool | None, notes: list[Note]) -> bool:
    """Whether a spreadsheet exchanged day and month in the dates that it could, and left the others as text.

    One that expects the month first turns 03/04/2024 into 4 March, and leaves 13/04/2024 alone.
    """
    converted = [text for text in sample.days if _ISO(text)]
    left = [pair for text, pair in sample.days.items() if not _ISO(text)]
    if not (converted and left and all(None in pair for pair in left)):
        return False
    if not all(re.match(SWAPPABLE, text) for text in converted) or given is not None:
        return bool(given) and all(re.match(SWAPPABLE, text) for text in converted)
    # Four in ten dates fall on the first twelve days of a month. Monthly figures all fall on one day.
    by_chance = 0.4 ** len({text[8:10] for text in converted}) * 0.6 ** len(left)
    is_sure = by_chance < 0.01 and len({text[8:10] for text in converted}) > 1
    finding = "has real dates only up to the 12th, and text after it, as when a spreadsheet exchanges day and month. "
    finding += f"Those such as {quoted(converted[0])} were {'changed back' if is_sure else 'left as they are'}"
    notes.append(column_note(sample.hints.name, "swapped_dates", finding, swap_dates=not is_sure))
    return is_sure
