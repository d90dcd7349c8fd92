"""Everything that a prediction needs."""

from dataclasses import dataclass

import numpy as np

from pricefit.model.design import Design
from pricefit.model.fields import Fields, Floats, Rows
from pricefit.model.forward import Layer, forward, probabilities

BLOCK_CELLS = 2**21


@dataclass(frozen=True)
class Predictor:
    fields: Fields
    design: Design
    layers: list[Layer]
    """In the original units of the design's columns and of the target."""

    def predict(self, rows: Rows) -> Floats:
        """(n,) prices, or (n, classes) probabilities."""
        outputs = self.outputs(rows)
        return probabilities(outputs) if self.fields.classes else outputs[:, 0]

    def outputs(self, rows: Rows) -> Floats:
        """(n, outputs), encoded a block at a time so that memory stays bounded."""
        size = BLOCK_CELLS // self.design.width + 1
        if len(rows) <= size:
            outputs: Floats = forward(self.layers, self.design.matrix(rows))
            return outputs
        blocks = np.array_split(np.arange(len(rows)), len(rows) // size + 1)
        return np.vstack([self.outputs(rows.take(block)) for block in blocks])
