"""The triangular factor of a table's independent columns, from which least squares follows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from pricefit.model.fields import Flags, Floats, Integers
from pricefit.training.linalg.penalty import Penalty
from pricefit.training.linalg.statistics import ROUNDING, Statistics, reciprocal, spread_of, triangle

# A column is redundant when the columns before it leave less than this fraction of its spread unexplained.
# NIST's Filip, which is ill-conditioned but has full rank, leaves 1e-7.
EXACT_TOLERANCE, GRAM_TOLERANCE = 1e-11, 1e-6
BLOCK = 64


@dataclass(frozen=True)
class Factor:
    """The least-squares weights solve upper·w[kept] = projection. Every other weight is 0."""

    kept: Integers
    upper: Floats
    """(r, r), with upperᵀ·upper the covariance of the kept columns."""
    projection: Floats
    """(r,)"""
    unexplained: float
    """The standard deviation of the residuals of a fit to the kept columns."""

    @classmethod
    def of(cls, statistics: Statistics, kept: Integers, upper: Floats) -> Factor:
        projection = linalg.solve_triangular(upper, statistics.covariance[kept, -1], trans="T", check_finite=False)
        return cls(kept, upper, projection, np.sqrt(max(statistics.covariance[-1, -1] - projection @ projection, 0)))

    @cached_property
    def inverse(self) -> Floats:
        return inverted(self.upper)


def factorise(statistics: Statistics, penalty: Penalty, redundant: Flags | bool = False) -> Factor:
    """Returns the factor for squared loss plus the penalty. Flagging columns known to be `redundant` saves time."""
    if statistics.exact_root is None and (factor := _cholesky(statistics, penalty, redundant)):
        return factor
    statistics = statistics.with_penalty(penalty)
    kept = _independent(statistics)
    size = len(kept)
    upper = triangle(np.vstack([statistics.root[:, [*kept, -1]], np.zeros(size + 1)]))
    return Factor(kept, upper[:size, :size], upper[:size, size], abs(upper[size, size]))


def cholesky(matrix: Floats) -> Floats:
    """Overwrites a positive definite matrix with the upper triangle U, where Uᵀ·U is that matrix."""
    # The transpose is the same matrix in LAPACK's order, so nothing is copied.
    upper: Floats = linalg.cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False).T
    return upper


def solved(upper: Floats, right: Floats) -> Floats:
    """Returns (Uᵀ·U)⁻¹·right, where U is `upper`."""
    solution: Floats = linalg.cho_solve((upper.T, True), right, check_finite=False)
    return solution


def inverted(upper: Floats) -> Floats:
    """Returns the inverse of an upper triangular matrix."""
    inverse: Floats = linalg.lapack.dtrtri(upper.T, lower=True)[0].T if len(upper) else upper
    return inverse


def _cholesky(statistics: Statistics, penalty: Penalty, redundant: Flags | bool) -> Factor | None:
    """The fast path. Returns None if a column is redundant that is neither constant nor flagged in `redundant`."""
    covariance = penalty.added_to(statistics.covariance[:-1, :-1])
    spread = np.where(redundant, 0, spread_of(covariance, statistics.mean[:-1]))
    kept = np.flatnonzero(spread)
    try:
        upper = cholesky(covariance if spread.all() else covariance[np.ix_(kept, kept)])
    except linalg.LinAlgError:
        return None
    if not len(kept) or np.any(upper.diagonal() < 10 * GRAM_TOLERANCE * spread[kept]):
        return None
    return Factor.of(statistics, kept, upper)


def _independent(statistics: Statistics) -> Integers:
    """Returns the columns that are independent of those before them, by Gram–Schmidt with reorthogonalisation.

    A pivoted QR would find the rank too, but would not always drop the later of two dependent columns.
    """
    inverse = reciprocal(statistics.spread[:-1])
    columns = (statistics.root[:, :-1] * inverse).T
    tolerance = GRAM_TOLERANCE if statistics.exact_root is None else EXACT_TOLERANCE
    tolerances = tolerance + ROUNDING * np.abs(statistics.mean[:-1]) * inverse
    basis, kept = np.empty_like(columns), list[int]()
    for start in range(0, len(columns), BLOCK):
        settled = len(kept)
        for index, column in enumerate(_orthogonalised(columns[start : start + BLOCK], basis[:settled]), start):
            rest = _orthogonalised(column, basis[settled : len(kept)])
            if (length := np.linalg.norm(rest)) > tolerances[index] and len(kept) < len(rest):
                if length < 1e-4:  # the earlier projections' rounding errors matter for so short a vector
                    rest = _orthogonalised(rest, basis[: len(kept)])
                basis[len(kept)] = rest / np.linalg.norm(rest)
                kept.append(index)
    return np.array(kept, int)


def _orthogonalised(vectors: Floats, basis: Floats) -> Floats:
    """Removes the vectors' components along the orthonormal `basis`. The second pass removes rounding errors."""
    for _ in range(2):
        vectors = vectors - vectors @ basis.T @ basis
    return vectors
