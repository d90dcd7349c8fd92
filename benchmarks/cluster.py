"""A cluster on loopback: a table larger than a trainer's memory, on one trainer and on two, and outages' lengths."""

import os
import tempfile
import time
from pathlib import Path

from benchmarks.harness import numbers_table, on, seconds
from tests.cluster.harness import Cluster
from tests.harness import until
from tests.postgresql import PostgreSQL
from tests.sales import ENDLESS, homes

from pricefit.processes import private_memory

ROWS, WIDTH, CAP = 5_000_000, 50, 10**9


def large_table(cluster, api):
    dataset, weights = api.upload(numbers_table(cluster.folder / "table.csv", ROWS, WIDTH)), []
    os.sync()
    print(f"A table of {ROWS * (WIDTH + 1) * 8 / 1e9:.2f} GB, and trainers that are killed at {CAP / 1e9:.2f} GB")
    for core in sorted(os.sched_getaffinity(0))[:2]:
        cluster.trainer(*on([core]), memory_bytes=CAP)
        cluster.await_trainers()
        time_taken, job = seconds(lambda: api.train(dataset, kind="linear"), repeats=7)
        weights.append(api.weights(job))
        memory = peak(cluster, api, dataset)
        print(f"Trainers of one core: {len(cluster.trainers)}. {time_taken:.2f} s, at a peak of {memory:.2f} GB")
    assert weights[0] == weights[1]


def peak(cluster, api, dataset):
    job, workers, most = api.submit(dataset, kind="linear"), [each.worker() for each in cluster.trainers], 0
    while api.job(job, wait=0.01)["status"] != "succeeded":
        most = max(most, *(private_memory(each.pid) for each in workers))
    assert len(cluster.starts(job)) == 1
    return most / 1e9


def outages(cluster, api, postgres):
    job = api.submit(homes(), **ENDLESS)

    def resumed_after(name, *steps):
        epoch = api.job(job)["epoch"]
        until(lambda: api.job(job)["epoch"] > epoch + 1_000)
        starts = len(cluster.starts(job))
        for step in steps:
            step()
        started = time.perf_counter()
        until(lambda: len(cluster.starts(job)) > starts)
        print(f"A job resumes {time.perf_counter() - started:.1f} s after {name}")

    resumed_after("the database is back", postgres.kill, lambda: time.sleep(3), postgres.start)
    resumed_after("the scheduler is restarted", cluster.scheduler.kill, cluster.scheduler.start)
    cluster.await_trainers()
    resumed_after("its trainer is killed", lambda: cluster.starts(job)[-1][1].kill())


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        PostgreSQL() as postgres,
        Cluster(Path(folder), postgres.new_database()) as cluster,
    ):
        api = cluster.replica()
        large_table(cluster, api)
        outages(cluster, api, postgres)
