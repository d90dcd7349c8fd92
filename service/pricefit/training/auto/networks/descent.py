"""Trains the networks side by side with AdamW, on the current device."""

import math
from collections.abc import Callable
from dataclasses import astuple

import numpy as np
import tensorflow as tf

from pricefit.model.features.network import Networks
from pricefit.model.fields import Floats
from pricefit.training.descent.optimizers import Update, adam
from pricefit.training.descent.tensors import lengthened
from pricefit.training.runtime import TENSOR_OPS

NETWORKS, UNITS, BATCH = 3, 64, 128
EPOCHS, FEWEST_STEPS, MOST_STEPS, CONTINUED = 15, 150, 2_500, 0.5
LEARNING_RATE, WARM_UP, WEIGHT_DECAY = 0.01, 0.05, 0.1
STEPS_PER_CALL, WIDTH_STEP = 50, 64
"""Fixed steps per call and padded widths leave few distinct shapes, so all tables share a few compiled programs."""


def train_networks(
    x: Floats, y: Floats, start: Networks | None, *, seed: int, heartbeat: Callable[[], None]
) -> Networks:
    """Returns networks trained to predict `y`. Training from the `start` networks takes fewer steps.

    `x` is (n, inputs), centred and in single precision. `y` has a standard deviation of about 1.
    """
    random, (count, width) = np.random.default_rng(seed), x.shape
    steps = np.clip(EPOCHS * count / BATCH, FEWEST_STEPS, MOST_STEPS) * (CONTINUED if start else 1)
    steps = math.ceil(steps / STEPS_PER_CALL) * STEPS_PER_CALL
    order = np.concatenate([random.permutation(count) for _ in range(steps * BATCH // count + 1)])[: steps * BATCH]
    progress = (np.arange(steps) + 0.5) / steps
    rates = LEARNING_RATE * np.minimum(progress / WARM_UP, (1 - progress) / (1 - WARM_UP)).astype(np.float32)
    inputs, targets = tf.pad(x, [(0, 0), (0, -width % WIDTH_STEP)]), tf.constant(y[:, None], tf.float32)
    first, *rest = astuple(start or _random_networks(random, width))
    weights = [tf.Variable(each, dtype=tf.float32) for each in (lengthened(first, inputs.shape[1]), *rest)]
    moments = [[tf.Variable(tf.zeros_like(each)) for _ in range(2)] for each in weights]
    for call, rows in enumerate(order.reshape(-1, STEPS_PER_CALL, BATCH)):
        done = call * STEPS_PER_CALL
        batches = tf.gather(inputs, rows), tf.gather(targets, rows)
        _take_steps(
            weights, moments, *batches, tf.constant(rates[done : done + STEPS_PER_CALL]), tf.constant(done, tf.int64)
        )
        heartbeat()
    first, *rest = (each.numpy().astype(float) for each in weights)
    return Networks(first[:width], *rest)


def _random_networks(random: np.random.Generator, width: int) -> Networks:
    """Returns initial weights. The last layer's are small, so that the networks begin by adding almost nothing."""
    return Networks(
        random.normal(0, width**-0.5, (width, NETWORKS * UNITS)),
        np.zeros(NETWORKS * UNITS),
        random.normal(0, UNITS**-0.5, (NETWORKS, UNITS, UNITS)),
        np.zeros((NETWORKS, 1, UNITS)),
        random.normal(0, 0.1 * UNITS**-0.5, (NETWORKS, UNITS, 1)),
        np.zeros((NETWORKS, 1, 1)),
    )


def _loss(weights: list[tf.Variable], x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """Returns the networks' mean pseudo-Huber loss, √(1 + error²), which grows only linearly for an outlier."""
    errors = Networks(*weights).outputs(x @ weights[0], TENSOR_OPS) - y
    return tf.reduce_mean(tf.sqrt(1 + tf.square(errors)))


@tf.function(jit_compile=True, autograph=False)  # type: ignore[untyped-decorator]
def _take_steps(
    weights: list[tf.Variable],
    moments: list[list[tf.Variable]],
    x: tf.Tensor,
    y: tf.Tensor,
    rates: tf.Tensor,
    done: tf.Tensor,
) -> None:
    def step(number: tf.Tensor) -> tuple[tf.Tensor]:
        with tf.GradientTape() as tape:
            loss = _loss(weights, tf.gather(x, number), tf.gather(y, number))
        rate = tf.gather(rates, number)
        for variable, gradient, (mean, square) in zip(weights, tape.gradient(loss, weights), moments, strict=True):
            variable.assign(variable * (1 - rate * WEIGHT_DECAY))
            update = Update(gradient, rate, tf.zeros_like(rate), done + number + 1)
            adam(update, variable.handle, mean.handle, square.handle, second_decay=0.99)
        return (number + 1,)

    tf.while_loop(lambda number: number < STEPS_PER_CALL, step, (tf.constant(0, tf.int64),), parallel_iterations=1)
