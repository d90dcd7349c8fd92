"""Chooses each group of weights' penalty by the evidence: the chance of the prices, with the weights averaged out.

That is how well the model predicts each row from those before it, and so needs no rows set aside. MacKay's
updates find it from the table's statistics alone.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from pricefit.model.fields import Floats, Integers
from pricefit.training.linalg.factor import cholesky, inverted, solved
from pricefit.training.linalg.penalty import MatrixPenalty, Penalty
from pricefit.training.linalg.statistics import Statistics

POOLED = 2
"""A group's penalty is drawn towards its family's as if by this many more weights."""
WEAKEST, STRONGEST = 1e-5, 1e9
SKETCHES = 32
SETTLED = 0.003
"""Updates end once one gains less than this, which is about the share by which it lowers the error."""
OVERRELAXATION = 0.8
"""An update takes a kernel's strength only about half of the way, so its step is lengthened by this share."""


@dataclass(frozen=True)
class PenaltyShape:
    """The penalty S, at a strength of 1, of a group whose weights are not independent."""

    columns: slice
    matrix: Floats
    sketch: Floats
    """(columns, SKETCHES): Q, such that Q·Qᵀ is S on average. So trace(M·S) is about trace(Qᵀ·M·Q) (Hutchinson)."""

    @classmethod
    def of(cls, columns: slice, matrix: Floats) -> "PenaltyShape":
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(matrix), SKETCHES))
        return cls(columns, matrix, cholesky(matrix.copy()).T @ signs / np.sqrt(SKETCHES))


@dataclass(frozen=True)
class Groups:
    """Weights that share a penalty, in families that expect alike ones."""

    of_column: Integers
    families: Integers
    """(groups,)"""
    strengths: Floats
    """(groups,)"""
    shapes: tuple[PenaltyShape, ...] = ()
    """In the order of their columns, which adjoin."""

    @property
    def penalty(self) -> Penalty:
        diagonal = self.strengths[self.of_column]
        blocks = tuple(
            MatrixPenalty(shape.columns, shape.matrix, diagonal[shape.columns.start]) for shape in self.shapes
        )
        for block in blocks:
            diagonal[block.columns] = 0
        return Penalty(diagonal, blocks)

    def sums(self, of_columns: Floats) -> Floats:
        """(columns,) → (groups,)"""
        return np.bincount(self.of_column, of_columns, len(self.strengths)).astype(float)


@dataclass(frozen=True)
class Tuned:
    groups: Groups
    penalty: Penalty
    """The penalties before the last update, on the mean squared error."""
    weights: Floats
    """At those penalties."""
    upper: Floats
    """The Cholesky factor of the penalised covariance, at those penalties."""
    degrees_of_freedom: Floats
    """(groups,): how many free weights each amounts to."""
    error: float
    """The mean squared error to expect on a new row, by generalised cross-validation."""
    gain: float
    """About what the last update added to the evidence's logarithm, for each row."""


def tune(statistics: Statistics, rows: float, groups: Groups, rounds: int) -> Tuned:
    """By at most `rounds` updates. `rows` may be fewer than those summed, since a copy is no further evidence."""
    for _ in range(rounds - 1):
        if (tuned := _update(statistics, rows, groups)).gain < SETTLED:
            return tuned
        groups = tuned.groups
        del tuned  # so that the next factor can have its memory
    return _update(statistics, rows, groups)


def _variances(squares: Floats, degrees_of_freedom: Floats, families: Integers) -> Floats:
    """Each group's variance of weights, drawn towards its family's usual one.

    That is a Student's t scale, so one column that matters greatly does not loosen the penalty on all the rest.
    """
    trust = np.ones(len(squares))
    for _ in range(6):
        usual = (np.bincount(families, trust * squares) / np.bincount(families, degrees_of_freedom).clip(1e-9))[
            families
        ]
        variances: Floats = (squares + POOLED * usual) / (degrees_of_freedom + POOLED) + 1e-300
        trust = usual / variances
    return variances


def _traces(upper: Floats, shapes: tuple[PenaltyShape, ...]) -> Floats:
    """Each column's part of trace(A⁻¹·S), where A = Uᵀ·U and S is the penalty at strengths of 1.

    For an independent weight that is its entry on A⁻¹'s diagonal. A whole inverse would cost twice what U did.
    """
    start, end = (shapes[0].columns.start, shapes[-1].columns.stop) if shapes else (0, 0)
    traces, last = np.zeros(len(upper)), inverted(upper[end:, end:])
    traces[end:] = np.einsum("ij,ij->i", last, last)
    if shapes:
        sketch = linalg.block_diag(np.eye(start), *(shape.sketch for shape in shapes), np.empty((len(last), 0)))
        lengths = np.square(linalg.solve_triangular(upper, sketch, trans="T", check_finite=False)).sum(axis=0)
        traces[:start] = lengths[:start]
        traces[[shape.columns.start for shape in shapes]] = lengths[start:].reshape(-1, SKETCHES).sum(axis=1)
    return traces


def _update(statistics: Statistics, rows: float, groups: Groups) -> Tuned:
    """strength = degrees_of_freedom·noise/|w|², for each group."""
    penalty = groups.penalty * (1 / rows)
    upper = cholesky(penalty.added_to(statistics.covariance[:-1, :-1]))
    weights = solved(upper, statistics.covariance[:-1, -1])
    squares = weights**2
    for shape in groups.shapes:
        squares[shape.columns] = weights[shape.columns] * (shape.matrix @ weights[shape.columns])
    traces = groups.sums(_traces(upper, groups.shapes))
    degrees_of_freedom = (groups.sums(np.ones(len(weights))) - groups.strengths * traces / rows).clip(1e-9)
    bias = statistics.mean[-1] - statistics.mean[:-1] @ weights
    residual = max(float(statistics.mean_squared_error(weights[:, None], bias)[0]), 1e-12 * statistics.spread[-1] ** 2)
    inflation = rows / max(rows - 1 - degrees_of_freedom.sum(), 0.5)
    strengths = residual * inflation / _variances(groups.sums(squares), degrees_of_freedom, groups.families)
    steps = _steps(groups, strengths.clip(WEAKEST, STRONGEST))
    updated = replace(groups, strengths=(groups.strengths * np.exp(steps)).clip(WEAKEST, STRONGEST))
    gain = degrees_of_freedom @ steps**2 / 4 / rows
    return Tuned(updated, penalty, weights, upper, degrees_of_freedom, residual * inflation**2, gain)


def _steps(groups: Groups, strengths: Floats) -> Floats:
    """In the strengths' logarithms: to these ones, and for a kernel's a little beyond."""
    steps: Floats = np.log(strengths / groups.strengths)
    kernels = [groups.of_column[shape.columns.start] for shape in groups.shapes]
    steps[kernels] += np.clip(OVERRELAXATION * steps[kernels], -1.5, 1.5)
    return steps
