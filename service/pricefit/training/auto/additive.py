"""The features that look at one column at a time: splines, levels and words."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
from scipy import stats

from pricefit.model.features.block import InputBlock
from pricefit.model.features.calendar import WEEK, Calendar
from pricefit.model.features.encoder import FeatureEncoder, with_inputs
from pricefit.model.features.one_hot import OneHot
from pricefit.model.features.splines import Splines
from pricefit.model.features.text import Text, words_of
from pricefit.model.features.words import Words
from pricefit.model.fields import MISSING, Field, Fields, Flags, Floats, Integers, Rows
from pricefit.tables.parse.cells import ColumnParser
from pricefit.training.auto.inputs import inputs_for
from pricefit.training.auto.splines import splines_for
from pricefit.training.auto.words import common_words
from pricefit.training.data.levels import PLAIN, Pooling, one_hot_for

FEW_LEVELS, FEWEST_ROWS = 100, 3
"""These let more rare levels have a weight than in a plain linear model, since here a penalty shrinks them."""
LEVEL_COLUMNS = 900
"""The number of one-hot columns that the categories with many levels share."""
FEWEST_FIELDS, MOST_FIELDS = 100, 600
"""The model keeps at most one field for every two rows, but that limit is clipped to this range."""
SMALL_TABLE = 1_000
"""With fewer rows, a number taken from a date or a text is kept only if it is significant, since it adds noise.

The weekday must be significant in a table of any size, since few markets have a weekly cycle.
"""


class Family(IntEnum):
    """The type of a column. Weights of one family are expected to need similar penalties."""

    TREND = 0
    RAMP = 1
    TAIL = 2
    GAP = 3
    LEVEL = 4
    WORD = 5


@dataclass(frozen=True)
class AdditiveFeatures:
    inputs: list[InputBlock]
    splines: Splines
    is_tail: Flags
    """Whether each ramp lies in a tail of its number."""
    one_hot: OneHot
    words: list[Words]
    numeric: int
    """How many numbers a row has, including those that the input blocks add."""
    signs: Integers
    """The monotonic constraint on each of the table's own numbers: 1 for rising, −1 for falling, or 0 for none."""

    @cached_property
    def is_free(self) -> Flags:
        """Whether each column has no monotonic constraint. Kernels and networks could break one, so see only these."""
        return ~np.isin(self.fields, np.flatnonzero(self.signs))

    @cached_property
    def encoder(self) -> FeatureEncoder:
        return FeatureEncoder.of(*self.inputs, self.splines, self.one_hot, *self.words)

    @cached_property
    def fields(self) -> Integers:
        """Each column's field, counting the numbers first."""
        trends, of_words = self.splines.fields, (np.full(each.width, self.numeric + each.field) for each in self.words)
        return np.concatenate([trends, trends[self.splines.owners], self.one_hot.fields, *of_words])

    @cached_property
    def families(self) -> Integers:
        """Each column's `Family`."""
        return np.concatenate(
            [
                np.full(len(self.splines.fields), Family.TREND),
                np.where(self.is_tail, Family.TAIL, Family.RAMP),
                np.where(self.one_hot.is_level, Family.LEVEL, Family.GAP),
                np.full(sum(each.width for each in self.words), Family.WORD),
            ]
        )


