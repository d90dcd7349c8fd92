"""Which numbers are worth taking out of dates and texts."""

from collections import Counter

import numpy as np

from pricefit.model.features.block import InputBlock
from pricefit.model.features.calendar import WEEK, YEAR, Calendar
from pricefit.model.features.text import packed
from pricefit.model.features.text_numbers import TextNumbers, keyed, numbers_in
from pricefit.model.fields import UNSEEN, Field, Fields, Rows

SEASONS_DAYS = 540
"""The dates must span more days than this for a seasonal effect to be told apart from the market's trend."""
FEWEST_LEVELS, FEWEST_VALUES, LEAST_SHARE, MOST_NUMBERS = 12, 5, 0.15, 4
SAMPLED_LEVELS = 2_000


def inputs_for(fields: Fields, sample: Rows) -> tuple[list[InputBlock], list[Field]]:
    """Returns the input blocks, and the field that each of their numbers comes from. The target is not used."""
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
    """Whether the dates are fine enough to show a weekday, unlike dates that are all the first of a month."""
    days = np.unique(sample.numbers[:, j] // 1)
    return len(days) > 2 * WEEK and bool(np.nanmedian(np.diff(days)) < 2 * WEEK)


def _keys(field: Field) -> list[str]:
    """Returns the `TextNumbers.keys` to extract: units, then positions, that many levels have with varied values."""
    levels = [numbers_in(level) for level in field.levels[:: len(field.levels) // SAMPLED_LEVELS + 1]]

    def informative(numbers: list[tuple[str, float]]) -> list[str]:
        uses, values = Counter(key for key, _ in numbers), Counter(key for key, _ in set(numbers))
        common = (key for key, count in uses.most_common() if key and count >= LEAST_SHARE * len(levels))
        return [key for key in common if values[key] >= FEWEST_VALUES]

    units = informative([(unit, number) for level in levels for number, unit in level])[:MOST_NUMBERS]
    places = informative([pair for level in levels for pair in keyed(level, units).items() if pair[0] not in units])
    return (units + places)[:MOST_NUMBERS]
