"""Kernel features: how similar a row is to each of a set of centres."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.features.block import DerivedBlock
from pricefit.model.fields import Flags, Floats


@dataclass(frozen=True)
class Kernel(DerivedBlock):
    """A Matérn kernel of the distance r from a row to each centre, in a learned space."""

    projection: Floats
    """(base columns, dimensions): the linear map from a row's other features to that space."""
    centres: Floats
    smoothness: Floats
    """Scalar. The kernel is (1 + smoothness·r)·exp(−r): Matérn 3/2 for 1, and the rougher Matérn 1/2 for 0."""
    is_single: Flags = field(default_factory=lambda: np.array(False))
    """Scalar: whether the kernel was fitted in single precision. If so it is served in it too, at twice the speed."""

    @property
    def width(self) -> int:
        return len(self.centres)

    @property
    def input_weights(self) -> Floats:
        return self.projection

    def encode(self, sums: Any, xp: Any = NUMPY_OPS) -> Any:
        if self.is_single:
            return xp.astype(self.similarities(sums, xp, np.float32), sums.dtype)
        return self.similarities(sums, xp)

    def similarities(self, points: Any, xp: Any = NUMPY_OPS, dtype: Any = None) -> Any:
        """Returns the kernel's (points, centres) values, in `dtype` or else in the points' precision."""
        r = distances(points, self._centre_terms, xp, dtype)
        decay = xp.exp(-r)
        if self.smoothness:
            r += 1
            decay *= r
        return decay

    @cached_property
    def _centre_terms(self) -> Floats:
        return centre_terms(self.centres)


def centre_terms(centres: Floats) -> Floats:
    """Returns a column [−2c, 1, |c|²] for each centre c. Adding 1e-8 to |c|² keeps the distance smooth at 0."""
    return np.vstack([-2 * centres.T, np.ones(len(centres)), np.square(centres).sum(1) + 1e-8])


def distances(points: Any, terms: Any, xp: Any = NUMPY_OPS, dtype: Any = None) -> Any:
    """Returns the (points, centres) distances, given the centres' `centre_terms`.

    One matrix product gives |p|² − 2p·c + |c|² for every pair. Large numbers cancel in it, so it keeps the points'
    precision, and only its result is cast to `dtype`.
    """
    lengths = xp.sum(points * points, axis=1)[:, None]
    squares = xp.concatenate([points, lengths, lengths * 0 + 1], axis=1) @ terms
    return xp.sqrt(xp.abs(xp.astype(squares, dtype) if dtype else squares))
