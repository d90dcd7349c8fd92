"""Where steps are taken: on one device, or on several in step, each with its part of every batch."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple, Protocol

import tensorflow as tf

from pricefit.model.forward import Layer
from pricefit.schemas.jobs import JobOptions
from pricefit.training.descent.batches import Data, part_of
from pricefit.training.loop import Hyperparameters, Loop, Variables, compiled
from pricefit.training.runtime import choose_devices


class Replica(NamedTuple):
    """What each device holds."""

    variables: Variables
    data: Data
    order: tf.Variable
    hyper: Hyperparameters


class Steps(NamedTuple):
    """From step `start`, take `rounds` rounds of `per_round` steps. If `evaluate`, each ends with the losses."""

    start: tf.Tensor
    rounds: tf.Tensor
    per_round: tf.Tensor
    evaluate: tf.Tensor


class Replicas(Protocol):
    steps_per_call: int
    """As many small steps as take a fraction of a second."""

    def variable(self, array: Any, dtype: tf.DType) -> tf.Variable:
        """Every replica has a copy, and an assignment reaches them all."""

    def constants[Nest](self, tensors: Nest) -> Nest:
        """Copies the tensors, which may be nested in tuples and lists, to every replica's device."""

    def copies[Nest](self, values: Nest) -> tuple[Nest, ...]:
        """Each replica's own copy of variables or constants."""

    def run(self, loop: Loop, replica: Replica, evaluated: list[Data], steps: Steps) -> tf.Tensor:
        """Returns a row for each round: the loss on each of `evaluated`, and then all the variables' values."""


def replicas_for(options: JobOptions) -> Replicas:
    return Single() if options.replicas == 1 else _mirrored(choose_devices(options.device, options.replicas))


def rounds_per_call(variables: Variables) -> int:
    """How many rounds one call may take. Each returns a copy of the variables, so a large model gets fewer."""
    return max(1, min(1_024, 2**17 // sum(int(each.shape.num_elements()) for each in tf.nest.flatten(variables))))


class Single:
    """The whole loop is one XLA program, on the current device."""

    steps_per_call = 500_000

    def variable(self, array: Any, dtype: tf.DType) -> tf.Variable:
        return tf.Variable(array, dtype=dtype)

    def constants[Nest](self, tensors: Nest) -> Nest:
        return tensors

    def copies[Nest](self, values: Nest) -> tuple[Nest, ...]:
        return (values,)

    def run(self, loop: Loop, replica: Replica, evaluated: list[Data], steps: Steps) -> tf.Tensor:
        return compiled(loop, run_on_one_device)(replica, evaluated, steps)


def run_on_one_device(loop: Loop, replica: Replica, evaluated: list[Data], steps: Steps) -> tf.Tensor:
    variables, data, order, hyper = replica

    def step(done: tf.Tensor) -> None:
        loop.step(variables, loop.batch(data, order, done), hyper, done + 1)

    return _run(steps, step, partial(loop.evaluation, variables.layers), variables, evaluated)


class Mirrored:
    """An XLA program cannot span devices, so the loop is a TensorFlow graph. At each step it runs two XLA programs
    on each device, one for the gradient and one for the update, with the all-reduce between them.
    """

    steps_per_call = 1_000

    def __init__(self, devices: tuple[str, ...]) -> None:
        # The default, collective ops, would need NCCL on GPUs, and can wait for ever on a replica that has failed.
        self._strategy = tf.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice())
        self._graphs = cache(lambda loop: tf.function(partial(self._run_in_step, loop), autograph=False))

    def variable(self, array: Any, dtype: tf.DType) -> tf.Variable:
        with self._strategy.scope():
            return tf.Variable(array, dtype=dtype)

    def constants[Nest](self, tensors: Nest) -> Nest:
        """They are made variables, since only a variable is sure to stay on its device during a graph's loop."""
        mirrored: Nest = tf.nest.map_structure(lambda tensor: self.variable(tensor, tensor.dtype), tensors)
        return mirrored

    def copies[Nest](self, values: Nest) -> tuple[Nest, ...]:
        return tuple(self._strategy.experimental_local_results(values))

    def run(self, loop: Loop, replica: Replica, evaluated: list[Data], steps: Steps) -> tf.Tensor:
        # A graph is traced anew for each mirrored variable that it is given, but not for their plain copies.
        return self._graphs(loop)(self.copies(replica), self.copies(evaluated)[0], steps)

    def _run_in_step(self, loop: Loop, replicas: tuple[Replica, ...], evaluated: list[Data], steps: Steps) -> Any:
        """The replicas' weights are equal, so the first one's are evaluated."""

        @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
        def step(done: tf.Tensor) -> None:
            context = tf.distribute.get_replica_context()
            number = int(tf.get_static_value(context.replica_id_in_sync_group))
            variables, data, order, hyper = replicas[number]
            gradients = compiled(loop, _own_gradients)(variables.layers, data, order, done, number, len(replicas))
            compiled(loop, Loop.apply_gradients)(variables, context.all_reduce("SUM", gradients), hyper, done + 1)

        first = replicas[0].variables
        evaluation = partial(compiled(loop, Loop.evaluation), first.layers)
        return _run(steps, lambda done: self._strategy.run(step, (done,)), evaluation, first, evaluated)


def _own_gradients(
    loop: Loop, layers: list[Layer], data: Data, order: tf.Variable, done: tf.Tensor, number: int, parts: int
) -> list[Layer]:
    """What one replica's part of the batch adds to the gradient."""
    return loop.loss_and_gradients(layers, part_of(loop.batch(data, order, done), number, parts))[1]


def _run(
    steps: Steps,
    step: Callable[[tf.Tensor], None],
    evaluation: Callable[[Data], tf.Tensor],
    variables: Variables,
    evaluated: list[Data],
) -> tf.Tensor:
    """`step` is given the number of steps done. The rows after the first `steps.rounds` are zeros."""
    flat = tf.nest.flatten(variables)
    zero = tf.zeros([], flat[0].dtype)

    def take_step(done: tf.Tensor) -> tuple[tf.Tensor]:
        step(done)
        return (done + 1,)

    def take_round(index: tf.Tensor, trace: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        start = steps.start + index * steps.per_round
        tf.while_loop(lambda done: done < start + steps.per_round, take_step, (start,), parallel_iterations=1)
        losses = [tf.cond(steps.evaluate, partial(evaluation, data), lambda: zero) for data in evaluated]
        row = tf.concat([tf.reshape(each, [-1]) for each in (*losses, *flat)], 0)
        return index + 1, tf.tensor_scatter_nd_update(trace, [[index]], [row])

    width = len(evaluated) + sum(each.shape.num_elements() for each in flat)
    first = (tf.constant(0, tf.int64), tf.zeros([rounds_per_call(variables), width], zero.dtype))
    return tf.while_loop(lambda index, _: index < steps.rounds, take_round, first, parallel_iterations=1)[1]


_mirrored = cache(Mirrored)
"""One for each set of devices, so that jobs share its graphs."""
