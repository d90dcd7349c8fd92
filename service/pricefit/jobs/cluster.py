"""The embedded Dask cluster: warm trainer processes, reachable only from this machine."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from pricefit.settings import Settings


@contextmanager
def embedded_cluster(settings: Settings, scratch: Path) -> Iterator[Client]:
    threads = str(max(1, CPU_COUNT // settings.trainers))
    environment = {
        # These replace Dask's own: one BLAS thread, and a malloc that gives back each large array at once.
        **dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], threads),
        # NumPy and SciPy each bring a BLAS, whose idle threads would otherwise spin against the other's.
        "OPENBLAS_THREAD_TIMEOUT": "14",
        "TF_CPP_MIN_LOG_LEVEL": "3",
        "TF_ENABLE_ONEDNN_OPTS": "0",
        "PRICEFIT_CPU_DEVICES": str(settings.cpu_devices),
    }
    configuration: dict[str, Any] = {
        "distributed.nanny.pre-spawn-environ": environment,
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
        "distributed.admin.tick.interval": "1s",
        "distributed.admin.tick.limit": "1h",
        "temporary-directory": str(scratch),
    }
    with (
        dask.config.set(configuration),
        LocalCluster(
            n_workers=settings.trainers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            security=True,
            memory_limit=0,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
            preload=[__name__],
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def dask_setup(worker: object) -> None:
    """Dask calls this in each new trainer, so that no job waits for TensorFlow's import."""
    os.nice(10)  # requests come first
    from pricefit.training import runtime

    runtime.configure(Settings().cpu_devices)
    import pricefit.jobs.trainer  # noqa: F401


def run_job(root: Path, job: str) -> None:
    """The task. Dask sends it by name, so the process that submits it never imports the trainer."""
    from pricefit.jobs import trainer

    trainer.run_job(root, job)
