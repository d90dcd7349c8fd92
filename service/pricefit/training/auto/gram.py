"""Kernel features and their sums of products, as TensorFlow ops on the job's device."""

from itertools import combinations_with_replacement

import numpy as np
import tensorflow as tf

from pricefit.model.features.encoder import FeatureEncoder
from pricefit.model.features.kernels import Kernel
from pricefit.model.features.matrix import FeatureMatrix
from pricefit.model.fields import Floats, Rows
from pricefit.training.linalg.accumulators import GramAccumulator
from pricefit.training.runtime import TENSOR_OPS

ROWS_AT_ONCE, STRIP = 512, 384
CHEAP = 2e9
"""While rows × dense width² is below this, single precision saves almost no time."""
ROUNDING = 4e-6
"""In single precision each sum of squares is raised by this share, so that rounding leaves no variance negative."""
FINE = 1e-3
"""If a fit leaves less than this share of the variance unexplained, single precision could limit its accuracy."""


def needs_double_precision(rows: int, dense_width: int, error: float, variance: float) -> bool:
    """`error` is the mean squared error of a fit with no kernels, and `variance` is the target's variance."""
    return rows * dense_width**2 < CHEAP or error < FINE * variance or not 1e-20 < variance < 1e20


class DeviceGram(GramAccumulator):
    def __init__(self, encoder: FeatureEncoder, device: str, is_double: bool) -> None:
        super().__init__(encoder)
        self._device, self._dtype = device, tf.float64 if is_double else tf.float32
        self._kernels = encoder.blocks_of(Kernel)
        self._base = FeatureEncoder(tuple(each for each in encoder.blocks if not isinstance(each, Kernel)))

    def dense_sums(self, rows: Rows, target: Floats) -> tuple[FeatureMatrix, Floats, Floats]:
        x = self._base.encode(rows)
        with tf.device(self._device):
            pieces = []
            for start in range(0, len(rows), ROWS_AT_ONCE):
                span = slice(start, start + ROWS_AT_ONCE)
                pieces.append(self._shifted(FeatureMatrix._make(each[span] for each in x), target[span], start))
            block = tf.concat(pieces, 0)
            sums = _products(block)
        if self._dtype == tf.float32:
            sums[np.diag_indices(len(sums))] *= np.pad(np.full(len(sums) - 2, 1 + ROUNDING), 1, constant_values=1)
        return x, np.asarray(block), sums

    def _shifted(self, x: FeatureMatrix, target: Floats, start: int) -> tf.Tensor:
        kernels = [
            each.similarities(tf.constant(x.times(each.projection)), TENSOR_OPS, self._dtype) for each in self._kernels
        ]
        ones, dense, y = (
            tf.constant(each, self._dtype) for each in (np.ones((len(target), 1)), x.dense, target[:, None])
        )
        block = tf.concat([ones, dense, *kernels, y], 1)
        if not (self.count or start):
            self.shift = tf.reduce_mean(block, axis=0).numpy()[1:].astype(float)
        return block - tf.constant(np.append(0, self.shift), self._dtype)


def _products(block: tf.Tensor) -> Floats:
    """Returns blockᵀ·block. It is symmetric, so each strip of columns is multiplied only by itself and later ones."""
    width = block.shape[1]
    strips = tf.split(block, np.diff([*range(0, width, STRIP), width]), axis=1)
    sums = np.empty((width, width))
    for (i, left), (j, right) in combinations_with_replacement(enumerate(strips), 2):
        rows, columns = slice(i * STRIP, (i + 1) * STRIP), slice(j * STRIP, (j + 1) * STRIP)
        sums[rows, columns] = tf.matmul(left, right, transpose_a=True)
        sums[columns, rows] = sums[rows, columns].T
    return sums
