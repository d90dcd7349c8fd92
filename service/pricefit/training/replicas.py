"""Where a run's steps are taken: on one device, or on several in step, each with its part of every batch."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple, Protocol, TypeVar

import tensorflow as tf

from pricefit.model.fields import Floats
from pricefit.model.forward import Layer
from pricefit.schemas.jobs import JobOptions
from pricefit.training.batches import Data, Order, part_of
from pricefit.training.loop import Knobs, Loop, State, Stretch, blank_evaluation, compiled
from pricefit.training.runtime import choose_devices

Nest = TypeVar("Nest")
"""Tuples and lists of tensors or variables."""


class Replicas(Protocol):
    steps_per_call: int
    """As many small steps as take a fraction of a second."""

    def variable(self, array: Floats, dtype: tf.DType) -> tf.Variable:
        """Every replica has a copy, and an assignment reaches them all."""

    def constants(self, tensors: Nest) -> Nest:
        """The same values, at hand on every replica's device."""

    def copies(self, values: Nest) -> tuple[Nest, ...]:
        """Each replica's own copy of variables or constants."""

    def program(self, loop: Loop) -> Callable[..., tf.Tensor]:
        """Takes and returns what `Loop.run` does."""


def replicas_for(options: JobOptions) -> Replicas:
    return Single() if options.replicas == 1 else _mirrored(choose_devices(options.device, options.replicas))


class Single:
    """The whole loop is one XLA program, on the current device."""

    steps_per_call = 500_000

    def variable(self, array: Floats, dtype: tf.DType) -> tf.Variable:
        return tf.Variable(array, dtype=dtype)

    def constants(self, tensors: Nest) -> Nest:
        return tensors

    def copies(self, values: Nest) -> tuple[Nest, ...]:
        return (values,)

    def program(self, loop: Loop) -> Callable[..., tf.Tensor]:
        return compiled(loop, Loop.run)  # type: ignore[no-any-return]


class Replica(NamedTuple):
    """What one device holds."""

    state: State
    data: Data
    order: Order
    knobs: Knobs


class Mirrored:
    """An XLA program cannot span devices, so the loop is a TensorFlow graph. At each step it runs two XLA programs
    on each device, one for the gradient and one for the update, with the all-reduce between them.
    """

    steps_per_call = 1_000

    def __init__(self, devices: tuple[str, ...]) -> None:
        # The default, collective ops, would need NCCL on GPUs, and can wait for ever on a replica that has failed.
        self._strategy = tf.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice())
        self._graphs = cache(lambda loop: tf.function(partial(self._run, loop), autograph=False))

    def variable(self, array: Floats, dtype: tf.DType) -> tf.Variable:
        with self._strategy.scope():
            return tf.Variable(array, dtype=dtype)

    def constants(self, tensors: Nest) -> Nest:
        """Variables too, since only a variable is sure to stay on its device while a graph's loop goes round."""
        mirrored: Nest = tf.nest.map_structure(lambda tensor: self.variable(tensor, tensor.dtype), tensors)
        return mirrored

    def copies(self, values: Nest) -> tuple[Nest, ...]:
        return tuple(self._strategy.experimental_local_results(values))

    def program(self, loop: Loop) -> Callable[..., tf.Tensor]:
        def run(state: State, data: Data, order: Order, measures: list[Data], knobs: Knobs, stretch: Stretch) -> Any:
            # A graph is traced anew for each mirrored variable that it is given, but not for their plain copies.
            replicas = self.copies(Replica(state, data, order, knobs))
            return self._graphs(loop)(replicas, self.copies(measures)[0], stretch)

        return run

    def _run(self, loop: Loop, replicas: tuple[Replica, ...], measures: list[Data], stretch: Stretch) -> tf.Tensor:
        """The replicas' weights are equal, so the first one's are evaluated."""

        @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
        def step(done: tf.Tensor) -> None:
            context = tf.distribute.get_replica_context()
            number = int(tf.get_static_value(context.replica_id_in_sync_group))
            state, data, order, knobs = replicas[number]
            slopes = compiled(loop, _slopes)(state.layers, data, order, done, number, len(replicas))
            compiled(loop, Loop.descend)(state, context.all_reduce("SUM", slopes), knobs, done + 1)

        return stretch.go(
            lambda done: self._strategy.run(step, (done,)),
            lambda: compiled(loop, Loop.evaluation)(replicas[0].state.layers, measures),
            blank_evaluation(measures),
        )


def _slopes(
    loop: Loop, layers: list[Layer], data: Data, order: Order, done: tf.Tensor, number: int, parts: int
) -> list[Layer]:
    """What one replica's part of the batch adds to the gradient."""
    return loop.slope(layers, part_of(loop.batch(data, order, done), number, parts))[1]


_mirrored = cache(Mirrored)
"""One for each set of devices, so that jobs share its graphs."""
