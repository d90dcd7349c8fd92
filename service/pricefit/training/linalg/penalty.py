"""Quadratic penalties on weights."""

from dataclasses import dataclass, replace

import numpy as np

from pricefit.model.fields import Floats


@dataclass(frozen=True)
class MatrixPenalty:
    """The penalty strength·wᵀ·shape·w, on the weights w of some columns."""

    columns: slice
    shape: Floats
    strength: float


@dataclass(frozen=True)
class Penalty:
    """Adds Σ diagonalⱼ·wⱼ², and each block's penalty, to the sum of squared errors."""

    diagonal: Floats
    blocks: tuple[MatrixPenalty, ...] = ()

    def __mul__(self, factor: float) -> Penalty:
        blocks = tuple(replace(block, strength=block.strength * factor) for block in self.blocks)
        return Penalty(self.diagonal * factor, blocks)

    def added_to(self, matrix: Floats) -> Floats:
        """Returns a copy of `matrix` plus the penalty. Its first rows and columns must be those of the weights."""
        total, places = matrix.copy(), np.arange(len(self.diagonal))
        total[places, places] += self.diagonal
        for block in self.blocks:
            total[block.columns, block.columns] += block.strength * block.shape
        return total

    def value(self, weights: Floats) -> float:
        blocks = (each.strength * np.vdot(w := weights[each.columns], each.shape @ w) for each in self.blocks)
        return float(np.sum(self.diagonal @ weights**2) + sum(blocks))
