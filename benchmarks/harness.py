"""What the benchmarks share. Run each from the project's root, as `python -m benchmarks.NAME`."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from tests.harness import Service

PEERS = Path(__file__).parent / "peers"


@contextmanager
def service(**settings):
    """A service on an empty store, with its trainer warm. Yields it and a folder for files."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder) / "store", log_level="warning", **settings) as running,
    ):
        running.train({"x": [1, 2, 4], "price": [2, 4, 8]}, kind="linear")
        yield running, Path(folder)


def numbers_table(path, rows, width, seed=0):
    """Writes a CSV of `width` numbers, x0, x1, …, and a price that is linear in them, with noise."""
    random = np.random.default_rng(seed)
    x = random.normal(50, 10, (rows, width)).round(3)
    price = (1_000 + x @ random.uniform(1, 10, width) + random.normal(0, 25, rows)).round(2)
    pl.DataFrame(x, schema=[f"x{j}" for j in range(width)]).with_columns(price=price).write_csv(path)
    return path


def mixed_table(path, rows, width, levels, seed=0):
    """Writes a CSV of `width` numbers and a category for each count in `levels`. Its price is not linear."""
    random = np.random.default_rng(seed)
    x = random.normal(0, 1, (rows, width))
    codes = [(count * random.random(rows) ** 2).astype(int) for count in levels]
    effects = sum(random.normal(0, 0.1, count)[code] for count, code in zip(levels, codes, strict=True))
    shape = x @ random.normal(0, 0.3 / width**0.5, width) + 0.2 * np.sin(2 * x[:, 0]) * x[:, 1] + 0.1 * np.abs(x[:, 2])
    price = np.exp(12 + shape + effects + random.normal(0, 0.1, rows)).round()
    table = pl.DataFrame((50 + 10 * x).round(3), schema=[f"x{j}" for j in range(width)])
    labels = {f"c{j}": "level " + pl.Series(code).cast(pl.String) for j, code in enumerate(codes)}
    table.with_columns(**labels, price=price).write_csv(path)
    return path


def seconds(work, repeats=3):
    """The best time of `work`, and what it last returned."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def on(cores):
    """The start of a command that runs only on these cores."""
    return ["taskset", "-c", ",".join(map(str, cores))]


def pin(process, cores):
    for thread in psutil.Process(process.pid).threads():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(thread.id, cores)


def peer_python(name):
    """The Python of a peer's own environment, made on first use from `peers/NAME.txt`."""
    environment, needs = PEERS.parent.parent / f".venv-{name}", PEERS / f"{name}.txt"
    python, stamp = environment / "bin" / "python", environment / "installed.txt"
    if not stamp.exists() or stamp.read_text() != needs.read_text():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, environment], check=True)
        subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", python, "-r", needs], check=True)
        stamp.write_text(needs.read_text())
    return python


def report(work, ours, peer, theirs, unit="s"):
    """Prints one comparison. Lower is better for seconds and megabytes, and higher for any other unit."""
    ratio = theirs / ours if unit in ("s", "MB") else ours / theirs
    print(f"{work}: pricefit {_figure(ours)} {unit}, {peer} {_figure(theirs)} {unit}: {ratio:,.2f}×", flush=True)


def _figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
