"""The latency of one-row `/predict` while a job trains and large files upload. Needs `wrk` and two cores.

One connection asks for a price, waits a millisecond and asks again, so no request queues behind another. The job is a
network on 100,000 × 50, and a 1,000,000 × 50 CSV is sent again as soon as it is stored. The loads take turns, and each
figure is the median over the rounds.

With every core busy, a request may wait for the kernel's next tick whatever the priorities. The line of busy loops,
which are no part of the service, is the control. The second pass gives the API process and `wrk` a core of their own,
as a machine with one to spare would, so that only the service's own delays are left.
"""

import json
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from statistics import median

import psutil
from benchmarks.harness import numbers_table, on, pin, service
from tests.harness import until

ROUNDS, SECONDS = 3, 2
CORES = sorted(os.sched_getaffinity(0))
SCRIPT = """
wrk.method, wrk.body = "POST", [==[%s]==]
function delay() return 1 end
function done(summary, latency)
    assert(summary.errors.status + summary.errors.timeout == 0)
    print(latency:percentile(50), latency:percentile(99))
end
"""


def latencies(running, script, cores):
    """The median and the 99th percentile, in milliseconds."""
    wrk = ["wrk", "-t1", "-c1", f"-d{SECONDS}s", "-s", script, f"{running.url}/predict"]
    return [float(each) / 1000 for each in subprocess.check_output([*on(cores), *wrk]).splitlines()[-1].split()]


@contextmanager
def training(running, dataset):
    job = running.submit(dataset, kind="mlp", epochs=1_000_000)
    until(lambda: running.job(job)["epoch"])
    yield
    assert running.cancel(job).is_success


@contextmanager
def uploading(running, table, cores):
    def upload():
        curl = ["curl", "--silent", "--fail", "-X", "POST", "-T", table, f"{running.url}/datasets"]
        while not enough.is_set() and len(stored) < 10 * SECONDS:
            stored.append(json.loads(subprocess.check_output([*on(cores), *curl]))["id"])

    enough, stored = threading.Event(), []
    with ThreadPoolExecutor() as thread:
        uploads = thread.submit(upload)
        yield
        enough.set()
        uploads.result()
    for id in stored:
        running.http.delete(f"/datasets/{id}")


@contextmanager
def spinning():
    loop = ["nice", "-n19", "timeout", str(SECONDS + 0.2), "sh", "-c", "while :; do :; done"]
    with ExitStack() as stack:
        for _ in CORES:
            stack.enter_context(subprocess.Popen(loop))
        yield


def compare(loads, measure):
    rounds = {name: [] for name in loads}
    for _ in range(ROUNDS):
        for name, load in loads.items():
            with ExitStack() as stack:
                for each in load:
                    stack.enter_context(each())
                rounds[name].append(measure())
    figures = {name: [*map(median, zip(*each, strict=True))] for name, each in rounds.items()}
    for name, (p50, p99) in figures.items():
        print(f"  {name}: p50 {p50:.2f} ms, p99 {p99:.2f} ms, {p99 / figures['Idle'][1]:.1f}× idle", flush=True)


if __name__ == "__main__":
    with service() as (running, folder):
        api = psutil.Process(running.process.pid)
        model = running.train(numbers_table(folder / "small.csv", 10_000, 8), kind="linear")
        request = {"model": model["model"], "instances": [running.version(model)["example"]]}
        (script := folder / "request.lua").write_text(SCRIPT % json.dumps(request))
        running.price(model, request["instances"][0])
        before = api.memory_info().rss
        train = partial(training, running, running.upload(numbers_table(folder / "medium.csv", 100_000, 50)))
        upload = partial(uploading, running, numbers_table(folder / "large.csv", 1_000_000, 50))

        print("All cores shared")
        loads = {"Idle": [], "Busy loops at the lowest priority": [spinning]}
        compare(
            loads | {"Training and uploading": [train, partial(upload, CORES)]},
            partial(latencies, running, script, CORES),
        )

        print("One core for the API process")
        own, others = CORES[:1], CORES[1:]
        pin(api, own)
        for child in running.children():
            pin(child, others)
        loads = {"Idle": [], "Training and uploading": [train, partial(upload, others)]}
        compare(loads, partial(latencies, running, script, own))
        after = api.memory_info().rss
        print(f"The API process held {before / 1e6:.0f} MB before the uploads, and {after / 1e6:.0f} MB after them")
