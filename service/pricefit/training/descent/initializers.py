"""Where descent begins: the first weights, and the learning rate if none was given."""

import math
from itertools import pairwise

import numpy as np
from scipy.sparse.linalg import eigsh

from pricefit.errors import InvalidError, did_you_mean, quoted
from pricefit.model.fields import Floats
from pricefit.model.forward import Layer
from pricefit.tables.parse.cells import name_key
from pricefit.training.descent.model import TrainableModel
from pricefit.training.problem import Problem

NOISE_ALLOWED = 0.01
"""The share by which the noise of mini-batches may raise the final loss, at the default rate."""


def initial_weights(problem: Problem, names: list[str], restart: int) -> list[Layer]:
    """The first weights, in the problem's scaled coordinates. `names` are those of the bias and the weights."""
    options, shape = problem.options, (problem.width, problem.outputs)
    asked = options.initial_weights
    if asked == "random":
        return _random(problem, np.random.default_rng([options.seed, restart]))
    if asked is None and options.scaling != "none":
        return [Layer(np.zeros(shape), problem.best_constant - problem.scaling.origin)]
    flat = _named(asked, names) if isinstance(asked, dict) else np.zeros((shape[0] + 1) * problem.outputs)
    layer = Layer(flat[problem.outputs :].reshape(shape), flat[: problem.outputs])
    return [problem.scaling.scaled(layer, problem.penalised)]


def default_rate(model: TrainableModel) -> float:
    """A rate that converges, to two digits."""
    optimizer = model.loop.optimizer
    rate = optimizer.mini_batch_rate if model.loop.batch_size or model.problem.is_network else optimizer.rate
    return float(f"{rate / _curvature(model) if optimizer.per_curvature else rate:.2g}")


def _curvature(model: TrainableModel) -> float:
    """The loss's largest curvature L. Plain descent is stable at rates below 2/L.

    A small batch can curve more than the table does, and its noise adds rate·trace/(2·batch) to the loss.
    """
    problem, size = model.problem, model.loop.batch_size
    # Cross-entropy curves at most a quarter as much as squared loss, but its penalty no less.
    of_loss = 0.5 if problem.classes and not problem.ridge.any() else 2
    if not problem.scaling.is_diagonal:  # whitened inputs have a variance of 1 in every direction
        return of_loss
    statistics, scaling = problem.penalised, problem.scaling
    means = np.append(scaling.inputs(statistics.mean[:-1]), problem.options.intercept)
    products = np.outer(means, means)  # the mean of xᵀx, for scaled rows x that end in the intercept's 1
    products[:-1, :-1] += statistics.covariance[:-1, :-1] * np.outer(scaling.basis, scaling.basis)
    start = np.random.default_rng(0).normal(size=len(means))
    largest = float(eigsh(products, 1, v0=start, tol=1e-4)[0][0]) if products.any() else 1
    if size:
        largest = max(largest + model.longest_row / size, float(np.trace(products)) / (4 * NOISE_ALLOWED * size))
    return largest * of_loss


def _random(problem: Problem, random: np.random.Generator) -> list[Layer]:
    """Normal weights of variance 1/inputs, or 2/inputs before a ReLU (He et al.); biases of 0."""
    sizes = [problem.width, *(problem.options.hidden_layers or []), problem.outputs]
    layers = [
        Layer(random.normal(0, math.sqrt(2 / inputs), (inputs, outputs)), np.zeros(outputs))
        for inputs, outputs in pairwise(sizes)
    ]
    layers[-1].weights[:] /= math.sqrt(2)
    return layers


def _named(weights: dict[str, float], names: list[str]) -> Floats:
    places, flat = {name_key(name): place for place, name in enumerate(names)}, np.zeros(len(names))
    for name, value in weights.items():
        if name_key(name) not in places:
            raise InvalidError(
                f"initial_weights: the model has no weight {quoted(name)}. {did_you_mean(name, names)}",
                "unknown_weight",
            )
        flat[places[name_key(name)]] = value
    return flat
