"""Runs the installed `pricefit` command on loopback, and talks to it as a client would."""

import contextlib
import csv
import io
import json
import os
import signal
import socket
import subprocess
import sys
import time
import uuid
from collections import Counter
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

PRICEFIT = Path(sys.executable).with_name("pricefit")
API_KEY, PREDICT_KEY, SHOP = "secret-one", "secret-two", "https://shop.example"
"""The keys and the allowed origin of the `guarded` service."""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=60):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.02)
    return value


def answers(url):
    with contextlib.suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False, verify=False).is_success  # plain HTTP; loading certificates is slow


def ok(reply, status=200):
    """The reply's JSON, which must be strict, and must have come with `status`."""
    assert reply.status_code == status, f"{reply.status_code}: {reply.text[:500]}"

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(reply.text, parse_constant=refuse) if reply.content else None


def to_csv(columns):
    """A table's text, from its columns by name."""
    text = io.StringIO()
    cells = (column.tolist() if hasattr(column, "tolist") else column for column in columns.values())
    csv.writer(text).writerows([list(columns), *zip(*cells, strict=True)])
    return text.getvalue()


def codes(holder):
    return [note["code"] for note in holder["warnings"]]


def path_of(job):
    return f"/models/{job['model']}/versions/{job['version']}"


def log_lines(log):
    return [json.loads(line) for line in log.read_text().splitlines(keepends=True) if line[0] + line[-1] == "{\n"]


def environment(settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PRICEFIT_")}
    return inherited | {f"PRICEFIT_{name.upper()}": str(value) for name, value in settings.items()}


def pricefit(*arguments, **settings):
    command = [PRICEFIT, *map(str, arguments)]
    return subprocess.run(command, env=environment(settings), capture_output=True, text=True, timeout=60)


def routes_of(service):
    """Each route's method and path, from the OpenAPI schema."""
    paths = service.get("/openapi.json")["paths"]
    return [(method.upper(), path) for path in paths for method in paths[path]]


def _niceness(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.nice()


def _ports(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return [each.laddr.port for each in process.net_connections() if each.status == "LISTEN"]
    return []


class Service:
    """A context manager. Keyword arguments become PRICEFIT_ settings."""

    launcher = ()
    """A command that the service is started through."""

    def __init__(self, store, command="serve", output=None, **settings):
        self.store, self.command, self.output, self.port = Path(store), command, output, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = environment(settings)
        self.http = self.client(settings.get("api_key"))

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=300, trust_env=False)

    def __enter__(self):
        self.process = subprocess.Popen(
            [*self.launcher, PRICEFIT, self.command, "--port", str(self.port), "--store", self.store],
            env=self.environment,
            stdout=self.output,
            stderr=self.output,
            start_new_session=True,
        )
        try:
            until(lambda: self.process.poll() is not None or answers(f"{self.url}/readyz"))
            assert self.process.poll() is None, "the service exited"
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        """Ends the service and all that it started, with no chance to tidy up."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def trainers(self):
        """They alone run at this priority, from their start."""
        return [each for each in self.survivors() if _niceness(each) == min(19, os.nice(0) + 10)]

    def readers(self):
        return [each for each in self.survivors() if _niceness(each) == min(19, os.nice(0) + 5)]

    def api_workers(self):
        """With `workers` above 1: the children that listen on the service's port."""
        ports = {each: _ports(each) for each in self.survivors() if each.pid != self.process.pid}
        return [each for each in ports if self.port in ports[each]]

    def survivors(self):
        """The live processes of the service's group, even once their parent is gone."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):
                if os.getpgid(process.pid) == self.process.pid and process.status() != "zombie":
                    found.append(process)
        return found

    def kill_trainer(self):
        trainer = until(self.trainers)[0]
        with contextlib.suppress(psutil.NoSuchProcess):
            trainer.kill()
        until(lambda: trainer not in self.survivors())

    def get(self, path, **query):
        return ok(self.http.get(path, params=query))

    def metrics(self):
        """Each sample's value, by its name and then its labels' values, in the labels' alphabetical order."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return Counter({(each.name, *map(each.labels.get, sorted(each.labels))): each.value for each in samples})

    def upload(self, table, **options):
        """`table` is columns by name, text, bytes or a path."""
        if isinstance(table, Path):
            with table.open("rb") as file:
                return ok(self.http.post("/datasets", content=iter(lambda: file.read(2**20), b""), params=options), 201)
        content = to_csv(table) if isinstance(table, dict) else table
        return ok(self.http.post("/datasets", files={"file": ("sales.csv", content)}, params=options), 201)

    def request(self, table, /, target="price", wait=0, **options):
        """The reply to a job on a table, or on an uploaded one. Each job has a model of its own unless told."""
        dataset = table if isinstance(table, dict) and "notes" in table else self.upload(table)
        job = {"dataset": dataset["id"], "target": target, "model": uuid.uuid4().hex[:12]} | options
        return self.http.post("/jobs", json=job, params={"wait": wait})

    def submit(self, table, target="price", **options):
        return ok(self.request(table, target, **options), 202)

    def run(self, table, target="price", **options):
        return self.submit(table, target, wait=280, **options)

    def train(self, table, target="price", **options):
        job = self.run(table, target, **options)
        assert job["status"] == "succeeded", job
        return job

    def job(self, job, **query):
        return self.get(f"/jobs/{job['id']}", **query)

    def cancel(self, job):
        return self.http.post(f"/jobs/{job['id']}/cancel")

    def history(self, job, **query):
        return self.get(f"/jobs/{job['id']}/history", **query)["history"]

    def version(self, job):
        return self.get(path_of(job))

    def weights(self, job):
        return {each["name"]: each["value"] for each in self.version(job)["coefficients"]}

    def ask(self, job, rows, **options):
        return self.http.post("/predict", json={"model": job["model"], "instances": rows} | options)

    def predict(self, job, rows, **options):
        return ok(self.ask(job, rows, **options))["predictions"]

    def price(self, job, row, **options):
        return self.predict(job, [row], **options)[0]["value"]
