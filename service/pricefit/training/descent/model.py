"""One problem's weights on their devices, with the rows that they train on."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
import tensorflow as tf

from pricefit.model.fields import Floats
from pricefit.model.forward import Layer
from pricefit.training.data.split import Parts
from pricefit.training.descent.batches import epochs_per_order, row_order
from pricefit.training.descent.compressed import compressed_rows
from pricefit.training.descent.optimizers import OPTIMIZERS
from pricefit.training.descent.replicas import Replica, Steps, replicas_for, rounds_per_call
from pricefit.training.descent.tensors import lengthened, longest_row, on_device, padded_width, scaled_rows
from pricefit.training.loop import Hyperparameters, Loop, Variables, cross_entropy, squared_error
from pricefit.training.problem import Problem
from pricefit.training.runtime import devices_of

WORK_PER_CALL = 2e9
"""A bound on a call's multiplications, which keeps it to a fraction of a second."""
LINES_AT_ONCE = 16


def loop_for(problem: Problem) -> Loop:
    options = problem.options
    optimizer = OPTIMIZERS.get(options.optimizer or "", OPTIMIZERS["sgd"])
    size = options.batch_size and min(options.batch_size, len(problem.encoded.target))
    return Loop(cross_entropy if problem.classes else squared_error, optimizer, size, options.l1 > 0)


