"""The textbook: inference, loss, a training step and evaluation. XLA compiles many steps into one program."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import tensorflow as tf

from pricefit.model.forward import Layer, forward
from pricefit.training.descent.batches import Batch, Data, batch_at, rows_from, whole
from pricefit.training.descent.optimizers import Optimizer, Update
from pricefit.training.runtime import TENSOR_OPS

EVALUATED_AT_ONCE = 2_048


class Variables(NamedTuple):
    layers: list[Layer]
    optimizer: list[list[tf.Variable]]
    """The optimizer's state for each layer's weights and bias in turn."""


class Hyperparameters(NamedTuple):
    """They are tensors, so that changing them compiles nothing."""

    learning_rate: tf.Tensor
    l1: tf.Tensor
    l2: list[tf.Tensor]
    """One for each layer. It is broadcast over that layer's weights."""
    intercept: tf.Tensor
    """1, or 0 to hold the biases at zero."""


def squared_error(outputs: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    return tf.square(outputs - y)[:, 0]


def cross_entropy(logits: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """−log p(y). One logit stands for two classes."""
    if logits.shape[1] == 1:
        return (tf.nn.softplus(logits) - y * logits)[:, 0]
    return -tf.reduce_sum(y * tf.nn.log_softmax(logits), axis=1)


@dataclass(frozen=True)
class Loop:
    """The settings that are compiled into the program. Jobs with equal settings share one program."""

    row_loss: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
    optimizer: Optimizer
    batch_size: int | None = None
    lasso: bool = False

    def inference(self, layers: Sequence[Layer], batch: Batch) -> tf.Tensor:
        return forward(batch.scaling.original(layers) if batch.scaling else layers, batch.x, TENSOR_OPS)

    def loss(self, layers: Sequence[Layer], batch: Batch) -> tf.Tensor:
        """The mean over the batch's real rows."""
        return tf.reduce_sum(batch.shares * self.row_loss(self.inference(layers, batch), batch.y))

    def step(self, variables: Variables, batch: Batch, hyper: Hyperparameters, number: tf.Tensor) -> None:
        """One update of every weight, down the batch's gradient."""
        _, gradients = self.loss_and_gradients(variables.layers, batch)
        self.apply_gradients(variables, gradients, hyper, number)

    def evaluation(self, layers: Sequence[Layer], data: Data) -> tf.Tensor:
        """The loss on all of `data`. A network takes it in pieces, since its activations outgrow the rows."""
        length = data.y.shape[0]
        if len(layers) == 1 or length <= 2 * EVALUATED_AT_ONCE:
            return self.loss(layers, whole(data))
        size = math.gcd(length, EVALUATED_AT_ONCE)

        def add(start: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            return start + size, total + self.loss(layers, rows_from(data, start, size))

        first = (tf.constant(0, tf.int64), tf.zeros([], data.y.dtype))
        return tf.while_loop(lambda start, _: start < data.size, add, first)[1]

    def batch(self, data: Data, order: tf.Variable, done: tf.Tensor) -> Batch:
        """The rows of the step that follows `done` steps."""
        return batch_at(data, order, self.batch_size, done) if self.batch_size else whole(data)

    def loss_and_gradients(self, layers: Sequence[Layer], batch: Batch) -> tuple[tf.Tensor, list[Layer]]:
        with tf.GradientTape() as tape:
            tape.watch(layers)
            loss = self.loss(layers, batch)
        return loss, tf.nest.map_structure(tf.convert_to_tensor, tape.gradient(loss, layers))

    def apply_gradients(
        self, variables: Variables, gradients: list[Layer], hyper: Hyperparameters, number: tf.Tensor
    ) -> None:
        """`gradients` are of the loss alone. The penalties are added here, and spare the biases."""
        states, rate = iter(variables.optimizer), hyper.learning_rate
        for layer, gradient, l2 in zip(variables.layers, gradients, hyper.l2, strict=True):
            update = Update(gradient.weights + 2 * l2 * layer.weights, rate, hyper.l1, number)
            apply = self.optimizer.apply_with_l1 if self.lasso else self.optimizer.apply
            apply(update, layer.weights, next(states))
            update = Update(gradient.bias * hyper.intercept, rate, tf.zeros_like(hyper.l1), number)
            self.optimizer.apply(update, layer.bias, next(states))


@cache
def compiled(loop: Loop, function: Callable[..., Any]) -> Any:
    """`function(loop, …)`, compiled for each shape that it is called with, and kept for later jobs."""
    return tf.function(lambda *arguments: function(loop, *arguments), jit_compile=True, autograph=False)
