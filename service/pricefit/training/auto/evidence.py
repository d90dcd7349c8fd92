"""Chooses a penalty for each group of weights by maximising the evidence, or marginal likelihood.

The evidence measures how well the model predicts each row from those before it, so it needs no held-out rows. MacKay's
updates maximise it from the table's sufficient statistics alone.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from pricefit.model.fields import Floats, Integers
from pricefit.training.linalg.factor import cholesky, inverted, solved
from pricefit.training.linalg.penalty import MatrixPenalty, Penalty
from pricefit.training.linalg.statistics import Statistics

PRIOR_WEIGHTS = 2
"""A group's penalty is shrunk towards its family's, by a prior that counts as this many weights."""
WEAKEST, STRONGEST = 1e-5, 1e9
SKETCHES = 32
TOLERANCE = 0.003
"""Tuning stops once an update's `gain` is below this. The gain is about the share by which the error falls."""
OVERRELAXATION = 0.8
"""An update takes a kernel's strength only about half of the way, so its step is lengthened by this share."""


@dataclass(frozen=True)
class PenaltyShape:
    """The penalty matrix S, at a strength of 1, of a group whose weights are not independent."""

    columns: slice
    matrix: Floats
    sketch: Floats
    """(columns, SKETCHES): Q, such that Q·Qᵀ is S on average. So trace(M·S) is about trace(Qᵀ·M·Q) (Hutchinson)."""

    @classmethod
    def of(cls, columns: slice, matrix: Floats) -> PenaltyShape:
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(matrix), SKETCHES))
        return cls(columns, matrix, cholesky(matrix.copy()).T @ signs / np.sqrt(SKETCHES))


@dataclass(frozen=True)
class Groups:
    """Groups of weights that share a penalty. The groups of one family are expected to need similar penalties."""

    of_column: Integers
    families: Integers
    """(groups,)"""
    strengths: Floats
    """(groups,)"""
    shapes: tuple[PenaltyShape, ...] = ()
    """The penalty matrices of the kernels, in column order. Their columns must be adjacent."""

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
        """Sums a value of each column within each group: (columns,) → (groups,)."""
        return np.bincount(self.of_column, of_columns, len(self.strengths)).astype(float)


@dataclass(frozen=True)
class Tuned:
    groups: Groups
    penalty: Penalty
    """The penalty before the last update, scaled to be added to the mean squared error."""
    weights: Floats
    """The optimal weights under `penalty`."""
    upper: Floats
    """The Cholesky factor of the covariance plus `penalty`."""
    degrees_of_freedom: Floats
    """(groups,): each group's effective number of weights."""
    error: float
    """The mean squared error to expect on a new row, by generalised cross-validation."""
    gain: float
    """An estimate of what the last update added to the log evidence, per row."""


def tune(statistics: Statistics, rows: float, groups: Groups, rounds: int) -> Tuned:
    """Tunes the penalties in at most `rounds` updates.

    `rows` is the effective number of rows. It may be below `statistics.count`, since a duplicate adds no evidence.
    """
    for _ in range(rounds - 1):
        if (tuned := _update(statistics, rows, groups)).gain < TOLERANCE:
            return tuned
        groups = tuned.groups
        del tuned  # so that the next factor can have its memory
    return _update(statistics, rows, groups)


def _variances(squares: Floats, degrees_of_freedom: Floats, families: Integers) -> Floats:
    """Returns the variance of each group's weights, shrunk towards its family's typical variance.

    The typical variance is robust (the scale of a Student's t), so one column that matters greatly does not loosen the
    penalty on all the rest.
    """
    robust_weights = np.ones(len(squares))
    for _ in range(6):
        usual = (
            np.bincount(families, robust_weights * squares) / np.bincount(families, degrees_of_freedom).clip(1e-9)
        )[families]
        variances: Floats = (squares + PRIOR_WEIGHTS * usual) / (degrees_of_freedom + PRIOR_WEIGHTS) + 1e-300
        robust_weights = usual / variances
    return variances


def _traces(upper: Floats, shapes: tuple[PenaltyShape, ...]) -> Floats:
    """Returns each column's part of trace(A⁻¹·S), where A = Uᵀ·U and S is the penalty at strengths of 1.

    For an independent weight, that is its entry on A⁻¹'s diagonal. A kernel's total is estimated from its sketch and
    put at its first column, since the whole inverse would cost twice as much as U did.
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
    """Does one MacKay update: each group's strength becomes its degrees of freedom × the noise variance / |w|²."""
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
    """Returns the change in each log strength that reaches `strengths`, or for a kernel goes a little beyond."""
    steps: Floats = np.log(strengths / groups.strengths)
    kernels = [groups.of_column[shape.columns.start] for shape in groups.shapes]
    steps[kernels] += np.clip(OVERRELAXATION * steps[kernels], -1.5, 1.5)
    return steps
