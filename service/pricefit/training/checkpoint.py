"""TensorFlow checkpoints: the source of every served weight, and of a run that is continued."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from pricefit.errors import InvalidError
from pricefit.model.saved import Arrays
from pricefit.training.run import Run, Snapshot

PREFIX, RUNS = "weights", "run_"


def save(folder: Path, arrays: Arrays, snapshots: Sequence[Snapshot]) -> None:
    tensors = {**arrays, **named_snapshots(snapshots)}
    folder.mkdir()
    with tf.device("CPU:0"):
        tf.raw_ops.SaveV2(
            prefix=str(folder / PREFIX),
            tensor_names=list(tensors),
            shape_and_slices=[""] * len(tensors),
            tensors=[tf.constant(array) for array in tensors.values()],
        )
    # A relative path lets `tf.train.load_checkpoint` open the folder wherever it is moved to.
    (folder / "checkpoint").write_text(f'model_checkpoint_path: "{PREFIX}"\n')


def restore(folder: Path) -> Arrays:
    reader = tf.train.load_checkpoint(str(folder / PREFIX))
    return {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}


def served(arrays: Arrays) -> Arrays:
    """Without the state of descent."""
    return {name: array for name, array in arrays.items() if not name.startswith(RUNS)}


def named_snapshots(snapshots: Sequence[Snapshot], prefix: str = RUNS) -> Arrays:
    return {
        f"{prefix}{number}/{name}": array
        for number, snapshot in enumerate(snapshots)
        for name, array in [("steps", np.array(snapshot.steps)), *enumerate(snapshot.arrays)]
    }


def snapshots_in(arrays: Arrays, prefix: str = RUNS) -> list[Snapshot]:
    """The inverse of `named_snapshots`."""

    def numbered(pattern: str) -> list[NDArray[Any]]:
        return [arrays[name] for name in takewhile(arrays.__contains__, map(pattern.format, count()))]

    steps = numbered(prefix + "{}/steps")
    return [Snapshot(int(each), numbered(f"{prefix}{number}/{{}}")) for number, each in enumerate(steps)]


@dataclass(frozen=True)
class Resumption:
    """A checkpoint to go on from."""

    arrays: Arrays

    def restore(self, runs: Sequence[Run]) -> None:
        """The state is in scaled coordinates, so it is checked against the weights that were served from it."""
        try:
            for run, snapshot in zip(runs, snapshots_in(self.arrays), strict=True):
                run.restore(snapshot)
            kernel, expected = runs[0].layers()[0].kernel, self.arrays["layer_0/kernel"]
            fits = np.allclose(kernel, expected, rtol=1e-5, atol=1e-8 * np.abs(expected).max())
        except (KeyError, ValueError):
            fits = False
        if not fits:
            raise InvalidError(
                "continue_from: that version's encoding of the table is not this one's. Train afresh.",
                "cannot_continue",
            )
