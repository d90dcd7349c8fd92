"""Chooses each group of weights' penalty by the evidence: the chance of the prices, with the weights averaged out.

That is how well the model predicts each row from those before it, and so needs no rows set aside. MacKay's
updates find it from the table's summary alone.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from pricefit.model.fields import Floats, Integers
from pricefit.training.prior import Prior
from pricefit.training.summary import Summary

POOLED = 2
"""A group's penalty is drawn towards its family's as if by this many more weights."""
WEAKEST, STRONGEST = 1e-5, 1e9


@dataclass(frozen=True)
class Groups:
    """Weights that share a penalty, in families that expect alike ones."""

    of_column: Integers
    families: Integers
    """(groups,)"""
    strengths: Floats
    """(groups,)"""
    shapes: tuple[tuple[slice, Floats], ...] = ()
    """For a group whose weights are not independent: its columns, and its penalty at a strength of 1."""

    @property
    def prior(self) -> Prior:
        diagonal = self.strengths[self.of_column]
        for span, _ in self.shapes:
            diagonal[span] = 0
        return Prior(
            diagonal, tuple((span, shape * self.strengths[self.of_column[span.start]]) for span, shape in self.shapes)
        )


@dataclass(frozen=True)
class Tuned:
    groups: Groups
    weights: Floats
    """At the strengths before the last update."""
    inverse: Floats
    """The upper triangle of the inverse of the penalised covariance, at those strengths."""
    freedom: Floats
    """(groups,): how many free weights each amounts to."""
    error: float
    """The mean squared error to expect on a new row, by generalised cross-validation."""


def tune(summary: Summary, rows: float, groups: Groups, rounds: int) -> Tuned:
    """`rows` may be fewer than the summary's, since a copy of a row is no further evidence."""
    tuned = _update(summary, rows, groups)
    for _ in range(rounds - 1):
        tuned = _update(summary, rows, tuned.groups)
    return tuned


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


def _update(summary: Summary, rows: float, groups: Groups) -> Tuned:
    """strength = freedom·noise/|w|², for each group."""
    prior, pull, count = groups.prior * (1 / rows), summary.covariance[:-1, -1], len(groups.strengths)
    # The transpose is the same matrix in LAPACK's order, so that it is factored and inverted in place.
    factor = linalg.cho_factor(prior.added_to(summary.covariance[:-1, :-1]).T, overwrite_a=True, check_finite=False)
    weights = linalg.cho_solve(factor, pull, check_finite=False)
    inverse = linalg.lapack.dpotri(factor[0], overwrite_c=True)[0]
    traces, squares = (
        np.bincount(groups.of_column, each, count).astype(float) for each in (inverse.diagonal(), weights**2)
    )
    for span, shape in groups.shapes:
        group, block = groups.of_column[span.start], inverse[span, span].T
        traces[group] = 2 * np.vdot(np.tril(block), shape) - block.diagonal() @ shape.diagonal()
        squares[group] = weights[span] @ shape @ weights[span]
    freedom = (np.bincount(groups.of_column, minlength=count) - groups.strengths * traces / rows).clip(1e-9)
    residual = max(
        summary.error(weights, summary.mean[-1] - summary.mean[:-1] @ weights), 1e-12 * summary.spread[-1] ** 2
    )
    left = max(rows - 1 - freedom.sum(), 0.5)
    strengths = residual * rows / left / _variances(squares, freedom, groups.families)
    return Tuned(
        replace(groups, strengths=strengths.clip(WEAKEST, STRONGEST)),
        weights,
        inverse,
        freedom,
        residual * (rows / left) ** 2,
    )
