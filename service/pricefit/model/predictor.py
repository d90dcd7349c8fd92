"""Everything that a prediction needs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pricefit.model.design import Design
from pricefit.model.fields import Fields, Floats, Rows
from pricefit.model.forward import Layer, forward, probabilities
from pricefit.model.link import Link

BLOCK_CELLS = 2**18


@dataclass(frozen=True)
class Predictor:
    fields: Fields
    design: Design
    layers: list[Layer]
    """In the original units of the design's columns and of the link's outputs."""
    link: Link = field(default_factory=Link)

    def predict(self, rows: Rows) -> Floats:
        """(n,) prices, or (n, classes) probabilities."""
        return self.results(self.outputs(rows))

    def results(self, outputs: Floats) -> Floats:
        return probabilities(outputs) if self.fields.classes else self.link.prices(outputs[:, 0])

    def outputs(self, rows: Rows) -> Floats:
        """(n, outputs), encoded a block at a time so that memory stays bounded."""
        if len(rows) <= self._block_rows:
            outputs: Floats = forward(self.layers, self._first_product(rows))
            return outputs
        return np.vstack([self.outputs(piece) for piece in rows.pieces(self._block_rows)])

    @cached_property
    def _first_product(self) -> Callable[[Rows], Floats]:
        return self.design.times(self.layers[0].kernel)

    @cached_property
    def _block_rows(self) -> int:
        looked_up = len(self.fields.features) * len(self.layers[0].bias)
        return BLOCK_CELLS // max(self.design.dense_width, looked_up, *(len(layer.bias) for layer in self.layers)) + 1
