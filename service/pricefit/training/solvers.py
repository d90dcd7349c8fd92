"""The optimum of a linear or logistic problem, with no learning rate."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from scipy import optimize

from pricefit.model.fields import Floats
from pricefit.model.forward import Layer
from pricefit.schemas.jobs import Point
from pricefit.training.descent.batches import whole
from pricefit.training.descent.compressed import compressed_rows
from pricefit.training.descent.model import loop_for
from pricefit.training.descent.tensors import lengthened, on_device, padded, scaled_rows
from pricefit.training.loop import Loop, compiled
from pricefit.training.problem import Problem
from pricefit.training.problems import Fit, Problems
from pricefit.training.progress import Progress
from pricefit.training.runtime import devices_of


@dataclass(frozen=True)
class Solution:
    layer: Layer
    """The weights, in the table's own units."""
    loss: float
    devices: list[str]


def solve_directly(problems: Problems, progress: Progress) -> Fit:
    """The history has two points: the best constant, and the optimum."""
    problem, solution = problems.final, solve(problems.final)
    outputs = problems.held_out_outputs([[solve(fold).layer] for fold in problems.folds])
    constants = [np.tile(fold.best_constant, (fold.encoded.split.count(fold.others), 1)) for fold in problems.folds]
    constant = Layer(np.zeros_like(solution.layer.weights), problem.best_constant)
    start, end = (
        Point(epoch=epoch, loss=loss, validation_loss=_held_out_loss(problems, held), weights=problems.named(layer))
        for epoch, (loss, held, layer) in enumerate(
            [
                (problem.baseline, np.vstack([outputs[:0], *constants]), constant),
                (solution.loss, outputs, solution.layer),
            ]
        )
    )
    progress.record([start, end])
    progress.note(devices=solution.devices, epoch=1, epochs=1, loss=end.loss, validation_loss=end.validation_loss)
    return Fit(problems.model([solution.layer]), outputs, solution.layer)


def _held_out_loss(problems: Problems, outputs: Floats) -> float | None:
    if not len(outputs):
        return None
    targets = [fold.encoded.target[fold.encoded.split.rows_in(fold.others)] for fold in problems.folds]
    y = problems.final.labels(np.concatenate(targets))
    return float(np.mean(loop_for(problems.final).row_loss(tf.constant(outputs), tf.constant(y))))


def solve(problem: Problem) -> Solution:
    return _least_squares(problem) if problem.is_least_squares and not problem.options.l1 else _search(problem)


def _least_squares(problem: Problem) -> Solution:
    """Back-substitution in the table's triangular factor."""
    factor, statistics = problem.factor, problem.statistics
    solved = tf.linalg.triangular_solve(factor.upper, factor.projection[:, None], lower=False)
    weights = np.zeros((problem.width, 1))
    weights[factor.kept] = solved.numpy()
    bias = statistics.mean[-1] - statistics.mean[:-1] @ weights
    return Solution(Layer(weights, bias), float(statistics.mean_squared_error(weights, bias)[0]), devices_of([solved]))


def _search(problem: Problem) -> Solution:
    """L-BFGS on the training loop's own loss and gradient.

    For l1, each weight is the difference of two parts that are bounded below by 0. The penalty is then
    smooth, and a weight whose parts both rest on the bound is exactly zero.
    """
    objective, lasso = _Objective(problem), problem.options.l1 > 0
    k, count = problem.outputs, problem.width * problem.outputs
    costs = np.repeat(problem.lasso * objective.scaling.basis, k) / objective.scaling.unit if lasso else None

    def joined(parts: Floats) -> Floats:
        return np.concatenate([parts[:k], parts[k : k + count] - parts[k + count :]]) if lasso else parts

    def with_lasso(parts: Floats) -> tuple[float, Floats]:
        value, gradient = objective(joined(parts))
        if costs is None:
            return value, gradient
        value += float(costs @ (parts[k : k + count] + parts[k + count :]))
        return value, np.concatenate([gradient[:k], costs + gradient[k:], costs - gradient[k:]])

    start = np.zeros(k + count * (1 + lasso))
    bounds = optimize.Bounds(np.where(np.arange(len(start)) < k, -np.inf, 0)) if lasso else None
    limits = {"maxiter": 5_000, "maxcor": 30, "ftol": 1e-15, "gtol": 1e-9}
    found = optimize.minimize(with_lasso, start, jac=True, method="L-BFGS-B", bounds=bounds, options=limits)
    layer = objective.layer(joined(found.x))
    loss, _ = objective.gradient(layer)
    [original] = objective.scaling.original([layer])
    return Solution(original, float(loss) * objective.scaling.unit**2, devices_of([loss]))


class _Objective:
    """The loss plus the l2 penalty, and its gradient, as functions of the flat vector [bias, weights]."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.scaling = problem.standard if problem.options.l1 else problem.whitened
        if problem.is_least_squares:
            data = compressed_rows(problem, self.scaling)
        else:
            data = scaled_rows(problem, problem.parts, self.scaling)
        self._batch = whole(on_device(data))

    def __call__(self, flat: Floats) -> tuple[float, Floats]:
        self.problem.encoded.profile.heartbeat()
        layer = self.layer(flat)
        loss, gradient = self.gradient(layer)
        pull = self._pull(layer.weights)
        bias = gradient.bias.numpy() * self.problem.options.intercept
        weights = gradient.weights.numpy()[: len(pull)] + 2 * pull
        return float(loss) + np.sum(layer.weights * pull), np.concatenate([bias, weights.ravel()])

    def _pull(self, weights: Floats) -> Floats:
        """Half the gradient of the l2 penalty, which falls on the weights in original units."""
        basis, ridge = self.scaling.basis, self.problem.ridge[:, None]
        is_diagonal = self.scaling.is_diagonal
        pull: Floats = ridge * basis[:, None] ** 2 * weights if is_diagonal else basis.T @ (ridge * (basis @ weights))
        return pull

    def layer(self, flat: Floats) -> Layer:
        k = self.problem.outputs
        return Layer(flat[k:].reshape(-1, k), flat[:k])

    def gradient(self, layer: Layer) -> tuple[tf.Tensor, Layer]:
        widened = Layer(tf.constant(lengthened(layer.weights, padded(len(layer.weights)))), tf.constant(layer.bias))
        loss, [gradient] = compiled(loop_for(self.problem), Loop.loss_and_gradients)([widened], self._batch)
        return loss, gradient
