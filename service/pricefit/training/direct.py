"""The optimum of a linear or logistic problem, with no learning rate."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from scipy import optimize

from pricefit.model.fields import Floats
from pricefit.model.forward import Layer
from pricefit.schemas.jobs import Point
from pricefit.training.batches import on_device, whole
from pricefit.training.examples import padded, rows_of
from pricefit.training.loop import Loop, compiled
from pricefit.training.problem import Problem
from pricefit.training.run import lengthened, loop_for
from pricefit.training.runtime import devices_of
from pricefit.training.stand_ins import stand_ins
from pricefit.training.task import Fit, Task


@dataclass(frozen=True)
class Solution:
    layer: Layer
    """In original units."""
    loss: float
    devices: list[str]


def fit_directly(task: Task) -> Fit:
    """The history has two points: the best constant, and the optimum."""
    problem, solution = task.served, solve(task.served)
    outputs = task.held_out_outputs([[solve(probe).layer] for probe in task.probes])
    constants = [np.tile(probe.best_constant, (probe.encoded.split.count(probe.others), 1)) for probe in task.probes]
    constant = Layer(np.zeros_like(solution.layer.kernel), problem.best_constant)
    start, end = (
        Point(epoch=epoch, loss=loss, validation_loss=_held_out_loss(task, held), weights=task.weights(layer))
        for epoch, (loss, held, layer) in enumerate(
            [
                (problem.baseline, np.vstack([outputs[:0], *constants]), constant),
                (solution.loss, outputs, solution.layer),
            ]
        )
    )
    task.progress.record([start, end])
    task.progress.note(devices=solution.devices, epoch=1, epochs=1, loss=end.loss, validation_loss=end.validation_loss)
    return Fit([solution.layer], outputs, solution.layer)


def _held_out_loss(task: Task, outputs: Floats) -> float | None:
    if not len(outputs):
        return None
    targets = [probe.encoded.target[probe.encoded.split.rows_in(probe.others)] for probe in task.probes]
    y = task.served.labels(np.concatenate(targets))
    return float(np.mean(loop_for(task.served).row_loss(tf.constant(outputs), tf.constant(y))))


def solve(problem: Problem) -> Solution:
    return _least_squares(problem) if problem.is_least_squares and not problem.options.l1 else _search(problem)


def _least_squares(problem: Problem) -> Solution:
    """Back-substitution in the table's triangular factor."""
    factor, summary = problem.factor, problem.summary
    solved = tf.linalg.triangular_solve(factor.upper, factor.projection[:, None], lower=False)
    kernel = np.zeros((problem.encoded.design.width, 1))
    kernel[factor.kept] = solved.numpy()
    bias = summary.mean[-1] - summary.mean[:-1] @ kernel
    return Solution(Layer(kernel, bias), summary.error(kernel, bias[0]), devices_of([solved]))


def _search(problem: Problem) -> Solution:
    """L-BFGS on the training loop's own loss and gradient.

    For l1, each weight is the difference of two parts that are bounded below by 0. The penalty is then
    smooth, and a weight whose parts both rest on the bound is exactly zero.
    """
    objective, lasso = _Objective(problem), problem.options.l1 > 0
    k, count = problem.outputs, problem.encoded.design.width * problem.outputs
    prices = np.repeat(problem.lasso * objective.scaling.basis, k) / objective.scaling.unit if lasso else None

    def joined(parts: Floats) -> Floats:
        return np.concatenate([parts[:k], parts[k : k + count] - parts[k + count :]]) if lasso else parts

    def with_lasso(parts: Floats) -> tuple[float, Floats]:
        value, slope = objective(joined(parts))
        if prices is None:
            return value, slope
        value += float(prices @ (parts[k : k + count] + parts[k + count :]))
        return value, np.concatenate([slope[:k], prices + slope[k:], prices - slope[k:]])

    start = np.zeros(k + count * (1 + lasso))
    bounds = optimize.Bounds(np.where(np.arange(len(start)) < k, -np.inf, 0)) if lasso else None
    limits = {"maxiter": 5_000, "maxcor": 30, "ftol": 1e-15, "gtol": 1e-9}
    found = optimize.minimize(with_lasso, start, jac=True, method="L-BFGS-B", bounds=bounds, options=limits)
    layer = objective.layer(joined(found.x))
    loss, _ = objective.slope(layer)
    [original] = objective.scaling.original([layer])
    return Solution(original, float(loss) * objective.scaling.unit**2, devices_of([loss]))


class _Objective:
    """The loss plus the l2 penalty, and its gradient, as functions of the flat vector [bias, kernel]."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.scaling = problem.standard if problem.options.l1 else problem.whitened
        if problem.is_least_squares:
            examples = stand_ins(problem, problem.summary, self.scaling)
        else:
            examples = rows_of(problem, problem.parts, self.scaling)
        self._batch = whole(on_device(examples))

    def __call__(self, flat: Floats) -> tuple[float, Floats]:
        self.problem.encoded.survey.heartbeat()
        layer = self.layer(flat)
        loss, slope = self.slope(layer)
        pull = self._pull(layer.kernel)
        bias = slope.bias.numpy() * self.problem.options.intercept
        kernel = slope.kernel.numpy()[: len(pull)] + 2 * pull
        return float(loss) + np.sum(layer.kernel * pull), np.concatenate([bias, kernel.ravel()])

    def _pull(self, kernel: Floats) -> Floats:
        """Half the gradient of the l2 penalty, which falls on the weights in original units."""
        basis, ridge = self.scaling.basis, self.problem.ridge[:, None]
        return ridge * basis[:, None] ** 2 * kernel if basis.ndim == 1 else basis.T @ (ridge * (basis @ kernel))

    def layer(self, flat: Floats) -> Layer:
        k = self.problem.outputs
        return Layer(flat[k:].reshape(-1, k), flat[:k])

    def slope(self, layer: Layer) -> tuple[tf.Tensor, Layer]:
        widened = Layer(tf.constant(lengthened(layer.kernel, padded(len(layer.kernel)))), tf.constant(layer.bias))
        loss, [slope] = compiled(loop_for(self.problem), Loop.slope)([widened], self._batch)
        return loss, slope
