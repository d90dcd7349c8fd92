"""Which numbers are worth taking out of dates and texts."""

from collections import Counter

import numpy as np

from pricefit.model.features.block import InputBlock
from pricefit.model.features.calendar import WEEK, YEAR, Calendar
from pricefit.model.features.text import packed
from pricefit.model.features.text_numbers import TextNumbers, keyed, numbers_in
from pricefit.model.fields import UNSEEN, Field, Fields, Rows

SEASONS_DAYS = 540
"""Over a shorter time, a season cannot be told from the market's trend."""
FEWEST_LEVELS, FEWEST_VALUES, LEAST_SHARE, MOST_NUMBERS = 12, 5, 0.15, 4
LOOKED_AT = 2_000


def inputs_for(fields: Fields, sample: Rows) -> tuple[list[InputBlock], list[Field]]:
    """The blocks, and the field that each of their numbers comes from. The target plays no part."""
    cycles = [
        (j, period)
        for j, field in enumerate(fields.numeric)
        if field.reading.type == "date" and field.name not in fields.directions
        for period, is_shown in ((YEAR, field.high - field.low > SEASONS_DAYS), (WEEK, _is_daily(sample, j)))
        if is_shown
    ]
    blocks: list[InputBlock] = []
    if cycles:
        blocks.append(Calendar(np.array([j for j, _ in cycles]), np.array([days for _, days in cycles], float)))
    sources = [fields.numeric[j] for j, _ in cycles]
    for j, field in enumerate(fields.categorical):
        if len(field.levels) >= FEWEST_LEVELS and not field.reading.postcode and (keys := _keys(field)):
            found = (keyed(numbers_in(level), keys) for level in field.levels)
            table = [[np.nan] * len(keys)] * -UNSEEN + [[each.get(key, np.nan) for key in keys] for each in found]
            blocks.append(TextNumbers(np.array(j), packed(keys), np.array(table)))
            sources += [field] * len(keys)
    return blocks, sources


def _is_daily(sample: Rows, j: int) -> bool:
    """Whether the dates are days, and not the firsts of months."""
    days = np.unique(sample.numbers[:, j] // 1)
    return len(days) > 2 * WEEK and bool(np.nanmedian(np.diff(days)) < 2 * WEEK)


def _keys(field: Field) -> list[str]:
    """The units, and then the places, that many levels have a number for, with several different values."""
    levels = [numbers_in(level) for level in field.levels[:: len(field.levels) // LOOKED_AT + 1]]

    def telling(numbers: list[tuple[str, float]]) -> list[str]:
        uses, values = Counter(key for key, _ in numbers), Counter(key for key, _ in set(numbers))
        common = (key for key, count in uses.most_common() if key and count >= LEAST_SHARE * len(levels))
        return [key for key in common if values[key] >= FEWEST_VALUES]

    units = telling([(unit, number) for level in levels for number, unit in level])[:MOST_NUMBERS]
    places = telling([pair for level in levels for pair in keyed(level, units).items() if pair[0] not in units])
    return (units + places)[:MOST_NUMBERS]
