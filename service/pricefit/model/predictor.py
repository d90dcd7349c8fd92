"""Everything that a prediction needs."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pricefit.model.features.encoder import Arrays, FeatureEncoder, numbered
from pricefit.model.features.kernels import Kernel
from pricefit.model.features.one_hot import OneHot
from pricefit.model.features.splines import Splines
from pricefit.model.fields import Fields, Floats, Rows
from pricefit.model.forward import Layer, forward, probabilities
from pricefit.model.link import Link
from pricefit.model.tabulated import TabulatedLine

CELLS_AT_ONCE, FEWEST_ROWS_AT_ONCE = 2**16, 256
"""Few enough that the work stays in the processor's cache, and enough to be worth each call."""


@dataclass(frozen=True)
class Predictor:
    fields: Fields
    encoder: FeatureEncoder
    layers: list[Layer]
    """The weights. They act on the encoder's unscaled columns, and give the link's unscaled outputs."""
    link: Link = field(default_factory=Link)

    @classmethod
    def from_arrays(cls, fields: Fields, link: Link, arrays: Arrays) -> Predictor:
        layers = [Layer(part["kernel"], part["bias"]) for part in numbered(arrays, "layer")]
        return cls(fields, FeatureEncoder.from_arrays(arrays), layers, link)

    def arrays(self) -> Arrays:
        """By their names in the checkpoint, where a layer's weights have TensorFlow's usual name, "kernel"."""
        arrays = dict(self.encoder.arrays())
        for depth, (weights, bias) in enumerate(self.layers):
            arrays |= {f"layer_{depth}/kernel": weights, f"layer_{depth}/bias": bias}
        return arrays

    def predict(self, rows: Rows) -> Floats:
        """(n,) prices, or (n, classes) probabilities."""
        return self.results(self.outputs(rows))

    def results(self, outputs: Floats) -> Floats:
        results: Floats = probabilities(outputs) if self.fields.classes else self.link.prices(outputs[:, 0])
        return results

    def outputs(self, rows: Rows) -> Floats:
        """(n, outputs), before the link."""
        if len(rows) > self._rows_at_once:
            return np.vstack([self.outputs(piece) for piece in rows.pieces(self._rows_at_once)])
        if self._tabulated:
            return self._tabulated.outputs(rows)
        outputs: Floats = forward(self.served_layers, self.encoder.encode(rows))
        return outputs

    @property
    def location(self) -> list[int]:
        """The two numeric fields that it uses as a map, if it does. Only a map's kernel has smoothness 0."""
        pairs = [
            np.flatnonzero(each.projection.any(axis=1))
            for each in self.encoder.blocks_of(Kernel)
            if not each.smoothness
        ]
        fields: list[int] = self.encoder.blocks_of(Splines)[0].fields[pairs[0]].tolist() if pairs else []
        return fields if len(fields) == 2 and max(fields) < len(self.fields.numeric) else []

    @cached_property
    def served_layers(self) -> list[Layer]:
        """`layers`, in which a level that sets no column is the average level."""
        [one_hot] = self.encoder.blocks_of(OneHot)
        return [one_hot.centred(self.layers[0], self.encoder.columns_of(one_hot)), *self.layers[1:]]

    @cached_property
    def _tabulated(self) -> TabulatedLine | None:
        has_ramps = any(len(splines.owners) for splines in self.encoder.blocks_of(Splines))
        return TabulatedLine(self.encoder, *self.served_layers) if has_ramps else None

    @cached_property
    def _rows_at_once(self) -> int:
        widest = max(self.encoder.dense_width, self.encoder.entries, *(len(layer.bias) for layer in self.layers))
        return max(FEWEST_ROWS_AT_ONCE, CELLS_AT_ONCE // widest)
