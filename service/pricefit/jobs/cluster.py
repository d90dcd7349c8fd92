"""The embedded Dask cluster: warm trainer processes, reachable only from this machine."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from pricefit import logs
from pricefit.processes import private_memory
from pricefit.settings import Settings

log = logging.getLogger(__name__)

CLOSING_SECONDS = 6
"""A cluster that is stuck must not hold up the one that replaces it."""


@contextmanager
def embedded_cluster(settings: Settings, scratch: Path) -> Iterator[Client]:
    threads = str(max(1, CPU_COUNT // settings.trainers))
    environment = {
        # These replace Dask's own: one BLAS thread, and a malloc that gives back each large array at once.
        **dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], threads),
        # NumPy and SciPy each bring a BLAS, whose idle threads would otherwise spin against the other's.
        "OPENBLAS_THREAD_TIMEOUT": "14",
        "TF_CPP_MIN_LOG_LEVEL": "3",
        "PRICEFIT_CPU_DEVICES": str(settings.cpu_devices),
        "PRICEFIT_LOG_LEVEL": settings.log_level,
    }
    configuration: dict[str, Any] = {
        "distributed.nanny.pre-spawn-environ": environment,
        "distributed.scheduler.allowed-failures": 0,  # the dispatcher decides whether to try again
        # Dask would otherwise drop for good a trainer that is still starting 15 s after any earlier death.
        "distributed.deploy.lost-worker-timeout": "3650d",
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
        "distributed.admin.tick.interval": "1s",
        "distributed.admin.tick.limit": "1h",
        "temporary-directory": str(scratch),
    }
    with dask.config.set(configuration), ExitStack() as stack:
        cluster = LocalCluster(
            n_workers=settings.trainers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            security=True,
            memory_limit=0,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,  # Dask's lines are not JSON, and quote exceptions
            preload=[__name__],
        )
        stack.callback(cluster.close, timeout=CLOSING_SECONDS)
        client = Client(cluster, set_as_default=False)
        stack.callback(client.close, timeout=CLOSING_SECONDS)
        yield client


def is_whole(client: Client, trainers: int) -> bool:
    """Whether every trainer has a process, ready or starting."""
    nannies = client.cluster.workers.values() if client.cluster else ()
    return sum(1 for nanny in nannies if nanny.is_alive()) == trainers


def dask_setup(worker: object) -> None:
    """Dask calls this in each new trainer, so that no job waits for TensorFlow's import."""
    os.nice(10)  # requests come first
    with _silence():
        from pricefit.training import runtime

        runtime.configure(_settings().cpu_devices)
    import pricefit.jobs.trainer  # noqa: F401

    logs.configure(_settings().log_level)
    _memory_at_start()


@contextmanager
def _silence() -> Iterator[None]:
    """TensorFlow announces oneDNN before it reads its log level. Turning oneDNN off would slow a network by half."""
    original = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)


def run_job(root: Path, job: str) -> None:
    """The task. Dask sends it by name, so the process that submits it never imports the trainer."""
    from pricefit.jobs import trainer

    trainer.run_job(root, job, _settings())
    # TensorFlow never frees what it has compiled. Dask's nanny starts a fresh trainer in place of one that exits.
    if (growth := private_memory() - _memory_at_start()) > _settings().max_trainer_growth_bytes:
        log.info("Replacing a trainer that has grown", extra=logs.fields(bytes=growth))
        os._exit(0)


_settings = cache(Settings)
_memory_at_start = cache(private_memory)
