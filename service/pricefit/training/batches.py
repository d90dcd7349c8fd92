"""Rows on the device, and the batch that each step takes of them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from pricefit.model.fields import Integers
from pricefit.training.examples import Examples, padded
from pricefit.training.slotted import Sparse

STRIDES, SHIFTS = 1021, 1024
"""Coprime, so that the same pair comes round only after a million epochs."""


class Data(NamedTuple):
    x: tf.Tensor
    y: tf.Tensor
    size: tf.Tensor
    """The real rows. The rest are padding."""
    slots: Sparse


class Batch(NamedTuple):
    x: tf.Tensor
    y: tf.Tensor
    shares: tf.Tensor
    """Each row's weight in the mean: 0 for padding."""
    slots: Sparse


class Order(NamedTuple):
    """The rows are shuffled once, and then taken in runs. An epoch's ith run is number stride·i mod runs, with a
    new stride, coprime to the runs, and a new shift of all the rows each epoch.

    That visits every row once, in fresh batches. Sorting random keys would cost as much as a network's epoch.
    """

    strides: tf.Tensor
    shifts: tf.Tensor


def on_device(examples: Examples) -> Data:
    """On a CPU, the tensors share the rows' memory. A copy would stay in TensorFlow's pool after the job."""
    x, y = (tf.experimental.dlpack.from_dlpack(array.__dlpack__()) for array in (examples.x, examples.y))
    data = Data(x, y, tf.constant(examples.count, tf.int64), tf.nest.map_structure(tf.constant, examples.slots))
    placed: Data = tf.nest.map_structure(tf.identity, data)
    return placed


def in_order(count: int, shuffle: bool, seed: int) -> tuple[Integers | None, Order]:
    """The place of each of `count` rows, if they move, and the order in which the epochs then take them."""
    if not shuffle:
        return None, Order(tf.ones(STRIDES, tf.int64), tf.zeros(SHIFTS, tf.int64))
    random = np.random.default_rng(seed)
    places = np.empty(count, int)
    places[random.permutation(count)] = np.arange(count)
    runs = count // _run_length(padded(count))
    candidates = random.integers(1, runs + 1, 16 * STRIDES)
    strides = np.resize(candidates[np.gcd(candidates, runs) == 1], STRIDES)
    return places, Order(tf.constant(strides), tf.constant(random.integers(0, count, SHIFTS)))


def whole(data: Data) -> Batch:
    is_real = tf.range(data.x.shape[0], dtype=tf.int64) < data.size
    return Batch(data.x, data.y, _shares(is_real, data.x.dtype), data.slots)


def block_of(data: Data, size: int, start: tf.Tensor) -> Batch:
    """`size` consecutive rows, each with its share of the whole table."""
    is_real = start + tf.range(size, dtype=tf.int64) < data.size
    shares = tf.cast(is_real, data.x.dtype) / tf.cast(data.size, data.x.dtype)
    return _taken(data, lambda each: tf.slice(each, [start, 0], [size, each.shape[1]]), shares)


def batch_at(data: Data, order: Order, size: int, step: tf.Tensor) -> Batch:
    """The batch of the step with that number, from 0. An epoch's last batch may be short."""
    per_epoch = (data.size + size - 1) // size
    epoch = step // per_epoch
    places = step % per_epoch * size + tf.range(size, dtype=tf.int64)
    stride, shift = tf.gather(order.strides, epoch % STRIDES), tf.gather(order.shifts, epoch % SHIFTS)
    run = _run_length(data.x.shape[0])
    in_runs = data.size // run * run
    rows = (
        tf.where(places < in_runs, (places // run * stride * run) % in_runs + places % run, places) + shift
    ) % data.size
    return _taken(data, lambda each: tf.gather(each, rows), _shares(places < data.size, data.x.dtype))


def part_of(batch: Batch, number: int, parts: int) -> Batch:
    """One of `parts` runs of the batch's rows, as even as can be. It may be empty, or all padding.

    Each row keeps its share of the whole batch, so the parts' losses and gradients add up to the batch's.
    """
    start, end = (batch.x.shape[0] * edge // parts for edge in (number, number + 1))
    return _taken(batch, lambda each: each[start:end], batch.shares[start:end])


def _taken(rows: Data | Batch, take: Callable[[tf.Tensor], tf.Tensor], shares: tf.Tensor) -> Batch:
    slots = rows.slots._replace(places=take(rows.slots.places)) if rows.slots else ()
    return Batch(take(rows.x), take(rows.y), shares, slots)


def _run_length(rows: int) -> int:
    """In a table too large for the cache, single rows from all over it take a fifth of a network's step to fetch."""
    return 8 if rows > 20_000 else 1


def _shares(is_real: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    weights = tf.cast(is_real, dtype)
    return weights / tf.reduce_sum(weights)
