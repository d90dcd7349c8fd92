"""The features that look at one column at a time: splines, levels and words."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from pricefit.model.features.encoder import FeatureEncoder
from pricefit.model.features.numbers import filled
from pricefit.model.features.one_hot import OneHot
from pricefit.model.features.splines import Splines
from pricefit.model.features.words import Words
from pricefit.model.fields import MISSING, Fields, Integers, Rows
from pricefit.training.auto.splines import splines_for
from pricefit.training.auto.words import Text, common_words
from pricefit.training.data.levels import PLAIN, Pooling, one_hot_for

FEW_LEVELS, FEWEST_ROWS = 100, 3
"""A penalty keeps a rare level from doing harm, so more of them keep a weight than in a plain line."""
ROOM = 900
"""For the levels of columns that have many."""


class Family(IntEnum):
    """Weights of one family are expected to need alike penalties."""

    TREND = 0
    RAMP = 1
    GAP = 2
    LEVEL = 3
    WORD = 4


@dataclass(frozen=True)
class AdditiveFeatures:
    splines: Splines
    one_hot: OneHot
    words: list[Words]

    @cached_property
    def encoder(self) -> FeatureEncoder:
        return FeatureEncoder.of(self.splines, self.one_hot, *self.words)

    @cached_property
    def fields(self) -> Integers:
        """Each column's field, counting the numeric fields first."""
        numeric = len(self.splines.fills)
        of_words = (np.full(each.width, numeric + each.field) for each in self.words)
        return np.concatenate([np.arange(numeric), self.splines.owners, self.one_hot.fields, *of_words])

    @cached_property
    def families(self) -> Integers:
        """Each column's."""
        gaps, words = len(self.one_hot.gapped), sum(each.width for each in self.words)
        counts = [len(self.splines.fills), len(self.splines.owners), gaps, self.one_hot.width - gaps, words]
        return np.repeat(list(Family), counts)


class FeatureChooser:
    """Chooses additive features for one table."""

    def __init__(self, fields: Fields) -> None:
        self._fields, self._texts = fields, [Text(field.levels) for field in fields.categorical]

    def features(self, rows: Rows, may_warp: bool) -> AdditiveFeatures:
        """From `rows` alone, with no look at the target."""
        fields = _recounted(self._fields, rows)
        medians = np.array([field.median for field in fields.numeric], float)
        is_amount = [may_warp and field.reading.type == "number" for field in fields.numeric]
        one_hot = one_hot_for(fields, len(rows), _pooling(fields)).block
        # With shares of 0, an unknown level adds nothing. The penalty makes that the average level.
        one_hot = replace(one_hot, shares=np.zeros(one_hot.width))
        splines = splines_for(filled(rows.numbers, medians), medians, is_amount)
        return AdditiveFeatures(splines, one_hot, common_words(fields, self._texts))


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
