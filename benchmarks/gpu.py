"""Exports the compiled training loop as StableHLO, with its inputs and what TensorFlow made of them here.

    python -m benchmarks.gpu FOLDER

`peers/stablehlo.py FOLDER` then runs the same programs with JAX, on a GPU that has no TensorFlow, and compares.
"""

import sys
import tempfile
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import tensorflow as tf

from pricefit.cli.example import example_csv
from pricefit.jobs.plan import plan
from pricefit.schemas.datasets import ReadOptions
from pricefit.schemas.jobs import JobOptions
from pricefit.settings import Settings
from pricefit.tables.read import read_table
from pricefit.training import runtime
from pricefit.training.loop import Loop, compiled
from pricefit.training.optimizers import OPTIMIZERS
from pricefit.training.posing import pose
from pricefit.training.run import Run
from pricefit.training.starts import default_rate, first_weights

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


def export(table, job, folder):
    options = JobOptions(**{"dataset": "", "target": "price", "validation": 0} | job)
    task = pose(table, plan(options, table, Settings()), Mock())
    run = Run(task.served, [task.served.parts])
    run.start(first_weights(task.served, task.names, 0), options.learning_rate or default_rate(run))
    steps = -(-table.rows // (run.loop.batch_size or table.rows))
    function, arguments = compiled(run.loop, Loop.run), run.arguments(EPOCHS, steps, evaluate=True)
    folder.mkdir(parents=True)
    program = function.experimental_get_compiler_ir(*arguments)(stage="stablehlo")
    # TensorFlow leaves in one op from outside StableHLO, a copy of each result. Converting to the same type is one too.
    (folder / "program.mlir").write_text(program.replace("mhlo.copy", "stablehlo.convert"))
    np.savez(folder / "inputs.npz", *(each.numpy() for each in tf.nest.flatten(arguments)))
    np.save(folder / "trace.npy", function(*arguments).numpy()[:EPOCHS])


if __name__ == "__main__":
    runtime.configure(cpu_devices=1)
    with tempfile.TemporaryDirectory() as scratch:
        (source := Path(scratch) / "sales.csv").write_text(example_csv(500))
        table = read_table(source, Path(scratch), ReadOptions(), Settings())
        for name, job in JOBS.items():
            export(table, job, Path(sys.argv[1]) / name)
