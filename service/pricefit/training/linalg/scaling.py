"""The coordinates that descent works in, and the way back to the table's own units."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator

from pricefit.model.fields import Flags, Floats
from pricefit.model.forward import Layer
from pricefit.training.linalg.factor import Factor
from pricefit.training.linalg.penalty import Penalty
from pricefit.training.linalg.statistics import Statistics, reciprocal


class Scaling(NamedTuple):
    """Inputs are (x − centre)·basis, and the target is (y − origin)/unit. Its parts are arrays or tensors."""

    centre: Any
    basis: Any
    """(d, d), or (d,) for a diagonal."""
    origin: Any = 0.0
    unit: Any = 1.0

    @property
    def is_diagonal(self) -> bool:
        return len(self.basis.shape) == 1

    def inputs(self, x: Floats) -> Floats:
        scaled: Floats = (x - self.centre) * self.basis if self.is_diagonal else (x - self.centre) @ self.basis
        return scaled

    def targets(self, y: Floats) -> Floats:
        scaled: Floats = (y - self.origin) / self.unit
        return scaled

    def original(self, layers: Sequence[Layer]) -> list[Layer]:
        """Returns layers that compute the same function as `layers`, but on unscaled inputs and targets."""
        weights, bias = layers[0]
        weights = self.basis[:, None] * weights if self.is_diagonal else self.basis @ weights
        *hidden, (weights, bias) = Layer(weights, bias - (self.centre[None] @ weights)[0]), *layers[1:]
        return [*hidden, Layer(weights * self.unit, bias * self.unit + self.origin)]

    def scaled(self, layer: Layer, statistics: Statistics) -> Layer:
        """The inverse of `original` for one layer. `statistics` are those that the scaling was made from."""
        if self.is_diagonal:
            weights = reciprocal(self.basis)[:, None] * layer.weights
        else:  # whitened inputs have the identity as covariance, so a projection on them is this product
            weights = self.basis.T @ (statistics.covariance[:-1, :-1] @ layer.weights)
        return Layer(weights / self.unit, (layer.bias + self.centre @ layer.weights - self.origin) / self.unit)

    def after_z_scores(self, spread: Floats) -> tuple[Scaling, Scaling]:
        """Splits the input scaling into two: z-scores of the dense columns, whose `spread` is given, and the rest.

        The first is applied to the rows, and keeps a number such as a date within single precision. The second is
        applied to the weights, since applying it to a sparse column would fill in its zeros.
        """
        dense, sizes = len(spread), np.ones(len(self.centre))
        sizes[:dense] = np.where(spread > 0, spread, 1)
        centre = np.concatenate([np.zeros(dense), self.centre[dense:]])
        return Scaling(self.centre[:dense], 1 / sizes[:dense]), Scaling(centre, (self.basis.T * sizes).T)


def raw(width: int) -> Scaling:
    return Scaling(np.zeros(width), np.ones(width))


def z_scores(statistics: Statistics, is_sparse: Flags, learned: Penalty | None) -> Scaling:
    """Standardises the dense columns. Sparse ones are only centred, as a rare level's huge z-score upsets a batch."""
    return Scaling(statistics.mean[:-1], reciprocal(column_sizes(statistics, is_sparse, learned)))


def whitened(statistics: Statistics, factor: Factor, as_operator: bool = False) -> Scaling:
    """Returns the scaling that makes the inputs uncorrelated, with variance 1.

    The loss then curves equally in all directions, so any learning rate below 1 converges. `as_operator` avoids
    inverting a wide factor, but its basis can only be used to multiply weights.
    """
    if len(factor.kept) == len(statistics.mean) - 1:
        return Scaling(statistics.mean[:-1], _inverse_operator(factor.upper) if as_operator else factor.inverse)
    basis = np.zeros((len(statistics.mean) - 1,) * 2)
    basis[factor.kept, : len(factor.kept)] = factor.inverse
    return Scaling(statistics.mean[:-1], basis)


def _inverse_operator(upper: Floats) -> LinearOperator:
    solve, solve_transposed = (partial(linalg.solve_triangular, upper, trans=each, check_finite=False) for each in "NT")
    return LinearOperator(upper.shape, solve, solve_transposed, solve, float, solve_transposed)


def column_sizes(statistics: Statistics, is_sparse: Flags, learned: Penalty | None) -> Floats:
    """Returns each column's scale: its standard deviation if it is dense, 1 if sparse, and 0 if constant.

    A learned penalty is added to the scale's square, since it can curve the loss far more than the rows do.
    """
    spread = statistics.spread[:-1]
    sizes: Floats = np.where(is_sparse & (spread > 0), 1, spread)
    return np.sqrt(sizes**2 + learned.diagonal) if learned else sizes
