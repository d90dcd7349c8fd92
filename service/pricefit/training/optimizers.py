"""The ten optimizers: TensorFlow's own kernels, with the constants of its `tf.compat.v1.train` classes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import tensorflow as tf
from tensorflow import raw_ops as ops


class Move(NamedTuple):
    """What one update of one variable is given."""

    gradient: tf.Tensor
    rate: tf.Tensor
    l1: tf.Tensor
    step: tf.Tensor
    """Counted from 1."""

    def constant(self, value: float) -> tf.Tensor:
        return tf.constant(value, self.rate.dtype)


def sgd(move: Move, weights: tf.Tensor) -> None:
    """w −= rate·g"""
    ops.ResourceApplyGradientDescent(var=weights, alpha=move.rate, delta=move.gradient)


def momentum(move: Move, weights: tf.Tensor, velocity: tf.Tensor) -> None:
    """v = 0.9·v + g;  w −= rate·v"""
    ops.ResourceApplyMomentum(
        var=weights, accum=velocity, lr=move.rate, grad=move.gradient, momentum=move.constant(0.9)
    )


def adam(move: Move, weights: tf.Tensor, mean: tf.Tensor, square: tf.Tensor) -> None:
    """w −= rate·m/√v, for running means m of g and v of g², each corrected for its start at 0"""
    beta1, beta2, step = move.constant(0.9), move.constant(0.999), tf.cast(move.step, move.rate.dtype)
    ops.ResourceApplyAdam(
        var=weights,
        m=mean,
        v=square,
        beta1_power=beta1**step,
        beta2_power=beta2**step,
        lr=move.rate,
        beta1=beta1,
        beta2=beta2,
        epsilon=move.constant(1e-8),
        grad=move.gradient,
    )


def adagrad(move: Move, weights: tf.Tensor, squares: tf.Tensor) -> None:
    """w −= rate·g/√Σg²"""
    ops.ResourceApplyAdagrad(var=weights, accum=squares, lr=move.rate, grad=move.gradient)


def adagrad_da(move: Move, weights: tf.Tensor, gradients: tf.Tensor, squares: tf.Tensor) -> None:
    """w = −rate·shrink(Σg, step·l1)/√Σg²: dual averaging, which forgets where it started"""
    ops.ResourceApplyAdagradDA(
        var=weights,
        gradient_accumulator=gradients,
        gradient_squared_accumulator=squares,
        grad=move.gradient,
        lr=move.rate,
        l1=move.l1,
        l2=move.constant(0),
        global_step=move.step,
    )


def adadelta(move: Move, weights: tf.Tensor, square: tf.Tensor, updates: tf.Tensor) -> None:
    """w −= rate·g·rms(earlier updates)/rms(g)"""
    ops.ResourceApplyAdadelta(
        var=weights,
        accum=square,
        accum_update=updates,
        lr=move.rate,
        rho=move.constant(0.95),
        epsilon=move.constant(1e-8),
        grad=move.gradient,
    )


def ftrl(move: Move, weights: tf.Tensor, squares: tf.Tensor, linear: tf.Tensor) -> None:
    """w = −rate·shrink(z, l1)/√Σg², where z sums the gradients, each corrected for the w that it was taken at"""
    ops.ResourceApplyFtrl(
        var=weights,
        accum=squares,
        linear=linear,
        grad=move.gradient,
        lr=move.rate,
        # z is a sum over the steps, so a fixed l1 would fade, and the run would end at the unpenalised optimum.
        l1=move.l1 * tf.cast(move.step, move.rate.dtype),
        l2=move.constant(0),
        lr_power=move.constant(-0.5),
    )


def rmsprop(move: Move, weights: tf.Tensor, square: tf.Tensor, velocity: tf.Tensor) -> None:
    """w −= rate·g/rms(g)"""
    ops.ResourceApplyRMSProp(
        var=weights,
        ms=square,
        mom=velocity,
        lr=move.rate,
        rho=move.constant(0.9),
        momentum=move.constant(0),
        epsilon=move.constant(1e-10),
        grad=move.gradient,
    )


def proximal_sgd(move: Move, weights: tf.Tensor) -> None:
    """w = shrink(w − rate·g, rate·l1)"""
    ops.ResourceApplyProximalGradientDescent(
        var=weights, alpha=move.rate, l1=move.l1, l2=move.constant(0), delta=move.gradient
    )


def proximal_adagrad(move: Move, weights: tf.Tensor, squares: tf.Tensor) -> None:
    """`proximal_sgd` with `adagrad`'s rate for each weight"""
    ops.ResourceApplyProximalAdagrad(
        var=weights, accum=squares, lr=move.rate, l1=move.l1, l2=move.constant(0), grad=move.gradient
    )


@dataclass(frozen=True)
class Optimizer:
    apply: Callable[..., None]
    """Takes a `Move`, then the handles of a variable and of its slots."""
    slots: tuple[float, ...]
    """The starting value of each array that it keeps beside a variable."""
    rate: float
    """The default for full batches."""
    noisy_rate: float
    """The default for mini-batches."""
    per_curvature: bool = False
    """Whether steps grow with the gradient, so that the defaults must be divided by the loss's curvature."""
    shrinks: bool = False
    """Whether the kernel applies l1 itself."""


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
