"""Starts the service's processes: the trainers and the API."""

import signal
import socket
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any

import uvicorn
from pydantic import SecretStr
from threadpoolctl import threadpool_limits
from uvicorn.supervisors import Multiprocess

from pricefit import logs
from pricefit.api.app import create_app
from pricefit.api.middleware.access import is_loopback
from pricefit.errors import ConflictError
from pricefit.jobs.queue.thread import DispatcherThread
from pricefit.processes import die_with_parent, ease_collection
from pricefit.settings import Settings
from pricefit.store.store import Store

KEEP_ALIVE_SECONDS = 620
"""Longer than proxies keep an idle connection (up to 600 s), or they would send requests down one that is closing."""


def serve(settings: Settings, once_listening: Callable[[Settings], None] | None = None) -> None:
    logs.configure(settings.log_level)
    store = Store.of(settings)
    # uvicorn raises the signal again once it has drained. Unhandled, that would skip stopping the trainers.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with (
        store.opened(shared=bool(settings.scheduler)),
        store.scratch() as counts,
        _listen(settings) as listener,
        DispatcherThread(store.jobs, settings) as dispatcher,
    ):
        print(f"pricefit is serving at {settings.url}, from {store.root}", file=sys.stderr)
        if settings.api_key is None and not is_loopback(settings.host):
            settings = settings.model_copy(update={"api_key": SecretStr(store.own_key())})
            print(f"Other machines can reach it, so it needs the key in {store.key_file}", file=sys.stderr)
        if once_listening:
            Thread(target=once_listening, args=[settings], daemon=True).start()
        wake = [dispatcher.wake] if settings.workers == 1 else []
        config = uvicorn.Config(
            partial(_api_process, settings, Path(counts), *wake),
            factory=True,
            workers=settings.workers,
            ws="none",
            proxy_headers=False,
            server_header=False,
            access_log=False,
            log_config=None,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=settings.drain_seconds,
            timeout_worker_healthcheck=30,  # a busy machine is no reason to kill a worker
        )
        if settings.workers == 1:
            uvicorn.Server(config).run([listener])
        else:
            Multiprocess(config, sockets=[listener]).run()


def _api_process(settings: Settings, counts: Path, *wake_trainers: Callable[[], None]) -> Any:
    die_with_parent()
    logs.configure(settings.log_level)
    ease_collection()
    threadpool_limits(1)  # requests already run side by side, and BLAS's own threads would only wait for one another
    return create_app(settings, counts, *wake_trainers)


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as fault:
        raise ConflictError(f"Cannot listen on port {settings.port}: {fault.strerror}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
