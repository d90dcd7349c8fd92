"""Exports the compiled training loops as StableHLO, with their inputs and what TensorFlow made of them here.

    python -m benchmarks.gpu FOLDER

`peers/stablehlo.py FOLDER` then runs the same programs with JAX, on a GPU that has no TensorFlow, and compares.
"""

import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import tensorflow as tf
from tests.training.harness import InProcess

from pricefit.cli.example import example_csv
from pricefit.training import runtime
from pricefit.training.auto.networks import descent
from pricefit.training.descent.initializers import default_rate
from pricefit.training.descent.optimizers import OPTIMIZERS
from pricefit.training.descent.replicas import Steps, run_on_one_device
from pricefit.training.loop import compiled

EPOCHS = 10
JOBS = {
    "linear": {"kind": "linear", "learning_rate": 0.1},
    "auto": {"learning_rate": 0.1},
    "lasso": {"kind": "linear", "optimizer": "momentum", "l1": 0.02},
    "logistic": {"kind": "logistic", "target": "garage", "optimizer": "sgd"},
    "softmax": {"kind": "logistic", "target": "type", "optimizer": "sgd"},
    "mlp": {"kind": "mlp"},
    **{name: {"kind": "linear", "optimizer": name, "batch_size": 32} for name in OPTIMIZERS},
}


def save(folder, function, *arguments):
    program = function.experimental_get_compiler_ir(*arguments)(stage="stablehlo")
    folder.mkdir(parents=True, exist_ok=True)
    # TensorFlow leaves in one op from outside StableHLO, a copy of each result. Converting to the same type is one too.
    (folder / "program.mlir").write_text(program.replace("mhlo.copy", "stablehlo.convert"))
    inputs = [each.numpy() for each in tf.nest.flatten(arguments)]
    np.savez(folder / "inputs.npz", *(each for each in inputs if each.size))  # XLA takes no parameter for an empty one
    np.save(folder / "expected.npy", function(*arguments).numpy())


def export_job(folder, local, table, job):
    job = {"validation": 0} | job
    model = local.model(table, **{"learning_rate": default_rate(local.model(table, **job))} | job)
    counts = 0, min(EPOCHS, model.most_rounds), -(-table.rows // (model.loop.batch_size or table.rows))
    steps = Steps(*(tf.constant(count, tf.int64) for count in counts), tf.constant(True))
    save(folder, compiled(model.loop, run_on_one_device), model.replica, model.evaluated, steps)


def export_networks(folder, local, table):
    """The first steps that `auto` takes on its networks, with the arguments that a real job gives them."""
    take_steps = descent._take_steps

    @tf.function(jit_compile=True, autograph=False)
    def weights_after_steps(weights, *others):
        take_steps.python_function(weights, *others)
        return tf.concat([tf.reshape(each, [-1]) for each in weights], 0)

    def save_first_call(*arguments):
        spy.side_effect = take_steps
        save(folder, weights_after_steps, *arguments)

    with patch.object(descent, "_take_steps", side_effect=save_first_call) as spy:
        local.train(table)
    assert spy.called, "The job trained no networks."


if __name__ == "__main__":
    runtime.configure(cpu_devices=1)
    with tempfile.TemporaryDirectory() as scratch:
        local = InProcess(lambda _: Path(tempfile.mkdtemp(dir=scratch)))
        table, out = local.upload(example_csv(500)), Path(sys.argv[1])
        for name, job in JOBS.items():
            export_job(out / name, local, table, job)
        export_networks(out / "networks", local, local.upload(example_csv(5_000)))
