"""A quick additive fit to a sample, which every later choice builds on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pricefit.model.features.matrix import FeatureMatrix
from pricefit.model.fields import Floats, Rows
from pricefit.training.auto.additive import AdditiveFeatures, Family
from pricefit.training.auto.evidence import Groups, Tuned, tune
from pricefit.training.auto.huber import clip_targets, largest_errors
from pricefit.training.linalg.accumulators import GramAccumulator
from pricefit.training.linalg.statistics import Statistics

ROUNDS, FIRST_STRENGTH, ROWS_IN_CACHE = 4, 5.0, 256


@dataclass(frozen=True)
class PilotFit:
    """An additive ridge regression on a sample. Its `rows` must be distinct, and in random order."""

    features: AdditiveFeatures
    rows: Rows
    target: Floats
    statistics: Statistics
    tuned: Tuned

    @classmethod
    def of(cls, features: AdditiveFeatures, rows: Rows, target: Floats, rounds: int = ROUNDS) -> PilotFit:
        (gram := GramAccumulator(features.encoder)).add(rows, target)
        statistics = gram.statistics()
        keys, of_column = np.unique(features.fields * len(Family) + features.families, return_inverse=True)
        groups = Groups(of_column, keys % len(Family), np.full(len(keys), FIRST_STRENGTH))
        return cls(features, rows, target, statistics, tune(statistics, len(rows), groups, rounds))

    def with_huber_loss(self) -> PilotFit:
        """Returns the fit again under Huber's loss, with its outlying targets clipped."""
        far, target = largest_errors(self.residuals), self.target.copy()
        x = self.features.encoder.toarray(self.rows.take(far))
        statistics, target[far] = clip_targets(self.statistics, self.tuned, x, target[far])
        tuned = tune(statistics, len(target), self.tuned.groups, rounds=2)
        return PilotFit(self.features, self.rows, target, statistics, tuned)

    @property
    def means(self) -> Floats:
        return self.statistics.mean[:-1]

    @property
    def weights(self) -> Floats:
        return self.tuned.weights

    def project(self, projection: Floats) -> Floats:
        """Returns the sample's features times a (columns, k) `projection`, as (n, k)."""
        product: Floats = self._x.times(projection)
        return product

    def spread_of(self, projection: Floats) -> Floats:
        """Returns the standard deviation of each column of `project(projection)`."""
        variances = np.einsum("jk,jk->k", self.statistics.covariance[:-1, :-1] @ projection, projection)
        spread: Floats = np.sqrt(variances.clip(0))
        return spread

    def predict(self, rows: Rows | None = None) -> Floats:
        """Returns the outputs for `rows`, or by default for the sample."""
        pieces = [self._x] if rows is None else map(self.features.encoder.encode, rows.pieces(ROWS_IN_CACHE))
        products = np.concatenate([x.times(self.weights[:, None])[:, 0] for x in pieces])
        outputs: Floats = products + self.target.mean() - self.means @ self.weights
        return outputs

    @property
    def trends(self) -> Floats:
        """(n, numeric fields): the sample's trend columns, as `Splines` defines them."""
        trends: Floats = self._x.dense[:, : len(self.features.splines.fills)]
        return trends

    @cached_property
    def residuals(self) -> Floats:
        return self.target - self.predict()

    @cached_property
    def _x(self) -> FeatureMatrix:
        return self.features.encoder.encode(self.rows)
