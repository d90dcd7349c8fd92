"""Where descent begins: the first weights, and the learning rate if none was given."""

import math
from itertools import pairwise

import numpy as np

from pricefit.errors import InvalidError, did_you_mean, quoted
from pricefit.model.fields import Floats
from pricefit.model.forward import Layer
from pricefit.tables.parse.cells import name_key
from pricefit.training.problem import Problem
from pricefit.training.run import Run
from pricefit.training.stand_ins import stand_ins

NOISE_ALLOWED = 0.01
"""The share by which the noise of mini-batches may raise the final loss, at the default rate."""


def first_weights(problem: Problem, names: list[str], restart: int) -> list[Layer]:
    """In the problem's scaled coordinates. `names` are those of the bias and the kernel, flattened."""
    options, shape = problem.options, (problem.encoded.design.width, problem.outputs)
    wish = options.initial_weights
    if wish == "random":
        return _random(problem, np.random.default_rng([options.seed, restart]))
    if wish is None and options.scaling != "none":
        return [Layer(np.zeros(shape), problem.best_constant - problem.scaling.origin)]
    flat = _named(wish, names) if isinstance(wish, dict) else np.zeros((shape[0] + 1) * problem.outputs)
    layer = Layer(flat[problem.outputs :].reshape(shape), flat[: problem.outputs])
    return [problem.scaling.scaled(layer, problem.penalised)]


def default_rate(run: Run) -> float:
    """A rate that converges, to two digits."""
    optimizer = run.loop.optimizer
    rate = optimizer.noisy_rate if run.loop.batch_size or run.problem.is_network else optimizer.rate
    return float(f"{rate / _curvature(run) if optimizer.per_curvature else rate:.2g}")


def _curvature(run: Run) -> float:
    """The loss's largest curvature L. Plain descent is stable at rates below 2/L.

    A small batch can curve more than the table does, and its noise adds rate·trace/(2·batch) to the loss.
    """
    problem, size = run.problem, run.loop.batch_size
    # Cross-entropy curves at most a quarter as much as squared loss, but its penalty no less.
    of_loss = 0.5 if problem.classes and not problem.ridge.any() else 2
    if problem.scaling.basis.ndim == 2:  # whitened inputs have a variance of 1 in every direction
        return of_loss
    x = stand_ins(problem, problem.penalised, problem.scaling).x.astype(float)
    x = np.hstack([x, np.full((len(x), 1), float(problem.options.intercept))]) / math.sqrt(len(x))
    direction, largest = np.random.default_rng(0).normal(size=x.shape[1]), 1.0
    for _ in range(30):  # the power method
        direction = x.T @ (x @ direction)
        largest = float(np.linalg.norm(direction)) or 1
        direction /= largest
    if size:
        largest = max(largest + run.longest_row / size, float(np.sum(x**2)) / (4 * NOISE_ALLOWED * size))
    return largest * of_loss


def _random(problem: Problem, random: np.random.Generator) -> list[Layer]:
    """Normal weights of variance 1/inputs, or 2/inputs before a ReLU (He et al.); biases of 0."""
    sizes = [problem.encoded.design.width, *(problem.options.hidden_layers or []), problem.outputs]
    layers = [
        Layer(random.normal(0, math.sqrt(2 / inputs), (inputs, outputs)), np.zeros(outputs))
        for inputs, outputs in pairwise(sizes)
    ]
    layers[-1].kernel[:] /= math.sqrt(2)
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
