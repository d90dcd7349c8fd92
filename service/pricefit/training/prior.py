"""Penalties that were learned from the table."""

from dataclasses import dataclass

import numpy as np

from pricefit.model.fields import Floats


@dataclass(frozen=True)
class Prior:
    """Adds Σ diagonalⱼ·wⱼ², and wᵀ·block·w over each block's columns, to the sum of squared errors."""

    diagonal: Floats
    blocks: tuple[tuple[slice, Floats], ...] = ()

    def __mul__(self, factor: float) -> "Prior":
        return Prior(self.diagonal * factor, tuple((span, block * factor) for span, block in self.blocks))

    def added_to(self, matrix: Floats) -> Floats:
        """A copy of `matrix`, whose first rows and columns are the weights'."""
        total, places = matrix.copy(), np.arange(len(self.diagonal))
        total[places, places] += self.diagonal
        for span, block in self.blocks:
            total[span, span] += block
        return total

    def penalty(self, kernel: Floats) -> float:
        blocks = sum(np.sum(kernel[span] * (block @ kernel[span])) for span, block in self.blocks)
        return float(np.sum(self.diagonal @ kernel**2) + blocks)
