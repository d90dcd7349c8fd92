"""From a start on an existing store to the first price, and the memory then held, beside MLServer."""

import time

import polars as pl
import psutil
from benchmarks.harness import numbers_table, report, service
from benchmarks.predict import post
from benchmarks.servers import MLServer


def megabytes(*processes):
    return sum(psutil.Process(each.pid).memory_info().rss for each in processes) / 1e6


def first_price(starting, ask):
    started = time.perf_counter()
    with starting() as server:
        ask()
        return time.perf_counter() - started, megabytes(server.process)


if __name__ == "__main__":
    with service() as (running, folder):
        table = numbers_table(folder / "table.csv", 10_000, 8)
        job, row, peer = running.train(table, kind="linear"), pl.read_csv(table).drop("price").head(1), MLServer(table)
        running.predict(job, row.to_dicts())
        used, others = megabytes(running.process), megabytes(*running.children())
        running.kill()
        ours = [first_price(lambda: running, lambda: running.predict(job, row.to_dicts())) for _ in range(3)]
        theirs = [first_price(peer.running, lambda: post(peer.url, peer.request(row))) for _ in range(3)]
    report("From a restart to the first price", min(ours)[0], peer.name, min(theirs)[0])
    report("The API process, after an upload, a job and a price", used, peer.name, min(theirs)[1], "MB")
    print(f"The service's other processes, its trainer among them, hold {others:,.0f} MB")
