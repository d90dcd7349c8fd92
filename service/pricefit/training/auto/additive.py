"""The features that look at one column at a time: curves, levels and words."""

import numpy as np

from pricefit.model.fields import MISSING, Fields, Rows
from pricefit.model.learned import LearnedDesign
from pricefit.training.auto.curves import curves_for
from pricefit.training.auto.vocabulary import Text, common_words
from pricefit.training.slots import PLAIN, Pooling, lay_out

FEW_LEVELS, FEWEST_ROWS = 100, 3
"""A penalty keeps a rare level from doing harm, so more of them keep a weight than in a plain line."""
ROOM = 900
"""For the levels of columns that have many."""


class Additive:
    """Makes additive designs for one table."""

    def __init__(self, fields: Fields) -> None:
        self._fields, self._texts = fields, [Text(field.levels) for field in fields.categorical]

    def design(self, rows: Rows, may_warp: bool) -> LearnedDesign:
        """Learned from `rows` alone, with no look at the target."""
        fields = _recounted(self._fields, rows)
        plain = lay_out(fields, len(rows), _pooling(fields)).design
        words, owners = common_words(fields, self._texts, first_slot=len(plain.owners)), plain.owners
        for each in words:
            owners = np.append(owners, np.full(len(each), len(fields.numeric) + each.field))
        is_amount = [may_warp and field.reading.type == "number" for field in fields.numeric]
        # With shares of 0, an unknown level sets no slot. The penalty makes that the average level.
        arrays = (plain.fills, plain.gapped, plain.slot_of, plain.starts, owners, np.zeros(len(owners)))
        return LearnedDesign(*arrays, curves_for(plain.dense(rows), is_amount), tuple(words))


def _pooling(fields: Fields) -> Pooling:
    """Numbers and columns with few levels take no room from the rest, until a plain line's limit is reached."""
    levels = (np.count_nonzero(field.counts) for field in fields.categorical)
    others = 2 * len(fields.features) + sum(count for count in levels if count <= FEW_LEVELS)
    return Pooling(FEW_LEVELS, FEWEST_ROWS, min(PLAIN.width, ROOM + int(others)))


def _recounted(fields: Fields, rows: Rows) -> Fields:
    """The fields as they would be had the table held only `rows`."""
    changed = {}
    for field, column in zip(fields.numeric, rows.numbers.T, strict=True):
        known = column[~np.isnan(column)]
        changed[field.name] = {"missing": len(column) - len(known), "median": np.median(known) if len(known) else 0}
    for field, codes in zip(fields.categorical, rows.codes.T, strict=True):
        missing, *counts = np.bincount(codes - MISSING, minlength=len(field.levels) + 1).tolist()
        changed[field.name] = {"missing": missing, "counts": counts}
    features = [field.model_copy(update=changed[field.name]) for field in fields.features]
    return Fields(features=features, target=fields.target)
