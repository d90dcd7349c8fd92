"""Carries a fit's progress to the catalogue, and a cancel back."""

import threading
import time
from collections.abc import Sequence

from pricefit.schemas.jobs import Point
from pricefit.store.jobs import Attempt, JobStore

INTERVAL = 0.2


class Reporter:
    """Writes at most every INTERVAL seconds. A write raises SupersededError once the job is no longer ours."""

    def __init__(self, jobs: JobStore, attempt: Attempt) -> None:
        self.jobs, self.attempt = jobs, attempt
        self._points: list[Point] = []
        self._fields: dict[str, object] = {}
        self._due = time.monotonic() + INTERVAL
        self._lock = threading.Lock()  # a pass over the table beats from several threads

    def note(self, **fields: object) -> None:
        self._fields |= fields
        self.heartbeat()

    def record(self, points: Sequence[Point]) -> None:
        self._points += points

    def heartbeat(self) -> None:
        with self._lock:
            if time.monotonic() >= self._due:
                self.flush()

    def flush(self, **fields: object) -> None:
        self.jobs.report(self.attempt, self._points, **self._fields | fields)
        self._points, self._fields, self._due = [], {}, time.monotonic() + INTERVAL
