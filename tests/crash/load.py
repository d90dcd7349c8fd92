"""Clients that keep a service busy through its crashes, and remember all that it acknowledged."""

import random
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
from pytest import approx
from tests.harness import ok, to_csv
from tests.sales import HOME, HOME_PRICE, homes

MODEL = "default"
METHODS = [{}, {"epochs": 300}, {"epochs": 6_000, "batch_size": 4, "learning_rate": 0.01, "validation": 0}]
BACKLOG = 3


class Load:
    """Each table's prices have an offset of their own, so a price tells which table it came from."""

    def __init__(self, http, seed):
        self.http, self.draw = http, random.Random(seed)
        self.offsets, self.jobs, self.deleted = {}, {}, set()
        """By dataset; each job's dataset; version numbers."""
        self.prices, self.predictions = {}, 0
        """Every price that each version gave."""
        self._done = threading.Event()

    def __enter__(self):
        self._pool = ThreadPoolExecutor()
        steps = {self._train: 0.3, self._predict: 0.02, self._tidy: 1}
        self._clients = [self._pool.submit(self._repeat, *each) for each in steps.items()]
        return self

    def __exit__(self, *_):
        self._done.set()
        self._pool.shutdown()
        self.check()

    def check(self):
        for client in self._clients:
            if client.done():
                client.result()

    def expected_price(self, job):
        return approx(HOME_PRICE + self.offsets[self.jobs[job]], abs=1)

    def _repeat(self, step, pause):
        while not self._done.wait(pause):
            step()

    def _send(self, method, path, **request):
        """Until it is answered. A POST is sent again under the same key."""
        headers, deadline = {"Idempotency-Key": uuid.uuid4().hex}, time.monotonic() + 120
        while True:
            try:
                return self.http.request(method, path, headers=headers, **request)
            except httpx.TransportError:
                assert time.monotonic() < deadline, "the service never came back"
                time.sleep(0.05)

    def _train(self):
        newest = ok(self._send("GET", "/jobs", params={"limit": BACKLOG}))["jobs"]
        if sum(job["ended_at"] is None for job in newest) == BACKLOG:
            return
        table, offset = homes(), 1_000 * len(self.offsets)
        content = to_csv(table | {"price": table["price"] + offset})
        dataset = ok(self._send("POST", "/datasets", content=content), 201)["id"]
        self.offsets[dataset] = offset
        job = {"dataset": dataset, "target": "price", "kind": "linear", "promote": True} | self.draw.choice(METHODS)
        self.jobs[ok(self._send("POST", "/jobs", json=job), 202)["id"]] = dataset

    def _predict(self):
        reply = self._send("POST", "/predict", json={"instances": [HOME]})
        if self.prices or reply.status_code != 404:
            self.prices.setdefault(ok(reply)["version"], set()).add(ok(reply)["predictions"][0]["value"])
            self.predictions += 1

    def _tidy(self):
        """Rolls back to one version and deletes another."""
        versions = self._send("GET", f"/models/{MODEL}").json().get("versions", [])
        if len(versions) > 5:
            promoted, doomed = (each["version"] for each in self.draw.sample(versions[1:], 2))
            ok(self._send("PUT", f"/models/{MODEL}/live", json={"version": promoted}))
            # A 404 answers the retry of a deletion whose reply was lost.
            assert self._send("DELETE", f"/models/{MODEL}/versions/{doomed}").status_code in (204, 404)
            self.deleted.add(doomed)
