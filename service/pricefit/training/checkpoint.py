"""TensorFlow checkpoints: the source of every served weight, and of a run that is continued."""

import tensorflow as tf

from pricefit.model.features.encoder import Arrays
from pricefit.model.predictor import Predictor
from pricefit.model.saved import Metadata, SavedVersion, TrainingRows

PREFIX = "weights"


def save(version: SavedVersion, predictor: Predictor, training_state: Arrays, rows: TrainingRows) -> None:
    """What is served is what TensorFlow reads back from the checkpoint, not what was in memory."""
    served = predictor.arrays()
    tensors = {**served, **training_state}
    version.checkpoint.mkdir(parents=True)
    with tf.device("CPU:0"):
        tf.raw_ops.SaveV2(
            prefix=str(version.checkpoint / PREFIX),
            tensor_names=list(tensors),
            shape_and_slices=[""] * len(tensors),
            tensors=[tf.constant(array) for array in tensors.values()],
        )
    # A relative path lets `tf.train.load_checkpoint` open the folder wherever it is moved to.
    (version.checkpoint / "checkpoint").write_text(f'model_checkpoint_path: "{PREFIX}"\n')
    restored = {name: array for name, array in _read(version).items() if name in served}
    version.write(Metadata(fields=predictor.fields, link=predictor.link), restored, rows)


def load(version: SavedVersion) -> Arrays:
    version.verify()
    return _read(version)


def _read(version: SavedVersion) -> Arrays:
    reader = tf.train.load_checkpoint(str(version.checkpoint / PREFIX))
    return {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}
