"""An API process's start-up, its periodic refresh from the catalogue, and its shutdown."""

import asyncio
import gc
import logging
import os
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from types import FrameType

from anyio import to_thread
from fastapi import FastAPI
from fastapi.concurrency import run_in_threadpool

from pricefit.api.service import Service
from pricefit.logs import Outage

log = logging.getLogger(__name__)

REFRESH_SECONDS, COLLECT_SECONDS, GRACE_SECONDS = 0.25, 30, 15
WARM_AFTER_SECONDS = 1
"""Starting a reader and importing the partial models wait this long, so as not to slow the first predictions."""
PARTIAL_MODELS = "pricefit.model.partial.models"


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    service: Service = app.state.service
    for stop in (signal.SIGINT, signal.SIGTERM):
        _handle_stop_signal(stop, service)
    with service.store.in_use(), service.readers:
        tasks = [asyncio.create_task(each) for each in (_refresh_periodically(service), _collect_periodically())]
        loop = asyncio.get_running_loop()
        loop.call_later(WARM_AFTER_SECONDS, service.readers.warm)
        loop.call_later(
            WARM_AFTER_SECONDS, threading.Thread(target=import_module, args=[PARTIAL_MODELS], daemon=True).start
        )
        yield
        for task in tasks:
            task.cancel()


def _handle_stop_signal(stop: signal.Signals, service: Service) -> None:
    """Sets `service.stopping` on the signal, so that requests that wait for a job can end.

    ASGI's shutdown event is too late for that, since it comes only after every request has ended.
    """
    server_handler = signal.getsignal(stop)

    def handle(number: int, frame: FrameType | None) -> None:
        service.stopping.set()
        _exit_after(service.settings.drain_seconds + GRACE_SECONDS)
        if callable(server_handler):
            server_handler(number, frame)

    signal.signal(stop, handle)


def _exit_after(seconds: float) -> None:
    """Forces an exit after that long, since a thread that waits on a hung database cannot be cancelled."""
    timer = threading.Timer(seconds, os._exit, [1])
    timer.daemon = True
    timer.start()


async def _refresh_periodically(service: Service) -> None:
    """Picks up the changes that trainers and other API processes make, and shares this process's metrics."""
    outage = Outage(log, "The catalogue cannot be read. Loaded versions go on serving.", "The catalogue is back.")
    while True:
        await asyncio.sleep(REFRESH_SECONDS)
        if service.settings.workers > 1:
            await run_in_threadpool(service.metrics.share)
        try:
            await to_thread.run_sync(service.registry.refresh, abandon_on_cancel=True)
            outage.ended()
        except Exception as fault:
            outage.began(fault)


async def _collect_periodically() -> None:
    """Frees the versions that were dropped. They hold reference cycles, which `ease_collection` lets pile up."""
    while True:
        await asyncio.sleep(COLLECT_SECONDS)
        gc.collect()
