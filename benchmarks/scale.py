"""How `auto`'s time and memory grow with the example table's rows."""

import time

from benchmarks.harness import service

from pricefit.cli.example import example_csv


def memory(running):
    return sum(child.memory_info().rss for child in running.children())


if __name__ == "__main__":
    for rows in (100_000, 1_000_000):
        with service() as (running, _):
            dataset = running.upload(example_csv(rows))
            peak = idle = memory(running)
            started, job = time.perf_counter(), running.submit(dataset)
            while running.job(job, wait=0.05)["status"] in ("queued", "running"):
                peak = max(peak, memory(running))
            assert running.job(job)["status"] == "succeeded"
            print(f"{rows:,} rows: {time.perf_counter() - started:.1f} s, {(peak - idle) / 1e6:,.0f} MB above idle")
