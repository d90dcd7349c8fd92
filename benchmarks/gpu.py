"""Exports the compiled training loop as StableHLO, with its inputs and what TensorFlow made of them here.

    python -m benchmarks.gpu FOLDER

`peers/stablehlo.py FOLDER` then runs the same programs with JAX, on a GPU that has no TensorFlow, and compares.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from tests.training.harness import InProcess

from pricefit.cli.example import example_csv
from pricefit.training import runtime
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


def export(local, table, job, folder):
    job = {"validation": 0} | job
    model = local.model(table, **{"learning_rate": default_rate(local.model(table, **job))} | job)
    counts = 0, min(EPOCHS, model.most_rounds), -(-table.rows // (model.loop.batch_size or table.rows))
    steps = Steps(*(tf.constant(count, tf.int64) for count in counts), tf.constant(True))
    function, arguments = compiled(model.loop, run_on_one_device), (model.replica, model.evaluated, steps)
    folder.mkdir(parents=True)
    program = function.experimental_get_compiler_ir(*arguments)(stage="stablehlo")
    # TensorFlow leaves in one op from outside StableHLO, a copy of each result. Converting to the same type is one too.
    (folder / "program.mlir").write_text(program.replace("mhlo.copy", "stablehlo.convert"))
    np.savez(folder / "inputs.npz", *(each.numpy() for each in tf.nest.flatten(arguments)))
    np.save(folder / "trace.npy", function(*arguments).numpy()[:EPOCHS])


if __name__ == "__main__":
    runtime.configure(cpu_devices=1)
    with tempfile.TemporaryDirectory() as scratch:
        local = InProcess(lambda _: Path(tempfile.mkdtemp(dir=scratch)))
        table = local.upload(example_csv(500))
        for name, job in JOBS.items():
            export(local, table, job, Path(sys.argv[1]) / name)
