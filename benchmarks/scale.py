"""How a job's time and memory grow with a table's rows, and `auto`'s on tables of awkward shapes."""

import time
from functools import partial

import numpy as np
import polars as pl
from benchmarks.harness import mixed_table, numbers_table, service

from pricefit.cli.example import example_csv


def example(_path, rows):
    return example_csv(rows)


def text_table(path, rows, words=60, vocabulary=20_000):
    """Each row has a description of its own, whose words move the price."""
    random = np.random.default_rng(0)
    used, size = random.zipf(1.2, (rows, words)) % vocabulary, random.lognormal(5, 0.4, rows).round()
    worth = random.normal(0, 0.015, vocabulary)[used].sum(axis=1)
    price = (1e4 * size**0.8 * np.exp(worth + random.normal(0, 0.1, rows))).round()
    text = [" ".join(f"w{word}" for word in row) for row in used.tolist()]
    pl.DataFrame({"size": size, "description": text, "price": price}).write_csv(path)
    return path


LINES = [("A line on 20 numbers", rows, partial(numbers_table, width=20)) for rows in (100_000, 1_000_000, 10_000_000)]
AUTO = [
    *(("The example table", rows, example) for rows in (100, 1_000, 10_000, 100_000, 1_000_000)),
    ("300 numbers", 20_000, partial(mixed_table, width=300, levels=[])),
    ("300 categories of 8 levels", 20_000, partial(mixed_table, width=3, levels=[8] * 300)),
    ("A column of 50,000 levels", 200_000, partial(mixed_table, width=3, levels=[50_000])),
    ("A description of 60 words", 20_000, text_table),
]


def measure(name, rows, make, kind):
    """On a new service, so that the memory is this table's alone."""
    with service(max_trainer_growth_bytes=2**40) as (running, folder):
        dataset, [trainer] = running.upload(make(folder / "table.csv", rows)), running.trainers()
        peak = idle = trainer.memory_info().rss
        started, job = time.perf_counter(), running.submit(dataset, kind=kind)
        while running.job(job, wait=0.02)["status"] in ("queued", "running"):
            peak = max(peak, trainer.memory_info().rss)
        seconds = time.perf_counter() - started
        assert running.job(job)["status"] == "succeeded"
        print(f"{name}, {rows:,} rows: {seconds:.2f} s, {(peak - idle) / 1e6:,.0f} MB above idle", flush=True)


if __name__ == "__main__":
    for kind, cases in {"linear": LINES, "auto": AUTO}.items():
        for case in cases:
            measure(*case, kind)
