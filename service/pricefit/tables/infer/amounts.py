"""Finds the prices in a column that was stored as a category, because of cells such as "ask agent"."""

from collections import Counter
from statistics import median

from pricefit.schemas.datasets import ReadOptions
from pricefit.tables.infer.samples import ColumnHints, ColumnSample, infer_locale
from pricefit.tables.infer.types import infer_type
from pricefit.tables.parse.cells import ColumnParser

MOST_GRADES, LEAST_PRICE = 10, 100
"""At most so many distinct numbers, with a median under this price, are classes: 1, 2, 3 and "studio", say."""
SAMPLE = 5_000


def parser_of_amounts(name: str, labels: list[str]) -> ColumnParser | None:
    """How to read the labels as numbers, if they are amounts mixed with text."""
    sample = ColumnSample(ColumnHints(name, type="number"), Counter(labels[:: len(labels) // SAMPLE + 1]), typed=False)
    parser = infer_type(sample, infer_locale([sample], [], ".", ReadOptions())).parser
    bare = [each for each, _ in sample.numerals if (not each.unit or each.currency) and not each.up_to]
    values = {abs(each.value(parser.decimal) or 0) for each in bare}
    is_mixed = len(bare) < len(sample.labels) or len({each.currency for each in bare}) > 1
    if not is_mixed or len(values) < 2:
        return None
    are_amounts = parser.currency or len(values) > MOST_GRADES or median(values) >= LEAST_PRICE
    return parser.model_copy(update={"unit": parser.unit * bool(parser.currency)}) if are_amounts else None