class FeatureChooser:
    """Chooses additive features for one table."""

    def __init__(self, fields: Fields, sample: Rows) -> None:
        self._inputs, sources = inputs_for(fields, sample)
        self._texts = [Text(field.levels, words_of) for field in fields.categorical]
        self._numeric, self._categorical = [*fields.numeric, *sources], fields.categorical
        self._fields = fields
        self.names = [field.name for field in (*self._numeric, *self._categorical)]
        """For each field number in `AdditiveFeatures.fields`, the name of the table's column that it comes from."""

    def features(self, rows: Rows, target: Floats, may_warp: bool) -> AdditiveFeatures:
        """Chooses the features from `rows` alone. The target is used only to drop fields that would add noise.

        With `may_warp`, a skewed number may be put on a logarithmic scale.
        """
        rows, own = with_inputs(rows, self._inputs), self._fields.numeric
        is_kept = _most_predictive(rows, target)
        is_weekday = [period == WEEK for each in self._inputs if isinstance(each, Calendar) for period in each.periods]
        for j in range(len(own), len(self._numeric)):
            if len(rows) < SMALL_TABLE or any(is_weekday[j - len(own) :][:1]):
                is_kept[j] &= _is_significant(rows.numbers[:, j], target)
        fields, kept = self._counted(rows, is_kept), np.flatnonzero(is_kept[: len(self._numeric)])
        extremes = np.nan_to_num([np.fmin.reduce(rows.numbers), np.fmax.reduce(rows.numbers)])
        extremes[:, : len(own)] = [[field.low for field in own], [field.high for field in own]]
        is_amount = [may_warp and self._numeric[j].reading.type != "date" for j in kept]
        splines, is_tail = splines_for(kept, rows.numbers[:, kept], extremes[:, kept], is_amount)
        one_hot = one_hot_for(fields, len(rows), _pooling(fields)).block
        # With shares of 0, an unknown level adds nothing. The penalty makes that the average level.
        one_hot = replace(one_hot, shares=np.zeros(one_hot.width))
        words = common_words(fields, self._texts)
        return AdditiveFeatures(
            self._inputs, splines, is_tail, one_hot, words, len(self._numeric), self._fields.signs[: len(own)]
        )

    def _counted(self, rows: Rows, is_kept: Flags) -> Fields:
        """Returns the fields with their counts taken from `rows`. A field that is not kept gets counts of 0."""
        gaps = (np.isnan(rows.numbers).sum(axis=0) * is_kept[: len(self._numeric)]).tolist()
        number = ColumnParser(type="number")
        features = [
            Field(name=field.name, reading=number if field.is_category else field.reading, missing=count)
            for field, count in zip(self._numeric, gaps, strict=True)
        ]
        for field, codes, kept in zip(self._categorical, rows.codes.T, is_kept[len(self._numeric) :], strict=True):
            missing, *counts = (np.bincount(codes - MISSING, minlength=len(field.levels) + 1) * kept).tolist()
            features.append(field.model_copy(update={"missing": missing, "counts": counts}))
        return Fields(features=features, target=self._fields.target)


def _pooling(fields: Fields) -> Pooling:
    """Returns the limits on one-hot encoding.

    Numbers and categories with few levels do not count against LEVEL_COLUMNS, until the total width reaches a plain
    linear model's limit.
    """
    levels = (np.count_nonzero(field.counts) for field in fields.categorical)
    others = 2 * len(fields.features) + sum(count for count in levels if count <= FEW_LEVELS)
    left_out = max(0, len(fields.features) - MOST_FIELDS)
    return Pooling(FEW_LEVELS, FEWEST_ROWS, min(PLAIN.width + 2 * left_out, LEVEL_COLUMNS + int(others)))


def _most_predictive(rows: Rows, target: Floats) -> Flags:
    """Flags the fields to keep: all, or if the rows are too few, those that singly explain most of the target."""
    count, limit = rows.numbers.shape[1] + rows.codes.shape[1], np.clip(len(rows) // 2, FEWEST_FIELDS, MOST_FIELDS)
    if count <= limit:
        return np.ones(count, bool)
    y = (target - target.mean()) / (target.std() or 1)
    ranks = stats.rankdata(np.nan_to_num(rows.numbers, nan=-np.inf), axis=0) - (len(y) + 1) / 2
    scores = [*(y @ ranks) ** 2 / np.square(ranks).sum(axis=0).clip(1) - 1]
    for codes in rows.codes.T - MISSING:  # the sum of squares between levels, less what chance would give
        sizes = np.bincount(codes)
        scores.append(np.sum(np.bincount(codes, y) ** 2 / sizes.clip(1)) - np.count_nonzero(sizes) + 1)
    is_kept: Flags = np.argsort(np.argsort(-np.array(scores), kind="stable")) < limit
    return is_kept


def _is_significant(numbers: Floats, target: Floats) -> bool:
    """Whether an F-test finds that the target differs among up to eight quantile bands of the number."""
    bands = np.searchsorted(np.sort(numbers)[:: len(numbers) // 14 + 1][1::2], numbers, "right")
    groups = [target[bands == band] for band in np.unique(bands)]
    return 1 < len(groups) < len(target) and bool(np.ptp(target)) and bool(stats.f_oneway(*groups).pvalue < 0.01)
