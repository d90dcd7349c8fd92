"""Hands the catalogue's unfinished jobs to Dask, and decides what a trainer's death means for its job."""

import logging
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pricefit.errors import PricefitError, explained
from pricefit.logs import fields
from pricefit.settings import Settings
from pricefit.store.folders import new_id
from pricefit.store.jobs import Standing
from pricefit.store.store import Store

if TYPE_CHECKING:
    from distributed import Client, Future

log = logging.getLogger(__name__)

POLL_SECONDS, RETRY_SECONDS = 0.25, 5
MOST_DEATHS = 3


@dataclass(frozen=True)
class Submission:
    future: "Future[None]"
    standing: Standing
    """The job's, when it was submitted."""
    deaths: int
    """Of its trainers, since it last saved its progress."""


class Dispatcher:
    """One thread, which owns the cluster. The catalogue is the queue, so a restart forgets nothing.

    Dask is given one job a trainer and no more, so no waiting job shares the blame for a death.
    """

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store, self.settings = store, settings
        self._bell, self._stopping = threading.Event(), False
        self._submitted: dict[str, Submission] = {}
        self._thread = threading.Thread(target=self._serve, name="dispatcher", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self.wake()
        self._thread.join(timeout=15)

    def wake(self) -> None:
        """A job was just added. Those that other processes add are found within POLL_SECONDS."""
        self._bell.set()

    def _serve(self) -> None:
        from pricefit.jobs.cluster import embedded_cluster  # predictions need not wait for Dask's import

        while not self._stopping:
            try:
                with self.store.scratch() as scratch, embedded_cluster(self.settings, Path(scratch)) as client:
                    self._feed(client)
            except Exception:
                log.exception("The trainers stopped. Starting them again.")
                self._pause(RETRY_SECONDS)

    def _feed(self, client: "Client") -> None:
        """A nanny should replace a dead trainer at once. If one does not, the whole cluster is replaced."""
        from pricefit.jobs.cluster import is_whole

        self._submitted, last_whole = {}, time.monotonic()
        while not self._stopping:
            if is_whole(client, self.settings.trainers):
                last_whole = time.monotonic()
            elif time.monotonic() - last_whole > RETRY_SECONDS:
                log.error("A trainer was not replaced. Starting them all again.")
                return
            self._dispatch(client)
            self._pause(POLL_SECONDS)

    def _pause(self, seconds: float) -> None:
        self._bell.wait(seconds)
        self._bell.clear()

    def _dispatch(self, client: "Client") -> None:
        due = self.store.jobs.unfinished(self.settings.trainers)
        self._submitted = {job: each for job, each in self._submitted.items() if job in due}
        for job, standing in due.items():
            if job not in self._submitted:
                self._submit(client, job, standing, deaths=0)
            elif self._submitted[job].future.done():
                self._recover(client, job)

    def _submit(self, client: "Client", job: str, standing: Standing, deaths: int) -> None:
        from pricefit.jobs.cluster import run_job

        # Under an old key, Dask would give back the old result without running anything.
        future = client.submit(run_job, self.store.root, job, key=f"train-{job}-{new_id()}")
        future.add_done_callback(lambda _: self.wake())
        self._submitted[job] = Submission(future, standing, deaths)

    def _recover(self, client: "Client", job: str) -> None:
        """The task has ended and its job has not: the trainer died, or could not write to the catalogue."""
        from distributed import KilledWorker

        before, now = self._submitted[job], self.store.jobs.unfinished(self.settings.trainers).get(job)
        if now is None:
            return
        fault = before.future.exception() if before.future.status == "error" else None
        if fault and not isinstance(fault, KilledWorker):
            self._abandon(job, explained(fault) or PricefitError(f"Training failed with {type(fault).__name__}."))
            return
        deaths = before.deaths if now.saves == before.standing.saves else 0
        if now.attempt > before.standing.attempt:  # else the trainer died before it came to this job
            deaths += 1
            log.warning("A trainer died", extra=fields(job=job, deaths=deaths))
        if deaths < MOST_DEATHS:
            self._submit(client, job, now, deaths)
        else:
            self._abandon(job, _kept_dying())

    def _abandon(self, job: str, error: PricefitError) -> None:
        try:
            self.store.jobs.abandon(job, str(error), error.code)
        except Exception as fault:
            if not explained(fault):
                raise
            self._pause(POLL_SECONDS)  # the disk is too full even to say so: the next round tries again
        else:
            log.error("Job ended", extra=fields(job=job, status="failed", code=error.code))


def _kept_dying() -> PricefitError:
    return PricefitError(
        f"The trainer died {MOST_DEATHS} times on this job with no progress, most likely for want of memory. "
        "Exclude columns that have many levels, or train on fewer rows.",
        "trainer_died",
    )
