"""Sums of products in single precision, at twice the speed of double.

A kernel's columns are so alike that single precision would lose the small differences on which the fit rests. But
nearly all of their variance lies in a few directions V. So each row x is summed as its place along them, z = x·V,
and the small rest, r = x − z·Vᵀ. Rounding is relative to each of those, and they are joined again in double precision.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pricefit.model.fields import Floats, Rows
from pricefit.model.learned import LearnedDesign
from pricefit.training.reduction import Gram, Sums
from pricefit.training.summary import add_product

DIRECTIONS, SAMPLE = 64, 768
ROUNDING = 1e-5
"""Each sum of squares is raised by this share, which outweighs the rounding: no variance can come out negative."""


@dataclass(frozen=True)
class Deflation:
    design: LearnedDesign
    shift: Floats
    """(dense + 1,): about the means of the dense columns and the target."""
    directions: Floats
    """(dense + 2, k), orthonormal. The first row is the constant's and the last the target's, and both are 0."""

    @classmethod
    def of(cls, design: LearnedDesign, rows: Rows, target: Floats) -> "Deflation":
        """About the leading principal components, by a step of the power method. `rows` are in random order."""
        x = design.fill(sample := next(rows.pieces(SAMPLE)), np.empty((len(sample), design.dense_width), np.float32))
        x -= (means := x.mean(axis=0))
        directions = linalg.qr(x.T @ (x @ x[:DIRECTIONS].T), mode="economic")[0]
        return cls(design, np.append(means, target.mean()), np.pad(directions, [(1, 1), (0, 0)]))


class DeflatedGram(Gram):
    """Sums rows as [1 | r | y − shift | z]."""

    def __init__(self, deflation: Deflation) -> None:
        super().__init__(deflation.design)
        self.deflation, self.shift = deflation, deflation.shift

    def block(self, rows: Rows, target: Floats) -> Floats:
        width, count = self.deflation.directions.shape
        block = np.empty((len(rows), width + count), np.float32)
        x, z = block[:, :width], block[:, width:]
        self.deflation.design.fill(rows, x[:, 1:-1])
        x[:, 0], x[:, -1] = 1, target - self.shift[-1]
        x[:, 1:-1] -= self.shift[:-1].astype(np.float32)
        np.matmul(x, self.deflation.directions, out=z)
        for start in range(0, len(rows), SAMPLE):
            x[start : start + SAMPLE] -= z[start : start + SAMPLE] @ self.deflation.directions.T
        return block

    def totals(self) -> Sums:
        """Σxᵀx = Σrᵀr + H·Vᵀ + V·Hᵀ, where H = Σrᵀz + ½·V·Σzᵀz."""
        (dense, mixed, slots), v = super().totals(), self.deflation.directions.astype(float)
        rest = np.arange(1, len(v) - 1)
        dense[rest, rest] *= 1 + ROUNDING
        r, z = slice(len(v)), slice(len(v), None)
        half, whole = dense[r, z] + v @ dense[z, z] / 2, dense[r, r].copy()
        add_product(whole, np.hstack([half, v]).T, np.hstack([v, half]).T)
        return Sums(whole, mixed[:, r] + mixed[:, z] @ v.T, slots)
