"""The ten optimizers: TensorFlow's own ops, with the constants of its `tf.compat.v1.train` classes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import tensorflow as tf
from tensorflow import raw_ops as ops


class Update(NamedTuple):
    """What one update of one variable is given."""

    gradient: tf.Tensor
    rate: tf.Tensor
    l1: tf.Tensor
    step: tf.Tensor
    """Counted from 1."""

    def constant(self, value: float) -> tf.Tensor:
        return tf.constant(value, self.rate.dtype)


def sgd(update: Update, weights: tf.Tensor) -> None:
    """w −= rate·g"""
    ops.ResourceApplyGradientDescent(var=weights, alpha=update.rate, delta=update.gradient)


def momentum(update: Update, weights: tf.Tensor, velocity: tf.Tensor) -> None:
    """v = 0.9·v + g;  w −= rate·v"""
    ops.ResourceApplyMomentum(
        var=weights, accum=velocity, lr=update.rate, grad=update.gradient, momentum=update.constant(0.9)
    )


def adam(update: Update, weights: tf.Tensor, mean: tf.Tensor, square: tf.Tensor, second_decay: float = 0.999) -> None:
    """w −= rate·m/√v, for running means m of g and v of g², each corrected for its start at 0"""
    beta1, beta2, step = update.constant(0.9), update.constant(second_decay), tf.cast(update.step, update.rate.dtype)
    ops.ResourceApplyAdam(
        var=weights,
        m=mean,
        v=square,
        beta1_power=beta1**step,
        beta2_power=beta2**step,
        lr=update.rate,
        beta1=beta1,
        beta2=beta2,
        epsilon=update.constant(1e-8),
        grad=update.gradient,
    )


def adagrad(update: Update, weights: tf.Tensor, squares: tf.Tensor) -> None:
    """w −= rate·g/√Σg²"""
    ops.ResourceApplyAdagrad(var=weights, accum=squares, lr=update.rate, grad=update.gradient)


def adagrad_da(update: Update, weights: tf.Tensor, gradients: tf.Tensor, squares: tf.Tensor) -> None:
    """w = −rate·shrink(Σg, step·l1)/√Σg²: dual averaging, which forgets where it started"""
    ops.ResourceApplyAdagradDA(
        var=weights,
        gradient_accumulator=gradients,
        gradient_squared_accumulator=squares,
        grad=update.gradient,
        lr=update.rate,
        l1=update.l1,
        l2=update.constant(0),
        global_step=update.step,
    )


def adadelta(update: Update, weights: tf.Tensor, square: tf.Tensor, updates: tf.Tensor) -> None:
    """w −= rate·g·rms(earlier updates)/rms(g)"""
    ops.ResourceApplyAdadelta(
        var=weights,
        accum=square,
        accum_update=updates,
        lr=update.rate,
        rho=update.constant(0.95),
        epsilon=update.constant(1e-8),
        grad=update.gradient,
    )


def ftrl(update: Update, weights: tf.Tensor, squares: tf.Tensor, linear: tf.Tensor) -> None:
    """w = −rate·shrink(z, l1)/√Σg², where z sums the gradients, each corrected for the w that it was taken at"""
    ops.ResourceApplyFtrl(
        var=weights,
        accum=squares,
        linear=linear,
        grad=update.gradient,
        lr=update.rate,
        # z is a sum over the steps, so a fixed l1 would fade, and the run would end at the unpenalised optimum.
        l1=update.l1 * tf.cast(update.step, update.rate.dtype),
        l2=update.constant(0),
        lr_power=update.constant(-0.5),
    )


def rmsprop(update: Update, weights: tf.Tensor, square: tf.Tensor, velocity: tf.Tensor) -> None:
    """w −= rate·g/rms(g)"""
    ops.ResourceApplyRMSProp(
        var=weights,
        ms=square,
        mom=velocity,
        lr=update.rate,
        rho=update.constant(0.9),
        momentum=update.constant(0),
        epsilon=update.constant(1e-10),
        grad=update.gradient,
    )


def proximal_sgd(update: Update, weights: tf.Tensor) -> None:
    """w = shrink(w − rate·g, rate·l1)"""
    ops.ResourceApplyProximalGradientDescent(
        var=weights, alpha=update.rate, l1=update.l1, l2=update.constant(0), delta=update.gradient
    )


def proximal_adagrad(update: Update, weights: tf.Tensor, squares: tf.Tensor) -> None:
    """`proximal_sgd` with `adagrad`'s rate for each weight"""
    ops.ResourceApplyProximalAdagrad(
        var=weights, accum=squares, lr=update.rate, l1=update.l1, l2=update.constant(0), grad=update.gradient
    )


@dataclass(frozen=True)
class Optimizer:
    op: Callable[..., None]
    """Takes an `Update`, then the handles of a variable and of its state."""
    initial_state: tuple[float, ...]
    """The starting value of each array that it keeps beside a variable."""
    rate: float
    """The default for full batches."""
    mini_batch_rate: float
    """The default for mini-batches."""
    per_curvature: bool = False
    """Whether steps grow with the gradient, so that the defaults must be divided by the loss's curvature."""
    shrinks: bool = False
    """Whether the op applies l1 itself."""

    def apply(self, update: Update, weights: tf.Variable, state: list[tf.Variable]) -> None:
        self.op(update, *(variable.handle for variable in (weights, *state)))

    def apply_with_l1(self, update: Update, weights: tf.Variable, state: list[tf.Variable]) -> None:
        """An op that lacks l1 takes Andrew and Gao's orthant-wise step.

        A weight at zero stays there unless its gradient outweighs l1, and none crosses zero in one step.
        """
        if self.shrinks:
            self.apply(update, weights, state)
            return
        pull = tf.sign(-update.gradient) * tf.cast(tf.abs(update.gradient) > update.l1, update.l1.dtype)
        side = tf.where(weights == 0, pull, tf.sign(weights))
        self.apply(update._replace(gradient=tf.abs(side) * update.gradient + side * update.l1), weights, state)
        weights.assign(tf.where(weights * side <= 0, tf.zeros_like(weights), weights))


OPTIMIZERS = {
    "sgd": Optimizer(sgd, (), 0.5, 0.5, per_curvature=True),
    "momentum": Optimizer(momentum, (0,), 0.2, 0.05, per_curvature=True),
    "adam": Optimizer(adam, (0, 0), 0.01, 0.002),
    "adagrad": Optimizer(adagrad, (0.1,), 0.2, 0.05),
    "adagrad_da": Optimizer(adagrad_da, (0, 0.1), 0.2, 0.05, shrinks=True),
    "adadelta": Optimizer(adadelta, (0, 0), 1.0, 1.0),
    "ftrl": Optimizer(ftrl, (0.1, 0), 0.2, 0.05, shrinks=True),
    "rmsprop": Optimizer(rmsprop, (1, 0), 0.001, 0.001),
    "proximal_sgd": Optimizer(proximal_sgd, (), 0.5, 0.5, per_curvature=True, shrinks=True),
    "proximal_adagrad": Optimizer(proximal_adagrad, (0.1,), 0.2, 0.05, shrinks=True),
}
