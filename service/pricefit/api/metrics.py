"""Prometheus metrics, summed over the API processes.

prometheus-client's own multiprocess mode writes to a mapped file at each count, which is slow beside a prediction
and kills the process on a full disk. So each process counts in memory, and shares its totals as a small file.
"""

import threading
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import orjson
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from pricefit.errors import UnavailableError
from pricefit.serving.facts import Warnings
from pricefit.store.folders import new_id
from pricefit.store.store import Store

Counts = dict[tuple[str, ...], float]
"""Each series' total, keyed by its name followed by its labels."""

BOUNDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
BUCKETS = (*map(str, BOUNDS), "+Inf")
COUNTERS = {
    "requests": ("Requests answered.", ["method", "route", "status"]),
    "predictions": ("Rows priced.", ["model"]),
    "prediction_warnings": ("Warnings on priced rows. A rising share of predictions is drift.", ["model", "code"]),
}


class Counters:
    """One process's counts. Safe to share between threads."""

    def __init__(self) -> None:
        self._counts: Counts = defaultdict(float)
        self._lock = threading.Lock()

    def request(self, method: str, route: str, status: int, seconds: float) -> None:
        with self._lock:
            self._counts["requests", method, route, str(status)] += 1
            self._counts["bucket", route, BUCKETS[bisect_left(BOUNDS, seconds)]] += 1
            self._counts["seconds", route] += seconds

    def priced(self, model: str, rows: int, warned: Warnings) -> None:
        with self._lock:
            self._counts["predictions", model] += rows
        if warned:
            codes = Counter(note["code"] for notes in warned.values() for note in notes)
            self.add((("prediction_warnings", model, code), count) for code, count in codes.items())

    def add(self, counts: Iterable[tuple[Iterable[str], float]]) -> None:
        with self._lock:
            for key, count in counts:
                self._counts[tuple(key)] += count

    def counts(self) -> Counts:
        with self._lock:
            return dict(self._counts)


class Metrics:
    """A Prometheus collector. A dead process's file stays, so no total falls until the service restarts."""

    def __init__(self, store: Store, folder: Path) -> None:
        self.store, self.counters = store, Counters()
        self._file = folder / f"{new_id()}.json"
        self._shared: Counts = {}
        self._lock = threading.Lock()

    def share(self) -> Counts:
        """Writes this process's counts to its file for the other processes to read, and returns them."""
        with self._lock:
            counts, draft = self.counters.counts(), self._file.with_suffix(".draft")
            if counts != self._shared:
                with suppress(OSError):  # on a full disk, the others go on seeing the last counts
                    draft.parent.mkdir(exist_ok=True)  # another replica may have deleted it as long unused
                    draft.write_bytes(orjson.dumps(list(counts.items())))
                    draft.replace(self._file)
                    self._shared = counts
            return counts

    def collect(self) -> Iterator[Metric]:
        counts = self._totals()
        for name, (meaning, labels) in COUNTERS.items():
            family = CounterMetricFamily(f"pricefit_{name}", meaning, labels=labels)
            for key in sorted(key for key in counts if key[0] == name):
                family.add_metric(key[1:], counts[key])
            yield family
        yield _latencies(counts)
        yield from self._gauges()

    def _totals(self) -> Counts:
        total = Counters()
        total.add(self.share().items())
        for file in set(self._file.parent.glob("*.json")) - {self._file}:
            total.add(orjson.loads(file.read_bytes()))
        return total.counts()

    def _gauges(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("pricefit_store_free_bytes", "Room on the store's disk.", self.store.free_bytes())
        statuses = {}
        with suppress(UnavailableError):
            statuses = self.store.jobs.count_by_status()
        yield GaugeMetricFamily("pricefit_catalogue_up", "1 if the catalogue answers.", bool(statuses))
        if not statuses:
            return
        jobs = GaugeMetricFamily("pricefit_jobs", "Jobs in the store.", labels=["status"])
        for status, count in statuses.items():
            jobs.add_metric([status], count)
        yield jobs
        yield GaugeMetricFamily("pricefit_queue_length", "Jobs that wait for a trainer.", statuses["queued"])


def _latencies(counts: Counts) -> Metric:
    family = HistogramMetricFamily("pricefit_request_duration_seconds", "Time to answer.", labels=["route"])
    for route in sorted(key[1] for key in counts if key[0] == "seconds"):
        totals = accumulate(counts.get(("bucket", route, bucket), 0) for bucket in BUCKETS)
        family.add_metric([route], list(zip(BUCKETS, totals, strict=True)), counts["seconds", route])
    return family
