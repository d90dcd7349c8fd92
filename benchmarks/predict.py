"""Requests a second to `/predict`, beside an async FastAPI route over scikit-learn. Needs `wrk` and two cores."""

import json
import os
import re
import subprocess
from contextlib import contextmanager

import httpx
import psutil
from benchmarks.harness import PEERS, numbers_table, peer_python, report, service
from tests.harness import answers, free_port, until

SERVER_CORE, LOAD_CORE = sorted(os.sched_getaffinity(0))[:2]


def rate(url, request, folder):
    """Three seconds of 32 connections."""
    script = folder / "request.lua"
    headers = 'wrk.headers["Content-Type"] = "application/json"'
    script.write_text(f'wrk.method = "POST"\n{headers}\nwrk.body = [==[{json.dumps(request)}]==]\n')
    output = subprocess.check_output(
        ["taskset", "-c", str(LOAD_CORE), "wrk", "-t1", "-c32", "-d3s", "-s", script, url], text=True
    )
    assert "Non-2xx" not in output, output
    return float(re.search(r"Requests/sec:\s+([\d.]+)", output)[1])


def pin(process):
    for thread in psutil.Process(process.pid).threads():
        os.sched_setaffinity(thread.id, [SERVER_CORE])


@contextmanager
def sklearn_server(table):
    port = free_port()
    command = [peer_python("sklearn"), "-m", "uvicorn", "sklearn_app:app", "--port", str(port), "--no-access-log"]
    process = subprocess.Popen([*command, "--log-level", "error"], cwd=PEERS, env=os.environ | {"TABLE": str(table)})
    try:
        until(lambda: answers(f"http://127.0.0.1:{port}/openapi.json"))
        pin(process)
        yield f"http://127.0.0.1:{port}/predict"
    finally:
        process.kill()
        process.wait()


def one_row_of_numbers(running, folder):
    table = numbers_table(folder / "table.csv", 10_000, 8)
    job = running.train(table, kind="linear")
    request = {"model": job["model"], "instances": [running.version(job)["example"]]}
    with sklearn_server(table) as peer:
        [expected] = httpx.post(peer, json=request, trust_env=False).json()["predictions"]
        assert abs(running.price(job, request["instances"][0]) / expected - 1) < 1e-9
        rounds = [[rate(url, request, folder) for url in (f"{running.url}/predict", peer)] for _ in range(3)]
    ours, theirs = map(max, zip(*rounds, strict=True))
    report("One row of 8 numbers", ours, "FastAPI + scikit-learn", theirs, "requests/s")


if __name__ == "__main__":
    with service() as (running, folder):
        pin(running.process)
        one_row_of_numbers(running, folder)
