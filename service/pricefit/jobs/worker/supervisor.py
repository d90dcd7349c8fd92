"""Keeps a machine's trainer processes running."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import Self

import psutil

from pricefit.jobs.scheduler import Scheduler
from pricefit.logs import fields
from pricefit.processes import die_with_parent, private_memory
from pricefit.settings import Settings

log = logging.getLogger(__name__)

WATCH_SECONDS = 0.1
RESTART_SECONDS = 1
"""A trainer that cannot start is tried again no more often than this many seconds."""

_SPAWN = multiprocessing.get_context("spawn")


class Supervisor:
    """Starts the trainer processes, and replaces any that exits, as one does when it has grown or lost the scheduler.

    Dask's own nanny would give up when the scheduler goes away.
    """

    def __init__(self, settings: Settings, scheduler: Scheduler, memory_cap: float = float("inf")) -> None:
        self.settings, self.scheduler, self.memory_cap = settings, scheduler, memory_cap
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=self._run, args=[n], daemon=True) for n in range(settings.trainers)]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _run(self, number: int) -> None:
        while not self._stopping.is_set():
            due = time.monotonic() + RESTART_SECONDS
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


def count_gpus() -> int:
    """Those that TensorFlow can use. It is asked in a process of its own, so that this one stays small."""
    with ProcessPoolExecutor(1, _SPAWN) as pool:
        return pool.submit(_count_gpus).result()


def _count_gpus() -> int:
    from pricefit.jobs.worker import process

    return len(process.import_tensorflow().physical_gpus())


def _train(settings: Settings, scheduler: Scheduler, number: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the parent ends this process
    die_with_parent()
    os.nice(10)  # requests come first
    from pricefit.jobs.worker import process

    process.work(settings, scheduler, number)
