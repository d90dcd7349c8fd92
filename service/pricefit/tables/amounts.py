"""Finds the prices in a column that was stored as a category, because of cells such as "ask agent"."""

from collections import Counter
from statistics import median

from pricefit.schemas.datasets import ReadOptions
from pricefit.tables.cells import Reading
from pricefit.tables.evidence import Brief, Evidence, find_convention
from pricefit.tables.guessing import guess_column

MOST_GRADES, LEAST_PRICE = 10, 100
"""A few small numbers beside text, such as 1, 2, 3 and "studio", are classes."""
SAMPLE = 5_000


def reading_of_amounts(name: str, labels: list[str]) -> Reading | None:
    """How to read the labels as numbers, if they are amounts mixed with text."""
    evidence = Evidence(Brief(name, type="number"), Counter(labels[:: len(labels) // SAMPLE + 1]), typed=False)
    reading = guess_column(evidence, find_convention([evidence], 0, ".", ReadOptions())).reading
    bare = [each for each, _ in evidence.numerals if not each.unit or each.currency]
    values = {abs(each.value(reading.decimal) or 0) for each in bare}
    is_mixed = len(bare) < len(evidence.labels) or len({each.currency for each in bare}) > 1
    if not is_mixed or len(values) < 2:
        return None
    are_amounts = reading.currency or len(values) > MOST_GRADES or median(values) >= LEAST_PRICE
    return reading.model_copy(update={"unit": reading.unit * bool(reading.currency)}) if are_amounts else None
