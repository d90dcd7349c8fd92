"""The sufficient statistics of squared loss: the means of [X | y], and its covariance.

Their size does not depend on the number of rows, and those of parts merge into those of the whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from pricefit.model.fields import Floats
from pricefit.training.linalg.penalty import Penalty

ROUNDING = 1e-13
"""A column that varies by less than this fraction of its mean is constant."""


@dataclass(frozen=True)
class Statistics:
    count: int
    mean: Floats
    """(d + 1,), the target last."""
    covariance: Floats
    """(d + 1, d + 1), divided by `count`."""
    exact_root: Floats | None = None
    """`root`, if it came from a QR of the rows. That keeps twice the digits of one computed from the covariance."""

    @classmethod
    def from_root(cls, count: int, mean: Floats, root: Floats) -> Statistics:
        root = triangle(root) if len(root) > len(mean) else root
        return cls(count, mean, root.T @ root, root)

    @classmethod
    def merged(cls, parts: Sequence[Statistics]) -> Statistics:
        """Cov = Σ shareᵢ·(Covᵢ + gapᵢᵀ·gapᵢ), where gapᵢ is part i's mean less the whole's."""
        if len(parts) == 1:
            return parts[0]
        count = sum(part.count for part in parts)
        shares = np.array([part.count / count for part in parts])
        means = np.array([part.mean for part in parts])
        mean = means[0] + shares @ (means - means[0])
        gaps = np.sqrt(shares)[:, None] * (means - mean)
        if all(part.exact_root is not None for part in parts):
            roots = [np.sqrt(share) * part.root for share, part in zip(shares, parts, strict=True)]
            return cls.from_root(count, mean, np.vstack([*roots, gaps]))
        covariance = np.multiply(shares[0], parts[0].covariance, order="C")
        for share, part in zip(shares[1:], parts[1:], strict=True):
            linalg.blas.daxpy(part.covariance.ravel(), covariance.ravel(), a=share)
        add_product(covariance, gaps, gaps)
        return cls(count, mean, covariance)

    @cached_property
    def spread(self) -> Floats:
        return spread_of(self.covariance, self.mean)

    @cached_property
    def root(self) -> Floats:
        """A matrix of at most d + 1 rows, with rootᵀ·root = covariance."""
        if self.exact_root is not None:
            return self.exact_root
        inverse = reciprocal(self.spread)
        correlation = self.covariance * inverse
        correlation *= inverse[:, None]
        factor, pivots, rank, _ = linalg.lapack.dpstrf(correlation.T, overwrite_a=True)
        places = np.argsort(pivots)
        columns = factor.T.take(places, axis=0)[:, :rank]
        columns[np.arange(rank) > places[:, None]] = 0
        root: Floats = columns.T * self.spread
        return root

    def about_zero(self) -> Statistics:
        """Returns the statistics for a model with no intercept: a zero mean, and second moments as the covariance."""
        return self._plus_rows(self.mean[None], mean=np.zeros_like(self.mean))

    def with_penalty(self, penalty: Penalty) -> Statistics:
        """Returns statistics whose squared loss equals this one's plus the penalty."""
        if self.exact_root is None or penalty.blocks:
            return Statistics(self.count, self.mean, penalty.added_to(self.covariance))
        if not penalty.diagonal.any():
            return self
        return self._plus_rows(np.diag(np.append(np.sqrt(penalty.diagonal), 0)), self.mean)

    def mean_squared_error(self, weights: Floats, bias: Floats | float) -> Floats:
        """Returns the mean squared error of x·weights + bias, for each column of the (d, k) weights."""
        residual = np.vstack([weights, -np.ones(weights.shape[1])])
        if self.exact_root is None:
            variance = np.sum(residual * (self.covariance @ residual), axis=0).clip(0)
        else:
            variance = np.sum((self.exact_root @ residual) ** 2, axis=0)
        error: Floats = variance + (self.mean @ residual + bias) ** 2
        return error

    def _plus_rows(self, rows: Floats, mean: Floats) -> Statistics:
        if self.exact_root is None:
            return Statistics(self.count, mean, self.covariance + rows.T @ rows)
        return Statistics.from_root(self.count, mean, np.vstack([self.exact_root, rows]))


def spread_of(covariance: Floats, mean: Floats) -> Floats:
    """Returns each column's standard deviation, which is exactly 0 if the column varies only by rounding."""
    spread = np.sqrt(covariance.diagonal().clip(0))
    return np.where(spread > ROUNDING * np.abs(mean), spread, 0)


def add_product(matrix: Floats, left: Floats, right: Floats) -> None:
    """matrix += leftᵀ·right, with no second matrix of that size. `matrix` is C-contiguous and in double precision."""
    linalg.blas.dgemm(1, right, left, 1, matrix.T, trans_a=True, overwrite_c=True)


def triangle(matrix: Floats) -> Floats:
    """Returns R of the matrix's QR decomposition, without its rows of zeros."""
    factor: Floats = linalg.qr(matrix, mode="raw", check_finite=False)[1]
    return factor


def reciprocal(values: Floats) -> Floats:
    """Returns 1/x, or 0 where x is 0."""
    inverse: Floats = np.divide(1, values, out=np.zeros_like(values), where=values != 0)
    return inverse
