"""Training, from the request to a live model, beside Keras's `fit`."""

import os
import subprocess
import sys

from benchmarks.harness import PEERS, numbers_table, report, seconds, service


def keras_epoch(table, *arguments):
    command = [sys.executable, PEERS / "keras_fit.py", table, *map(str, arguments)]
    quiet = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "3"}
    return float(subprocess.run(command, env=quiet, capture_output=True, check=True).stdout)


def full_batches(running, folder, rows, width, epochs, keras_epochs):
    table = numbers_table(folder / "table.csv", rows, width)
    dataset = running.upload(table)
    ours, job = seconds(lambda: running.train(dataset, kind="linear", learning_rate=0.1, epochs=epochs))
    assert job["epoch"] == epochs
    assert job["loss"] < 1.1 * 25**2, "the loss did not reach the table's noise"
    for way in ("arrays", "tensor"):
        theirs = keras_epoch(table, keras_epochs, way) * epochs
        report(f"{epochs:,} full-batch epochs on {rows:,} × {width}", ours, f"Keras on {way}", theirs)


def network_epoch(running, folder):
    table = numbers_table(folder / "table.csv", 131_072, 50)
    dataset, options = running.upload(table), {"kind": "mlp", "batch_size": 256, "validation": 0}
    few, many = (seconds(lambda n=n: running.train(dataset, epochs=n, **options))[0] for n in (5, 35))
    report("A 64×64 network's epoch on 131,072 × 50", (many - few) / 30, "Keras", keras_epoch(table, 10, "network"))


if __name__ == "__main__":
    with service() as (running, folder):
        full_batches(running, folder, 1_000_000, 50, epochs=1_000, keras_epochs=20)
        full_batches(running, folder, 17, 1, epochs=2_000, keras_epochs=200)
        network_epoch(running, folder)
