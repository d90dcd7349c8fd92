"""Hands the catalogue's unfinished jobs to Dask."""

import logging
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pricefit.settings import Settings
from pricefit.store.store import Store

if TYPE_CHECKING:
    from distributed import Client, Future

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25


class Dispatcher:
    """One thread, which owns the cluster. The catalogue is the queue, so a restart forgets nothing."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store, self.settings = store, settings
        self._bell, self._stopping = threading.Event(), False
        self._futures: dict[str, Future[None]] = {}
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
                    self._futures = {}
                    while not self._stopping:
                        self._dispatch(client)
                        self._pause(POLL_SECONDS)
            except Exception:
                log.exception("The trainers stopped. Starting them again.")
                self._pause(5)

    def _pause(self, seconds: float) -> None:
        self._bell.wait(seconds)
        self._bell.clear()

    def _dispatch(self, client: "Client") -> None:
        from pricefit.jobs.cluster import run_job

        unfinished = self.store.jobs.unfinished()
        self._futures = {job: future for job, future in self._futures.items() if job in unfinished}
        for job, position in unfinished.items():
            if job not in self._futures:
                self._futures[job] = client.submit(
                    run_job, self.store.root, job, key=f"train-{job}", priority=-position
                )
            elif self._futures[job].status == "error":
                log.error("Job %s lost its trainer: %r", job, self._futures[job].exception())
                self.store.jobs.abandon(
                    job,
                    "The trainer died each time that it ran this job, most likely for want of memory. "
                    "Exclude columns that have many levels, or train on fewer rows.",
                    "trainer_died",
                )
