"""Requests for prices a second, beside FastAPI and MLServer. Needs `wrk` and two cores."""

import json
import os
import re
import subprocess

import httpx
import numpy as np
import polars as pl
from benchmarks.harness import mixed_table, numbers_table, on, pin, report, service
from benchmarks.servers import CatBoost, FastAPI, MLServer
from tests.harness import ok

SERVER_CORE, LOAD_CORE = sorted(os.sched_getaffinity(0))[:2]


def rate(url, request, folder, connections):
    """Requests a second, over two seconds."""
    script = folder / "request.lua"
    headers = 'wrk.headers["Content-Type"] = "application/json"'
    script.write_text(f'wrk.method = "POST"\n{headers}\nwrk.body = [==[{json.dumps(request)}]==]\n')
    wrk = ["wrk", "-t1", f"-c{connections}", "-d2s", "-s", script, url]
    output = subprocess.check_output([*on([LOAD_CORE]), *wrk], text=True)
    assert "Non-2xx" not in output, output
    post(url, request)  # behind the requests that wrk left waiting
    return float(re.search(r"Requests/sec:\s+([\d.]+)", output)[1])


def post(url, request):
    return ok(httpx.post(url, json=request, trust_env=False, timeout=60))


def race(work, url, request, rows, expected, peers):
    """The best of three rounds each, taken in turn. Every peer must give the `expected` prices, if there are any."""
    contenders = [(url, request), *((peer.url, peer.request(rows)) for peer in peers)]
    for peer in peers:
        prices = peer.prices(post(peer.url, peer.request(rows)))
        np.testing.assert_allclose(prices, prices if expected is None else expected, rtol=1e-7)
        pin(peer.process, [SERVER_CORE])
    for connections in (32, 1) if len(rows) == 1 else (32,):
        rounds = [[rate(*each, peers[0].folder, connections) for each in contenders] for _ in range(3)]
        ours, *theirs = np.max(rounds, axis=0)
        for peer, figure in zip(peers, theirs, strict=True):
            report(f"{work}, {connections} at a time", ours, peer.name, figure, "requests/s")


def by_rows(work, running, line, rows, peers, model=None):
    """The peers serve `line`. So do we, unless given another `model`."""
    expected = [each["value"] for each in running.predict(line, rows.to_dicts())]
    request = {"model": (model or line)["model"], "instances": rows.to_dicts()}
    race(work, f"{running.url}/predict", request, rows, expected, peers)


def numbers(running, folder):
    table = numbers_table(folder / "numbers.csv", 10_000, 8)
    line, rows = running.train(table, kind="linear"), pl.read_csv(table).drop("price").head(1_000)
    with FastAPI(table).running() as fastapi, MLServer(table).running() as mlserver:
        by_rows("One row of 8 numbers", running, line, rows.head(1), [fastapi, mlserver])
        url, request = f"{running.url}/v1/models/{line['model']}:predict", {"inputs": rows.to_dict(as_series=False)}
        race("1,000 × 8 in columns", url, request, rows, post(url, request)["outputs"], [mlserver])


def numbers_and_categories(running, folder):
    table = mixed_table(folder / "mixed.csv", 20_000, 13, [70, 12, 8, 5, 3])
    dataset, rows = running.upload(table), pl.read_csv(table).drop("price").head(1_000)
    line, auto = running.train(dataset, kind="linear"), running.train(dataset)
    with FastAPI(table).running() as fastapi, MLServer(table).running() as mlserver:
        weights = running.version(auto)["chosen"]["weights"]
        work = f"One row of 13 numbers and 5 categories, by `auto`'s {weights:,} weights"
        by_rows(work, running, line, rows.head(1), [fastapi, mlserver], auto)
        by_rows("1,000 such rows, by a line", running, line, rows, [fastapi, mlserver])
        few = {"model": auto["model"], "instances": rows.head(1).select("x0", "x1", "x2", "c0", "c1").to_dicts()}
        race("Five facts of such a row, by `auto`", f"{running.url}/predict", few, rows.head(1), None, [fastapi])
    with CatBoost(table).running() as catboost:
        request = {"model": auto["model"], "instances": rows.to_dicts()}
        race("1,000 such rows, by `auto`", f"{running.url}/predict", request, rows, None, [catboost])


if __name__ == "__main__":
    with service() as (running, folder):
        pin(running.process, [SERVER_CORE])
        numbers(running, folder)
        numbers_and_categories(running, folder)
