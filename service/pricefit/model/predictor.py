"""Everything that a prediction needs."""

from dataclasses import dataclass, field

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
        size = BLOCK_CELLS // self.design.width + 1
        if len(rows) <= size:
            outputs: Floats = forward(self.layers, self.design.matrix(rows))
            return outputs
        return np.vstack([self.outputs(piece) for piece in rows.pieces(size)])
