"""Rows on the device, and the batch that each step takes of them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from pricefit.model.features.matrix import FeatureMatrix
from pricefit.model.fields import Integers
from pricefit.training.linalg.scaling import Scaling

SHUFFLED_AT_ONCE = 2**17
"""A small table's order is drawn for as many epochs as make up this many rows."""


class Data(NamedTuple):
    """Rows as arrays or tensors, padded with zeros to one of a few shapes so that jobs can share compiled code."""

    x: FeatureMatrix
    y: Any
    size: Any
    """The number of real rows."""
    scaling: Scaling | tuple[()] = ()
    """For sparse rows, the part of the scaling that is applied to the weights. Dense rows are already scaled."""


class Batch(NamedTuple):
    x: FeatureMatrix
    y: tf.Tensor
    shares: tf.Tensor
    """Each row's weight in the mean: 0 for padding."""
    scaling: Scaling | tuple[()]


def epochs_per_order(data: Data) -> int:
    return max(1, SHUFFLED_AT_ONCE // int(data.y.shape[0]))


def row_order(data: Data, count: int, seed: list[int] | None) -> Integers:
    """(epochs, padded rows): the order in which some epochs take the `count` real rows. No seed means the table's."""
    order = np.tile(np.arange(data.y.shape[0]), (epochs_per_order(data), 1))
    if seed:
        np.random.default_rng(seed).permuted(order[:, :count], axis=1, out=order[:, :count])
    return order


def whole(data: Data) -> Batch:
    is_real = tf.range(data.y.shape[0], dtype=tf.int64) < data.size
    return Batch(data.x, data.y, _shares(is_real, data.y.dtype), data.scaling)


def rows_from(data: Data, start: tf.Tensor, size: int) -> Batch:
    """`size` consecutive rows, each with its share of the whole table."""
    is_real = start + tf.range(size, dtype=tf.int64) < data.size
    shares = tf.cast(is_real, data.y.dtype) / tf.cast(data.size, data.y.dtype)
    return _taken(data, lambda each: tf.slice(each, [start, 0], [size, each.shape[1]]), shares)


def batch_at(data: Data, order: tf.Variable, size: int, step: tf.Tensor) -> Batch:
    """The batch of the step with that number, from 0. An epoch's last batch may be short."""
    per_epoch, (epochs, length) = (data.size + size - 1) // size, order.shape
    places = step % per_epoch * size + tf.range(size, dtype=tf.int64)
    rows = tf.gather(tf.reshape(order, [-1]), step // per_epoch % epochs * length + places % data.size)
    return _taken(data, lambda each: tf.gather(each, rows), _shares(places < data.size, data.y.dtype))


def part_of(batch: Batch, number: int, parts: int) -> Batch:
    """One of `parts` runs of the batch's rows, as even as can be. It may be empty, or all padding.

    Each row keeps its share of the whole batch, so the parts' losses and gradients add up to the batch's.
    """
    start, end = (batch.y.shape[0] * edge // parts for edge in (number, number + 1))
    return _taken(batch, lambda each: each[start:end], batch.shares[start:end])


def _taken(rows: Data | Batch, take: Callable[[tf.Tensor], tf.Tensor], shares: tf.Tensor) -> Batch:
    return Batch(FeatureMatrix._make(map(take, rows.x)), take(rows.y), shares, rows.scaling)


def _shares(is_real: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    weights = tf.cast(is_real, dtype)
    return weights / tf.reduce_sum(weights)