class TrainableModel:
    """Takes gradient steps on its problem's rows, and measures its loss on each set of rows in `evaluated`.

    Its state is one vector: the steps taken, then the layers' values, then the optimizer's.
    """

    def __init__(self, problem: Problem, evaluated: Sequence[Parts]) -> None:
        self.problem, self.loop, self.replicas = problem, loop_for(problem), replicas_for(problem.options)
        scaling = problem.scaling
        data = (
            compressed_rows(problem, scaling)
            if problem.is_compressible
            else scaled_rows(problem, problem.parts, scaling)
        )
        self.longest_row = longest_row(data) if self.loop.batch_size else 0
        self.evaluated_rows = [problem.encoded.split.count(parts) for parts in evaluated]
        self._rows, self._data = int(data.size), self.replicas.constants(on_device(data))
        self._steps_per_epoch = -(-self._rows // (self.loop.batch_size or self._rows))
        self._order = self.replicas.variable(row_order(data, self._rows, None) if self.loop.batch_size else 0, tf.int64)
        self._order_number = -1
        # Squared loss is evaluated from the sufficient statistics, even when the steps are on mini-batches.
        self._statistics = [problem.statistics_of(parts) for parts in evaluated if problem.is_least_squares]
        self.evaluated = [
            self._data if parts == problem.parts else on_device(scaled_rows(problem, parts, scaling))
            for parts in evaluated
            if not problem.is_least_squares
        ]

    def start(self, layers: Sequence[Layer], learning_rate: float) -> None:
        """Begins afresh from `layers`, which are in the problem's scaled coordinates."""
        problem, dtype, width = self.problem, self._data.y.dtype, padded_width(self.problem)
        widened = [Layer(lengthened(layers[0].weights, width), layers[0].bias), *layers[1:]]
        weights = tf.nest.map_structure(lambda array: self.replicas.variable(array, dtype), widened)
        optimizer = [
            [self.replicas.variable(np.full(each.shape, value), dtype) for value in self.loop.optimizer.initial_state]
            for each in tf.nest.flatten(weights)
        ]
        # Whitened rows already include the penalty.
        ridge = problem.ridge * problem.scaling.basis**2 if problem.scaling.is_diagonal else np.zeros(width)
        l2 = [lengthened(ridge[:, None], width), *[problem.options.l2 or 0] * (len(layers) - 1)]
        hyper = Hyperparameters(learning_rate, problem.options.l1, l2, float(problem.options.intercept))
        with np.errstate(over="ignore"):
            hyper = tf.nest.map_structure(lambda value: tf.constant(np.float64(value), dtype), hyper)
        self.replica = Replica(Variables(weights, optimizer), self._data, self._order, self.replicas.constants(hyper))
        self._steps, self._variables = 0, tf.nest.flatten(self.replica.variables)
        edges = accumulate((each.shape.num_elements() for each in self._variables), initial=1)
        self._spans = [slice(*pair) for pair in pairwise(edges)]
        self._layer_shapes = [array.shape for layer in widened for array in layer]
        self.most_rounds = rounds_per_call(self.replica.variables)

    def advance(self, epochs: int, rounds: int = 1) -> tuple[Floats, Floats]:
        """Takes `rounds` times `epochs` epochs. Returns, after each round, the losses and the state."""
        traces = []
        per_round = left = epochs * self._steps_per_epoch
        while rounds:
            if left > (most := self._most_steps_now()):
                self._call(1, most, evaluate=False)
                self.problem.encoded.profile.heartbeat()
                left -= most
            else:
                count = min(rounds, self.most_rounds, most // left) if 0 < left == per_round else 1
                traces.append(self._call(count, left, evaluate=True))
                rounds, left = rounds - count, per_round
        losses, states = (np.vstack(each) for each in zip(*traces, strict=True))
        return self._squared_errors(states) if self._statistics else losses * self.problem.scaling.unit**2, states

    def restore(self, state: Floats) -> None:
        """Raises ValueError for the state of a model of another size."""
        if len(state) != self._spans[-1].stop:
            raise ValueError("The state has another length")
        self._steps = int(state[0])
        for variable, span in zip(self._variables, self._spans, strict=True):
            variable.assign(state[span].reshape(variable.shape).astype(variable.dtype.as_numpy_dtype))

    def layers(self, state: Floats) -> list[Layer]:
        """The weights that a state holds, in original units."""
        arrays = [state[span].reshape(shape) for span, shape in zip(self._spans, self._layer_shapes, strict=False)]
        first, *rest = map(Layer, arrays[::2], arrays[1::2], strict=True)
        return self.problem.scaling.original([Layer(first.weights[: self.problem.width], first.bias), *rest])

    @property
    def devices(self) -> list[str]:
        """The devices that hold the weights."""
        return devices_of(tf.nest.flatten(self.replicas.copies(self.replica.variables)))

    @property
    def work_per_epoch(self) -> float:
        """About how many multiplications one epoch takes."""
        return self._work_per_step * self._steps_per_epoch

    def _most_steps_now(self) -> int:
        """How many steps the next call may take. Shuffles the rows first, if a new order is due."""
        most = max(1, int(min(self.replicas.steps_per_call, WORK_PER_CALL / self._work_per_step)))
        options = self.problem.options
        if not (self.loop.batch_size and options.shuffle):
            return most
        steps_per_order = epochs_per_order(self._data) * self._steps_per_epoch
        if (number := self._steps // steps_per_order) != self._order_number:
            self._order.assign(row_order(self._data, self._rows, [options.seed, number]))
            self._order_number = number
        return min(most, steps_per_order - self._steps % steps_per_order)

    def _call(self, rounds: int, per_round: int, evaluate: bool) -> tuple[Floats, Floats]:
        counts = (tf.constant(count, tf.int64) for count in (self._steps, rounds, per_round))
        steps = Steps._make((*counts, tf.constant(evaluate)))
        trace = self.replicas.run(self.loop, self.replica, self.evaluated, steps).numpy()[:rounds].astype(float)
        taken = self._steps + per_round * np.arange(1, rounds + 1)
        self._steps = int(taken[-1])
        return trace[:, : len(self.evaluated)], np.column_stack([taken, trace[:, len(self.evaluated) :]])

    def _squared_errors(self, states: Floats) -> Floats:
        """The losses of many states. Each state is one output of a wider layer, so one product evaluates several.

        That layer always has the same width. Otherwise a loss's rounding would depend on how fast the job ran.
        """
        groups, errors = lengthened(states, -(-len(states) // LINES_AT_ONCE) * LINES_AT_ONCE), []
        for group in groups.reshape(-1, LINES_AT_ONCE, states.shape[1]):
            weights, bias = (group[:, span] for span in self._spans[:2])
            [lines] = self.problem.scaling.original([Layer(weights[:, : self.problem.width].T.copy(), bias[:, 0])])
            errors.append(np.column_stack([each.mean_squared_error(*lines) for each in self._statistics]))
        return np.vstack(errors)[: len(states)]

    @property
    def _work_per_step(self) -> float:
        x, scaling = self._data.x, self._data.scaling
        (inputs, outputs), *others = (layer.weights.shape for layer in self.replica.variables.layers)
        of_row = outputs * (x.dense.shape[1] + x.indices.shape[1]) + sum(a * b for a, b in others)
        of_step = outputs * (8 * inputs + (scaling.basis.shape.num_elements() if scaling else 0))
        return float(of_row * ((self.loop.batch_size or self._rows) + 8) + of_step)
