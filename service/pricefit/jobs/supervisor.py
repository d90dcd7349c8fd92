"""Keeps a machine's trainer processes running."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.process import BaseProcess
from typing import Any, Self

import psutil

from pricefit.logs import fields
from pricefit.processes import die_with_parent, private_memory
from pricefit.settings import Settings

log = logging.getLogger(__name__)

WATCH_SECONDS = 0.1
SHORTEST_LIFE = 1
"""A trainer that cannot start is tried again no more often than this many seconds."""

_SPAWN = multiprocessing.get_context("spawn")


@dataclass(frozen=True)
class Scheduler:
    """Where Dask's scheduler is, and what lets us in: paths of PEM files, or their text."""

    address: str
    ca: str
    cert: str
    key: str = field(repr=False)

    @classmethod
    def named_in(cls, settings: Settings) -> Self | None:
        files = (settings.scheduler_ca, settings.scheduler_cert, settings.scheduler_key)
        return cls(settings.scheduler, *map(str, files)) if settings.scheduler else None

    @property
    def credentials(self) -> dict[str, Any]:
        """The arguments of Dask's `Security`."""
        own = {f"tls_{role}_{part}": getattr(self, part) for role in ("client", "worker") for part in ("cert", "key")}
        return {"require_encryption": True, "tls_ca_file": self.ca, **own}


class Supervisor:
    """A trainer exits when it has grown or has lost the scheduler, and is replaced whatever the reason.

    Dask's own nanny gives up when the scheduler goes away.
    """

    def __init__(self, settings: Settings, scheduler: Scheduler, memory_cap: float = float("inf")) -> None:
        self.settings, self.scheduler, self.memory_cap = settings, scheduler, memory_cap
        self._stopping = threading.Event()
        self._keepers = [threading.Thread(target=self._keep, args=[n], daemon=True) for n in range(settings.trainers)]

    def __enter__(self) -> Self:
        for keeper in self._keepers:
            keeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for keeper in self._keepers:
            keeper.join()

    def _keep(self, number: int) -> None:
        while not self._stopping.is_set():
            due = time.monotonic() + SHORTEST_LIFE
            trainer = _SPAWN.Process(target=_train, args=[self.settings, self.scheduler, number], daemon=True)
            try:
                trainer.start()
            except OSError:
                log.exception("A trainer could not be started")
            else:
                self._watch(trainer)
                trainer.kill()
                trainer.join()
            self._stopping.wait(due - time.monotonic())

    def _watch(self, trainer: BaseProcess) -> None:
        while trainer.is_alive() and not self._stopping.wait(WATCH_SECONDS):
            with suppress(psutil.NoSuchProcess):
                if (memory := private_memory(trainer.pid)) > self.memory_cap:
                    log.error("Ending a trainer that has passed its share of the memory", extra=fields(bytes=memory))
                    return


def gpus_here() -> int:
    """Those that TensorFlow can use. It is asked in a process of its own, so that this one stays small."""
    with ProcessPoolExecutor(1, _SPAWN) as process:
        return process.submit(_count_gpus).result()


def _count_gpus() -> int:
    from pricefit.jobs import worker

    return len(worker.runtime().physical_gpus())


def _train(settings: Settings, scheduler: Scheduler, number: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the parent ends this process
    die_with_parent()
    os.nice(10)  # requests come first
    from pricefit.jobs import worker

    worker.work(settings, scheduler, number)
