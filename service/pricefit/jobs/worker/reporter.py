"""Writes a job's progress to the catalogue, which is also how the trainer learns of a cancel."""

import threading
import time
from collections.abc import Callable, Sequence

from pricefit.schemas.jobs import Point
from pricefit.store.jobs import Attempt, JobStore

INTERVAL = 0.2
MAX_CHECKPOINT_BYTES = 2**28
"""A larger one would hold up the catalogue's other writers for seconds."""
SAVING_SHARE = 0.05
"""The most of a job's time that goes on saving checkpoints."""


class Reporter:
    """Writes at most every INTERVAL seconds. A write raises SupersededError once the job is no longer ours."""

    def __init__(self, jobs: JobStore, attempt: Attempt, checkpoint_seconds: float) -> None:
        self.jobs, self.attempt, self.checkpoint_seconds = jobs, attempt, checkpoint_seconds
        self._checkpoint_due = time.monotonic() + checkpoint_seconds
        self._points: list[Point] = []
        self._fields: dict[str, object] = {}
        self._due = time.monotonic() + INTERVAL
        self._lock = threading.Lock()  # a pass over the table calls `heartbeat` from several threads

    def note(self, **fields: object) -> None:
        self._fields |= fields
        self.heartbeat()

    def record(self, points: Sequence[Point]) -> None:
        self._points += points

    def heartbeat(self) -> None:
        with self._lock:
            if time.monotonic() >= self._due:
                self.flush()

    def offer(self, checkpoint: Callable[[], bytes]) -> None:
        """Saves a checkpoint if one is due. Only then is `checkpoint` called."""
        if (started := time.monotonic()) < self._checkpoint_due:
            return
        self.flush()
        if len(content := checkpoint()) <= MAX_CHECKPOINT_BYTES:
            self.jobs.save_checkpoint(self.attempt, content)
        self._checkpoint_due = started + max(self.checkpoint_seconds, (time.monotonic() - started) / SAVING_SHARE)

    def saved(self) -> bytes | None:
        return self.attempt.checkpoint

    def start_over(self) -> None:
        self.jobs.start_over(self.attempt)

    def flush(self, **fields: object) -> None:
        self.jobs.report(self.attempt, self._points, **self._fields | fields)
        self._points, self._fields, self._due = [], {}, time.monotonic() + INTERVAL
