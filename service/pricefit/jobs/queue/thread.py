"""The thread that keeps a dispatcher at work, through outages of the scheduler and the catalogue."""

import logging
import threading
from typing import Self

from pricefit.errors import explained
from pricefit.logs import Outage
from pricefit.settings import Settings
from pricefit.store.jobs import JobStore

log = logging.getLogger(__name__)

POLL_SECONDS, RETRY_SECONDS = 0.25, 1


class DispatcherThread:
    """Runs a Dispatcher, and connects again after an outage. No job is lost, since the queue is in the catalogue."""

    def __init__(self, jobs: JobStore, settings: Settings) -> None:
        self.jobs, self.settings = jobs, settings
        self._woken, self._stopping = threading.Event(), False
        self._thread = threading.Thread(target=self._serve, name="dispatcher", daemon=True)
        self._scheduler = Outage(log, "The scheduler cannot be reached, so jobs wait.", "The scheduler is back.")
        self._catalogue = Outage(log, "The catalogue cannot be used, so jobs wait.", "Jobs go on.")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self.wake()
        self._thread.join(timeout=15)

    def wake(self) -> None:
        """A job was just added. Those that other processes add are found within POLL_SECONDS."""
        self._woken.set()

    def _serve(self) -> None:
        while not self._stopping:
            try:
                self._dispatch_until_disconnected()
            except Exception as fault:
                self._scheduler.began(fault)
                self._pause(RETRY_SECONDS)

    def _dispatch_until_disconnected(self) -> None:
        from pricefit.jobs.queue.cluster import connected  # predictions need not wait for Dask's import
        from pricefit.jobs.queue.dispatcher import Dispatcher

        with connected(self.settings) as client:
            self._scheduler.ended()
            dispatcher = Dispatcher(self.jobs, client, self.settings, self.wake)
            while not self._stopping:
                if client.status != "running":
                    raise ConnectionResetError
                try:
                    dispatcher.dispatch()
                    self._catalogue.ended()
                except Exception as fault:
                    if not explained(fault):  # else the database is away, or its disk is full
                        raise
                    self._catalogue.began(fault)
                self._pause(POLL_SECONDS)

    def _pause(self, seconds: float) -> None:
        self._woken.wait(seconds)
        self._woken.clear()
