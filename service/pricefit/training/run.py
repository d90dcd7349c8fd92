"""One set of weights under descent, on its devices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from pricefit.model.fields import Floats
from pricefit.model.forward import Layer
from pricefit.training.batches import Data, in_order, on_device
from pricefit.training.examples import longest_row, padded, rows_of
from pricefit.training.loop import Knobs, Loop, State, Stretch, cross_entropy, squared_error
from pricefit.training.optimizers import OPTIMIZERS
from pricefit.training.problem import Problem
from pricefit.training.replicas import replicas_for
from pricefit.training.runtime import devices_of
from pricefit.training.split import Parts
from pricefit.training.stand_ins import stand_ins

WORK_PER_CALL = 2e9
"""A bound on a call's multiplications, which keeps it to a fraction of a second."""


@dataclass(frozen=True)
class Snapshot:
    """All that a run needs to go on as if it had never stopped."""

    steps: int
    arrays: list[Floats]


def loop_for(problem: Problem) -> Loop:
    options = problem.options
    optimizer = OPTIMIZERS.get(options.optimizer or "", OPTIMIZERS["sgd"])
    size = options.batch_size and min(options.batch_size, len(problem.encoded.target))
    return Loop(cross_entropy if problem.classes else squared_error, optimizer, size, options.l1 > 0)


class Run:
    """Steps on its problem's rows, and is evaluated on each of `measured`."""

    def __init__(self, problem: Problem, measured: Sequence[Parts]) -> None:
        self.problem, self.loop, self.replicas = problem, loop_for(problem), replicas_for(problem.options)
        options, scaling = problem.options, problem.scaling
        is_shuffled = options.shuffle and bool(options.batch_size)
        places, order = in_order(problem.encoded.split.count(problem.parts), is_shuffled, options.seed)
        if problem.is_reduced:
            # Whitening mixes the columns, so their penalties are no longer one to a weight: they go in as rows.
            summary = problem.penalised if scaling.basis.ndim == 2 else problem.summary
            examples = stand_ins(problem, summary, scaling)
        else:
            examples = rows_of(problem, problem.parts, scaling, places)
        self.longest_row = longest_row(examples) if options.batch_size else 0
        self._data, self._order = self.replicas.constants((on_device(examples), order))
        self._steps_per_epoch = -(-examples.count // (self.loop.batch_size or examples.count))
        self._measures = [self._measure(parts) for parts in measured]
        self.measured_rows = [problem.encoded.split.count(parts) for parts in measured]
        self.steps = 0

    def start(self, layers: Sequence[Layer], rate: float) -> None:
        """Begins afresh from `layers`, which are in the problem's scaled coordinates."""
        dtype, width = self._data.x.dtype, padded(self.problem.encoded.design.width)
        widened = [Layer(lengthened(layers[0].kernel, width), layers[0].bias), *layers[1:]]
        weights = tf.nest.map_structure(lambda array: self.replicas.variable(array, dtype), widened)
        slots = [
            [self.replicas.variable(np.full(variable.shape, value), dtype) for value in self.loop.optimizer.slots]
            for variable in tf.nest.flatten(weights)
        ]
        self._state, self.steps = State(weights, slots), 0
        options, basis = self.problem.options, self.problem.scaling.basis
        ridge = self.problem.ridge * basis**2 if basis.ndim == 1 else np.zeros(width)
        l2 = [lengthened(ridge[:, None], width), *[options.l2 or 0] * (len(layers) - 1)]
        knobs = Knobs(rate, options.l1, l2, float(options.intercept))
        with np.errstate(over="ignore"):
            knobs = tf.nest.map_structure(lambda value: tf.constant(np.float64(value), dtype), knobs)
        self._knobs = self.replicas.constants(knobs)

    @property
    def variables(self) -> list[tf.Variable]:
        return list(tf.nest.flatten(self._state))

    @property
    def devices(self) -> list[str]:
        """Where the weights are."""
        return devices_of(tf.nest.flatten(self.replicas.copies(self._state)))

    @property
    def work_per_epoch(self) -> float:
        return self._work_per_step * self._steps_per_epoch

    def advance(self, epochs: int, rounds: int = 1) -> Floats:
        """Goes `rounds` times `epochs` epochs. Returns each round's `Loop.evaluation`, losses unscaled."""
        steps = epochs * self._steps_per_epoch
        most = min(self.replicas.steps_per_call, WORK_PER_CALL / self._work_per_step)
        while rounds == 1 and steps > (piece := max(1, int(most))):
            self._call(1, piece, evaluate=False)
            self.problem.encoded.survey.heartbeat()
            steps -= piece
        trace = self._call(rounds, steps, evaluate=True)[:rounds].astype(float)
        with np.errstate(over="ignore"):
            trace[:, : len(self._measures)] *= self.problem.scaling.unit**2
        return trace

    def layers(self) -> list[Layer]:
        """The weights, in original units."""
        (kernel, bias), *rest = tf.nest.map_structure(lambda each: each.numpy().astype(float), self._state.layers)
        return self.problem.scaling.original([Layer(kernel[: self.problem.encoded.design.width], bias), *rest])

    def snapshot(self) -> Snapshot:
        return Snapshot(self.steps, [variable.numpy() for variable in self.variables])

    def restore(self, snapshot: Snapshot) -> None:
        self.steps = snapshot.steps
        for variable, array in zip(self.variables, snapshot.arrays, strict=True):
            variable.assign(array)

    def arguments(self, rounds: int, steps: int, evaluate: bool) -> tuple[object, ...]:
        """What `Loop.run` is called with."""
        counts = (tf.constant(count, tf.int64) for count in (self.steps, rounds, steps))
        stretch = Stretch._make((*counts, tf.constant(evaluate)))
        return self._state, self._data, self._order, self._measures, self._knobs, stretch

    def _call(self, rounds: int, steps: int, evaluate: bool) -> Floats:
        trace: Floats = self.replicas.program(self.loop)(*self.arguments(rounds, steps, evaluate)).numpy()
        self.steps += rounds * steps
        return trace

    @property
    def _work_per_step(self) -> float:
        x, slots = self._data.x, self._data.slots
        first, *others = (layer.kernel.shape for layer in self._state.layers)
        of_row = first[1] * (x.shape[1] + (slots.places.shape[1] if slots else 0)) + sum(a * b for a, b in others)
        of_step = first[1] * (8 * first[0] + (slots.basis.shape.num_elements() if slots else 0))
        return float(of_row * ((self.loop.batch_size or x.shape[0]) + 8) + of_step)

    def _measure(self, parts: Parts) -> Data:
        """A line's loss is measured on the summary, even if it steps on mini-batches."""
        problem = self.problem
        if problem.is_least_squares:
            return on_device(stand_ins(problem, problem.summary_of(parts), problem.scaling))
        return self._data if parts == problem.parts else on_device(rows_of(problem, parts, problem.scaling))


def lengthened(array: Floats, length: int) -> Floats:
    """With rows of zeros added, to match padded examples."""
    return np.pad(array, [(0, length - len(array)), (0, 0)])
