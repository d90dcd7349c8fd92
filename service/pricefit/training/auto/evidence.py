"""Chooses each group of weights' penalty by the evidence: the chance of the prices, with the weights averaged out.

That is how well the model predicts each row from those before it, and so needs no rows set aside. MacKay's
updates find it from the table's summary alone.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from pricefit.model.fields import Floats, Integers
from pricefit.training.factor import cholesky, inverted
from pricefit.training.prior import Block, Prior
from pricefit.training.summary import Summary

POOLED = 2
"""A group's penalty is drawn towards its family's as if by this many more weights."""
WEAKEST, STRONGEST = 1e-5, 1e9
PROBES, SETTLED = 32, 0.003


@dataclass(frozen=True)
class Shape:
    """The penalty S, at a strength of 1, of a group whose weights are not independent."""

    columns: slice
    matrix: Floats
    probes: Floats
    """(columns, PROBES): Q, such that Q·Qᵀ is S on average. So trace(M·S) is about trace(Qᵀ·M·Q) (Hutchinson)."""

    @classmethod
    def of(cls, columns: slice, matrix: Floats) -> "Shape":
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(matrix), PROBES))
        return cls(columns, matrix, cholesky(matrix.copy())[0].T @ signs / np.sqrt(PROBES))


@dataclass(frozen=True)
class Groups:
    """Weights that share a penalty, in families that expect alike ones."""

    of_column: Integers
    families: Integers
    """(groups,)"""
    strengths: Floats
    """(groups,)"""
    shapes: tuple[Shape, ...] = ()
    """In the order of their columns, which adjoin."""

    @property
    def prior(self) -> Prior:
        diagonal = self.strengths[self.of_column]
        blocks = tuple(Block(shape.columns, shape.matrix, diagonal[shape.columns.start]) for shape in self.shapes)
        for block in blocks:
            diagonal[block.columns] = 0
        return Prior(diagonal, blocks)


@dataclass(frozen=True)
class Tuned:
    groups: Groups
    weights: Floats
    """At the strengths before the last update."""
    upper: Floats
    """The Cholesky factor of the penalised covariance, at those strengths."""
    freedom: Floats
    """(groups,): how many free weights each amounts to."""
    error: float
    """The mean squared error to expect on a new row, by generalised cross-validation."""


def tune(summary: Summary, rows: float, groups: Groups, rounds: int) -> Tuned:
    """`rows` may be fewer than the summary's, since a copy of a row is no further evidence."""
    for _ in range(rounds - 1):
        tuned = _update(summary, rows, groups)
        # About what the update added to the evidence's logarithm. The next would add much less.
        if tuned.freedom @ np.log(tuned.groups.strengths / groups.strengths) ** 2 / 4 < SETTLED * rows:
            return tuned
        groups = tuned.groups
        del tuned  # so that the next factor can have its memory
    return _update(summary, rows, groups)


def _variances(squares: Floats, freedom: Floats, families: Integers) -> Floats:
    """Each group's variance of weights, drawn towards its family's usual one.

    That is a Student's t scale, so one column that matters greatly does not loosen the penalty on all the rest.
    """
    trust = np.ones(len(squares))
    for _ in range(6):
        usual = (np.bincount(families, trust * squares) / np.bincount(families, freedom).clip(1e-9))[families]
        variances: Floats = (squares + POOLED * usual) / (freedom + POOLED) + 1e-300
        trust = usual / variances
    return variances


def solved(upper: Floats, right: Floats) -> Floats:
    """(Uᵀ·U)⁻¹·right"""
    solution: Floats = linalg.blas.dtrsv(upper.T, linalg.blas.dtrsv(upper.T, right, lower=True), lower=True, trans=True)
    return solution


def _traces(upper: Floats, shapes: tuple[Shape, ...]) -> Floats:
    """Each column's part of trace(A⁻¹·S), where A = Uᵀ·U and S is the penalty at strengths of 1.

    For an independent weight that is its entry on A⁻¹'s diagonal. A whole inverse would cost twice what U did.
    """
    start, end = (shapes[0].columns.start, shapes[-1].columns.stop) if shapes else (0, 0)
    traces, last = np.zeros(len(upper)), inverted(upper[end:, end:])
    traces[end:] = np.einsum("ij,ij->i", last, last)
    if shapes:
        probes = linalg.block_diag(np.eye(start), *(shape.probes for shape in shapes), np.empty((len(last), 0)))
        lengths = np.square(linalg.solve_triangular(upper, probes, trans="T", check_finite=False)).sum(axis=0)
        traces[:start] = lengths[:start]
        traces[[shape.columns.start for shape in shapes]] = lengths[start:].reshape(-1, PROBES).sum(axis=1)
    return traces


def _update(summary: Summary, rows: float, groups: Groups) -> Tuned:
    """strength = freedom·noise/|w|², for each group."""
    prior, pull, count = groups.prior * (1 / rows), summary.covariance[:-1, -1], len(groups.strengths)
    upper, failed = cholesky(prior.added_to(summary.covariance[:-1, :-1]))
    if failed:
        raise linalg.LinAlgError("The penalised covariance is not positive definite.")
    weights = solved(upper, pull)
    pulls = weights.copy()
    for shape in groups.shapes:
        pulls[shape.columns] = shape.matrix @ weights[shape.columns]
    traces, squares = (
        np.bincount(groups.of_column, each, count) for each in (_traces(upper, groups.shapes), weights * pulls)
    )
    freedom = (np.bincount(groups.of_column, minlength=count) - groups.strengths * traces / rows).clip(1e-9)
    residual = max(
        summary.error(weights, summary.mean[-1] - summary.mean[:-1] @ weights), 1e-12 * summary.spread[-1] ** 2
    )
    left = max(rows - 1 - freedom.sum(), 0.5)
    strengths = residual * rows / left / _variances(squares, freedom, groups.families)
    return Tuned(
        replace(groups, strengths=strengths.clip(WEAKEST, STRONGEST)),
        weights,
        upper,
        freedom,
        residual * (rows / left) ** 2,
    )
