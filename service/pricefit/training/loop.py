"""The training loop: inference, loss, a step and evaluation, compiled by XLA into one program."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

from pricefit.model.forward import Layer, forward
from pricefit.training.batches import Batch, Data, Order, batch_at, block_of, whole
from pricefit.training.optimizers import Move, Optimizer

MAX_ROUNDS = 1_024
TRACED_WEIGHTS = 16
BLOCK_ROWS = 2_048


class State(NamedTuple):
    layers: list[Layer]
    slots: list[list[tf.Variable]]
    """The optimizer's arrays for each kernel and bias in turn."""


class Knobs(NamedTuple):
    """The numbers of a run. They are tensors, so that changing them compiles nothing."""

    rate: tf.Tensor
    l1: tf.Tensor
    l2: list[tf.Tensor]
    """For each layer, broadcast over its kernel."""
    intercept: tf.Tensor
    """1, or 0 to hold the biases at zero."""


class Stretch(NamedTuple):
    """From step `start`, go `rounds` times `steps` steps, evaluating after each round if `evaluate`."""

    start: tf.Tensor
    rounds: tf.Tensor
    steps: tf.Tensor
    evaluate: tf.Tensor

    def go(self, step: Callable[[tf.Tensor], None], evaluation: Callable[[], tf.Tensor], blank: tf.Tensor) -> tf.Tensor:
        """`step` is given the steps done. Returns (MAX_ROUNDS, evaluation), with the first `rounds` rows filled."""

        def take_step(done: tf.Tensor) -> tuple[tf.Tensor]:
            step(done)
            return (done + 1,)

        def go_round(index: tf.Tensor, trace: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            start = self.start + index * self.steps
            tf.while_loop(lambda done: done < start + self.steps, take_step, (start,), parallel_iterations=1)
            values = tf.cond(self.evaluate, evaluation, lambda: blank)
            return index + 1, tf.tensor_scatter_nd_update(trace, [[index]], [values])

        first = (tf.constant(0, tf.int64), tf.zeros([MAX_ROUNDS, blank.shape[0]], blank.dtype))
        return tf.while_loop(lambda index, _: index < self.rounds, go_round, first, parallel_iterations=1)[1]


def blank_evaluation(measures: Sequence[Data]) -> tf.Tensor:
    """Zeros in the shape of `Loop.evaluation`."""
    return tf.zeros(len(measures) + TRACED_WEIGHTS, measures[0].x.dtype)


def squared_error(outputs: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    return tf.square(outputs - y)[:, 0]


def cross_entropy(logits: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """−log p(y). One logit stands for two classes."""
    if logits.shape[1] == 1:
        return (tf.nn.softplus(logits) - y * logits)[:, 0]
    return -tf.reduce_sum(y * tf.nn.log_softmax(logits), axis=1)


@tf.custom_gradient  # type: ignore[untyped-decorator]
def _matmul(x: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]]:
    """x·kernel. XLA would fold the gradient's transpose of x into a product that is slow on a CPU."""

    def gradient(slope: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        [transposed] = xla.optimization_barrier(tf.transpose(x))
        return tf.matmul(slope, kernel, transpose_b=True), transposed @ slope

    return x @ kernel, gradient


def _product(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """For a narrow kernel, transposing x would cost more than it saves."""
    return x @ kernel if kernel.shape[1] < 16 else _matmul(x, tf.convert_to_tensor(kernel))


ARRAYS = SimpleNamespace(matmul=_product, maximum=tf.maximum)


@dataclass(frozen=True)
class Loop:
    """What decides the compiled program. Equal loops share one."""

    row_loss: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
    optimizer: Optimizer
    batch_size: int | None = None
    lasso: bool = False

    def inference(self, layers: Sequence[Layer], batch: Batch) -> tf.Tensor:
        times = batch.slots.times if batch.slots else _product
        return forward(layers, times(batch.x, layers[0].kernel), ARRAYS)

    def loss(self, layers: Sequence[Layer], batch: Batch) -> tf.Tensor:
        """The mean over the batch's real rows."""
        return tf.reduce_sum(batch.shares * self.row_loss(self.inference(layers, batch), batch.y))

    def slope(self, layers: Sequence[Layer], batch: Batch) -> tuple[tf.Tensor, list[Layer]]:
        """The loss and its gradient."""
        with tf.GradientTape() as tape:
            tape.watch(layers)
            loss = self.loss(layers, batch)
        return loss, tape.gradient(loss, layers)

    def step(self, state: State, batch: Batch, knobs: Knobs, number: tf.Tensor) -> None:
        """One update of every weight, down the batch's gradient."""
        self.descend(state, self.slope(state.layers, batch)[1], knobs, number)

    def descend(self, state: State, slopes: list[Layer], knobs: Knobs, number: tf.Tensor) -> None:
        """`slopes` is the gradient of the loss alone. Penalties are added here, and fall only on kernels."""
        slots = iter(state.slots)
        for layer, slope, l2 in zip(state.layers, slopes, knobs.l2, strict=True):
            move = Move(slope.kernel + 2 * l2 * layer.kernel, knobs.rate, knobs.l1, number)
            update = self._update_in_orthant if self.lasso and not self.optimizer.shrinks else self._update
            update(move, layer.kernel, next(slots))
            move = Move(slope.bias * knobs.intercept, knobs.rate, tf.zeros_like(knobs.l1), number)
            self._update(move, layer.bias, next(slots))

    def evaluation(self, layers: Sequence[Layer], measures: Sequence[Data]) -> tf.Tensor:
        """The loss on each of `measures`, then the first layer's bias and first weights."""
        losses = tf.stack([self._loss_on(layers, data) for data in measures])
        kernel, bias = layers[0]
        weights = tf.concat([bias, tf.reshape(kernel[:TRACED_WEIGHTS], [-1])], 0)
        return tf.concat([losses, weights[:TRACED_WEIGHTS]], 0)

    def run(
        self, state: State, data: Data, order: Order, measures: list[Data], knobs: Knobs, stretch: Stretch
    ) -> tf.Tensor:
        return stretch.go(
            lambda done: self.step(state, self.batch(data, order, done), knobs, done + 1),
            lambda: self.evaluation(state.layers, measures),
            blank_evaluation(measures),
        )

    def batch(self, data: Data, order: Order, done: tf.Tensor) -> Batch:
        """The rows of the step that follows `done` steps."""
        return batch_at(data, order, self.batch_size, done) if self.batch_size else whole(data)

    def _loss_on(self, layers: Sequence[Layer], data: Data) -> tf.Tensor:
        """A network goes over a large table in blocks, since its activations take more room than the rows."""
        length = data.x.shape[0]
        if len(layers) == 1 or length <= BLOCK_ROWS * 2:
            return self.loss(layers, whole(data))
        size = math.gcd(length, BLOCK_ROWS)

        def add(start: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            return start + size, total + self.loss(layers, block_of(data, size, start))

        first = (tf.constant(0, tf.int64), tf.zeros([], data.x.dtype))
        return tf.while_loop(lambda start, _: start < data.size, add, first)[1]

    def _update(self, move: Move, weights: tf.Variable, slots: list[tf.Variable]) -> None:
        self.optimizer.apply(move, *(variable.handle for variable in (weights, *slots)))

    def _update_in_orthant(self, move: Move, weights: tf.Variable, slots: list[tf.Variable]) -> None:
        """l1 for an optimizer that lacks it (Andrew and Gao's orthant-wise step).

        A weight at zero stays there unless its gradient outweighs l1, and none crosses zero in one step.
        """
        pull = tf.sign(-move.gradient) * tf.cast(tf.abs(move.gradient) > move.l1, move.l1.dtype)
        side = tf.where(weights == 0, pull, tf.sign(weights))
        self._update(move._replace(gradient=tf.abs(side) * move.gradient + side * move.l1), weights, slots)
        weights.assign(tf.where(weights * side <= 0, tf.zeros_like(weights), weights))


@cache
def compiled(loop: Loop, method: Callable[..., Any]) -> Any:
    """`method` of `loop`, compiled for each shape that it is called with, and kept for later jobs."""
    return tf.function(lambda *arguments: method(loop, *arguments), jit_compile=True, autograph=False)
