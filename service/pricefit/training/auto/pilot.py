"""A quick additive fit to a sample, which every later choice builds on."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from pricefit.model.fields import Floats, Integers, Rows
from pricefit.model.learned import LearnedDesign
from pricefit.training.auto.evidence import Groups, Tuned, tune
from pricefit.training.auto.tempering import suspects, temper
from pricefit.training.reduction import Gram, indicators
from pricefit.training.summary import Summary

ROUNDS, FIRST_STRENGTH = 4, 5.0


class Family(IntEnum):
    TREND = 0
    RAMP = 1
    GAP = 2
    LEVEL = 3
    WORD = 4


@dataclass(frozen=True)
class Pilot:
    """`rows` are distinct, and in random order."""

    design: LearnedDesign
    rows: Rows
    target: Floats
    summary: Summary
    tuned: Tuned

    @classmethod
    def fit(cls, design: LearnedDesign, rows: Rows, target: Floats, rounds: int = ROUNDS) -> "Pilot":
        (gram := Gram(design)).add(rows, target)
        summary = gram.summary()
        keys, of_column = np.unique(owners_of(design) * len(Family) + families_of(design), return_inverse=True)
        groups = Groups(of_column, keys % len(Family), np.full(len(keys), FIRST_STRENGTH))
        return cls(design, rows, target, summary, tune(summary, len(rows), groups, rounds))

    def tempered(self) -> "Pilot":
        """Fitted again, with its far-off targets pulled in."""
        far, target = suspects(self.residuals), self.target.copy()
        summary, target[far] = temper(self.summary, self.tuned, self.design.matrix(self.rows.take(far)), target[far])
        return Pilot(self.design, self.rows, target, summary, tune(summary, len(target), self.tuned.groups, rounds=2))

    @property
    def means(self) -> Floats:
        return self.summary.mean[:-1]

    @property
    def weights(self) -> Floats:
        return self.tuned.weights

    def project(self, projection: Floats, rows: Rows | None = None) -> Floats:
        """The additive features of these rows, or of the sample, times `projection`: (columns, k) → (n, k)."""
        dense, slots = self._features if rows is None else (self.design.dense(rows), indicators(self.design, rows))
        product: Floats = dense @ projection[: dense.shape[1]] + slots @ projection[dense.shape[1] :]
        return product

    def predict(self, rows: Rows | None = None) -> Floats:
        return self.project(self.weights, rows) + float(self.target.mean() - self.means @ self.weights)

    @property
    def trends(self) -> Floats:
        """(n, numeric fields)"""
        return self._features[0][:, : len(self.design.fills)]

    @cached_property
    def residuals(self) -> Floats:
        return self.target - self.predict()

    @cached_property
    def _features(self) -> tuple[Floats, Any]:
        return self.design.dense(self.rows), indicators(self.design, self.rows)


def owners_of(design: LearnedDesign) -> Integers:
    """Each additive column's field, counting the numeric fields first."""
    return np.concatenate([np.arange(len(design.fills)), design.curves.owners, design.owners])


def families_of(design: LearnedDesign) -> Integers:
    first_word = int(design.words[0].first_slot) if design.words else len(design.owners)
    gaps = len(design.gapped)
    counts = [len(design.fills), len(design.curves.owners), gaps, first_word - gaps, len(design.owners) - first_word]
    return np.repeat(list(Family), counts)
