"""TensorFlow checkpoints: the source of every served weight, and of a run that is continued."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf

from pricefit.errors import InvalidError
from pricefit.model.saved import Arrays
from pricefit.training.run import Run, Snapshot

PREFIX, RUNS = "weights", "run_"


def save(folder: Path, arrays: Arrays, snapshots: Sequence[Snapshot]) -> None:
    tensors = dict(arrays)
    for number, snapshot in enumerate(snapshots):
        tensors[f"{RUNS}{number}/steps"] = np.array(snapshot.steps)
        tensors |= {f"{RUNS}{number}/{place}": array for place, array in enumerate(snapshot.arrays)}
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


@dataclass(frozen=True)
class Resumption:
    """A checkpoint to go on from."""

    arrays: Arrays

    def restore(self, runs: Sequence[Run]) -> None:
        """The state is in scaled coordinates, so it is checked against the weights that were served from it."""
        try:
            for number, run in enumerate(runs):
                arrays = [self.arrays[f"{RUNS}{number}/{place}"] for place in range(len(run.variables))]
                run.restore(Snapshot(int(self.arrays[f"{RUNS}{number}/steps"]), arrays))
            kernel, expected = runs[0].layers()[0].kernel, self.arrays["layer_0/kernel"]
            fits = np.allclose(kernel, expected, rtol=1e-5, atol=1e-8 * np.abs(expected).max())
        except (KeyError, ValueError):
            fits = False
        if not fits:
            raise InvalidError(
                "continue_from: that version's encoding of the table is not this one's. Train afresh.",
                "cannot_continue",
            )
