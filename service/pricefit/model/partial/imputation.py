"""Fills a row's unknown fields in, from its known ones and from its neighbours."""

from dataclasses import dataclass

import numpy as np

from pricefit.model.features.numbers import filled
from pricefit.model.fields import UNSEEN, Fields, Flags, Floats, Integers, Rows
from pricefit.model.partial.neighbours import NEAR, Nearest

MOST_ROWS, MOST_REGRESSED = 3_000, 100
PREDICTABLE, COMMON = 0.5, 1 / 3


@dataclass(frozen=True)
class Imputer:
    """An unknown number is its regression on the known ones, plus the near neighbours' median error of that.

    An unknown level is the near neighbours' commonest, or a new one if none is common among them.
    """

    stored: Rows
    medians: Floats
    extremes: Floats
    numbers: Integers
    levels: Integers
    """The unknown fields of each type."""
    slopes: Floats
    """(numeric fields, unknown ones). They are 0 from an unknown one or one that is held to a direction, and for one
    that the others hardly predict.
    """

    @classmethod
    def of(cls, fields: Fields, stored: Rows, is_unknown: Flags) -> Imputer:
        medians, width = np.array([field.median for field in fields.numeric], float), len(fields.numeric)
        unknown, known = (
            np.flatnonzero(is_unknown[:width]),
            np.flatnonzero(~is_unknown[:width] & (fields.signs[:width] == 0))[:MOST_REGRESSED],
        )
        extremes = np.array([field.usual_extremes for field in fields.numeric]).reshape(-1, 2).T
        slopes = np.zeros((width, len(unknown)))
        if len(known) and len(unknown) and len(stored) > 5 * len(known):
            x = filled(stored.numbers[:: len(stored) // MOST_ROWS + 1], medians).clip(*extremes)
            scales = x.std(axis=0).clip(1e-150)
            z = (x - x.mean(axis=0)) / scales
            products = z[:, known].T @ z / len(z)
            weights = np.linalg.solve(products[:, known] + 1e-3 * np.eye(len(known)), products[:, unknown])
            weights *= np.sum(weights * products[:, unknown], axis=0) > PREDICTABLE
            slopes[known] = weights * scales[unknown] / scales[known, None]
        return cls(stored, medians, extremes, unknown, np.flatnonzero(is_unknown[width:]), slopes)

    def completed(self, rows: Rows, nearest: Nearest) -> Rows:
        near, numbers, codes = nearest.places[:, :NEAR], rows.numbers.copy(), rows.codes.copy()
        if len(self.numbers):
            others = filled(self.stored.numbers[near], self.medians)
            moved = others[..., self.numbers] + (filled(numbers, self.medians)[:, None] - others) @ self.slopes
            numbers[:, self.numbers] = np.sort(moved, axis=1)[:, near.shape[1] // 2].clip(
                *self.extremes[:, self.numbers]
            )
        if len(self.levels):
            theirs = self.stored.codes[near[..., None], self.levels]
            shares = (theirs[:, :, None] == theirs[:, None]).mean(axis=2)
            commonest = np.take_along_axis(theirs, shares.argmax(axis=1)[:, None], axis=1)[:, 0]
            codes[:, self.levels] = np.where(shares.max(axis=1) >= COMMON, commonest, UNSEEN)
        return Rows(numbers, codes, rows.unseen_labels)
