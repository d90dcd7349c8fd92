"""The coordinates that descent works in, and the way back to the table's own units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pricefit.model.fields import Flags, Floats
from pricefit.model.forward import Layer
from pricefit.training.factor import Factor
from pricefit.training.prior import Prior
from pricefit.training.summary import Summary, reciprocal


@dataclass(frozen=True)
class Scaling:
    """Inputs are (x − centre)·basis, and the target is (y − origin)/unit."""

    centre: Floats
    basis: Floats
    """(d, d), or (d,) for a diagonal."""
    origin: float = 0
    unit: float = 1

    def inputs(self, x: Floats) -> Floats:
        return self.stretched(x - self.centre)

    def stretched(self, x: Floats) -> Floats:
        """x·basis"""
        return x * self.basis if self.basis.ndim == 1 else x @ self.basis

    def targets(self, y: Floats) -> Floats:
        return (y - self.origin) / self.unit

    def original(self, layers: Sequence[Layer]) -> list[Layer]:
        """The same function as `layers`, from the design's columns to the target's own units."""
        kernel, bias = layers[0]
        kernel = self.basis[:, None] * kernel if self.basis.ndim == 1 else self.basis @ kernel
        *hidden, (kernel, bias) = Layer(kernel, bias - self.centre @ kernel), *layers[1:]
        return [*hidden, Layer(kernel * self.unit, bias * self.unit + self.origin)]

    def scaled(self, layer: Layer, summary: Summary) -> Layer:
        """The inverse of `original` for one layer. `summary` is the one that the scaling was made from."""
        if self.basis.ndim == 1:
            kernel = reciprocal(self.basis)[:, None] * layer.kernel
        else:  # whitened inputs have the identity as covariance, so a projection on them is this product
            kernel = self.basis.T @ (summary.covariance[:-1, :-1] @ layer.kernel)
        return Layer(kernel / self.unit, (layer.bias + self.centre @ layer.kernel - self.origin) / self.unit)


def raw(width: int) -> Scaling:
    return Scaling(np.zeros(width), np.ones(width))


def z_scores(summary: Summary, is_slot: Flags, learned: Prior | None) -> Scaling:
    """Z-scores. Slots are centred but not scaled: a rare level's z-score is huge, and throws a small batch."""
    return Scaling(summary.mean[:-1], reciprocal(column_sizes(summary, is_slot, learned)))


def whitened(summary: Summary, factor: Factor) -> Scaling:
    """Uncorrelated inputs of variance 1. The loss is then a round bowl, and any rate below 1 converges."""
    basis = np.zeros((len(summary.mean) - 1,) * 2)
    basis[factor.kept, : len(factor.kept)] = factor.inverse
    return Scaling(summary.mean[:-1], basis)


def column_sizes(summary: Summary, is_slot: Flags, learned: Prior | None) -> Floats:
    """What one unit of each column is: a number's standard deviation, 1 for a slot, 0 for a constant.

    A learned penalty adds to that, since it can curve the loss far more than the rows do.
    """
    spread = summary.spread[:-1]
    sizes: Floats = np.where(is_slot & (spread > 0), 1, spread)
    return np.sqrt(sizes**2 + learned.diagonal) if learned else sizes
