"""`auto`'s forward pass, rearranged for speed. It gives the outputs that `forward` does.

Most of `auto`'s columns are its splines' ramps, and the line, the kernels and the networks each take weighted sums of
them. Such a sum is linear between a number's knots. So every sum is worked out once at every knot, and a row's sums
are interpolated between two knots a number.
"""

import numpy as np

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.features.block import DerivedBlock
from pricefit.model.features.encoder import FeatureEncoder
from pricefit.model.features.matrix import FeatureMatrix
from pricefit.model.features.splines import Splines
from pricefit.model.fields import Floats, Integers, Rows
from pricefit.model.forward import Layer


class TabulatedLine:
    def __init__(self, encoder: FeatureEncoder, layer: Layer) -> None:
        [splines], derived = encoder.blocks_of(Splines), encoder.blocks_of(DerivedBlock)  # type: ignore[type-abstract]
        others = [block for block in encoder.blocks if not isinstance(block, Splines | DerivedBlock)]
        self._encoder, self._knots = FeatureEncoder.of(splines.with_ramps(slice(0)), *others), Knots(splines)

        # One matrix gives every sum: first the line's, and then each derived block's inputs.
        first_derived = encoder.dense_width - sum(block.width for block in derived)
        of_line = np.delete(layer.weights, slice(first_derived, encoder.dense_width), axis=0)
        weights = np.hstack([of_line, *(block.input_weights for block in derived)])
        ramps = slice(len(splines.fields), splines.width)
        self._weights = np.vstack([np.delete(weights, ramps, axis=0), self._knots.sums(weights[ramps])])
        self._bias, self._derived, start = layer.bias, [], 1
        for block in derived:
            inputs = slice(start, start := start + block.input_weights.shape[1])
            self._derived.append((block, inputs, layer.weights[encoder.columns_of(block)]))

    def outputs(self, rows: Rows) -> Floats:
        """(n, 1)"""
        x = self._encoder.encode(rows)
        knots, shares = self._knots.around(x.dense)
        indices = np.concatenate([x.indices, knots + self._encoder.sparse_width], axis=1)
        sums = FeatureMatrix(x.dense, indices, np.concatenate([x.values, shares], axis=1)).times(self._weights)
        outputs: Floats = sums[:, :1] + self._bias
        for block, inputs, weights in self._derived:
            outputs += block.encode(sums[:, inputs], NUMPY_OPS) @ weights
        return outputs


class Knots:
    """The values of each trend at which one of its ramps starts or ends, numbered through all the trends."""

    def __init__(self, splines: Splines) -> None:
        self._splines, self._trends = splines, np.unique(splines.owners)
        edges = np.column_stack([splines.knots, splines.knots + splines.heights / splines.slopes])
        self._of_trend = [np.unique(edges[splines.owners == trend]) for trend in self._trends]
        self._first, self._last = (np.array([knots[end] for knots in self._of_trend]) for end in (0, -1))
        # Each trend is shifted to lie beyond the one before, so that one search serves them all.
        self._shifts = np.cumsum(self._last - self._first + 1) - self._last
        self._shifted = np.concatenate(list(map(np.add, self._of_trend, self._shifts, strict=True)))
        self._numbers = np.arange(len(self._shifted), dtype=float)

    def sums(self, weights: Floats) -> Floats:
        """From (ramps, k) weights to (knots, k): the weighted sums of a trend's own ramps, at each of its knots."""
        sums = []
        for trend, knots in zip(self._trends, self._of_trend, strict=True):
            own = self._splines.owners == trend
            sums.append(self._splines.with_ramps(own).ramps(knots[:, None]) @ weights[own])
        return np.vstack(sums)

    def around(self, trends: Floats) -> tuple[Integers, Floats]:
        """(n, 2 × trends): the knots below and above each trend, and their shares of its sums."""
        inside = np.fmin(np.fmax(trends.take(self._trends, axis=1), self._first), self._last)
        places = np.interp(inside + self._shifts, self._shifted, self._numbers)
        below = np.floor(places)
        knots, share = np.concatenate([below, np.ceil(places)], axis=1), places - below
        return knots.astype(np.intp), np.concatenate([1 - share, share], axis=1)
