"""A trainer's process: a Dask worker that has already imported TensorFlow."""

import asyncio
import gc
import logging
import os
import re
import threading
from tempfile import TemporaryFile
from types import ModuleType
from typing import NoReturn

from dask.system import CPU_COUNT

from pricefit import logs
from pricefit.jobs.routing import Devices
from pricefit.jobs.scheduler import Scheduler, configure_dask
from pricefit.processes import ease_collection, private_memory
from pricefit.settings import Settings

log = logging.getLogger(__name__)

JOIN_WARNING_SECONDS = 10
NOT_JOINED = "A trainer is still waiting to join the scheduler. Check that it runs, and its address and certificates."

_settings: Settings
_memory_at_start: int
_store_unreachable = threading.Event()
"""Set while the store is out of reach."""


def work(settings: Settings, scheduler: Scheduler, number: int) -> NoReturn:
    """`number` counts this machine's trainers, from 0."""
    global _settings, _memory_at_start
    threads = str(max(1, CPU_COUNT // settings.trainers))
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], threads)
    # NumPy and SciPy each bring a BLAS, whose idle threads would otherwise spin against the other's.
    os.environ["OPENBLAS_THREAD_TIMEOUT"] = "14"
    logs.configure(settings.log_level)
    gpus = import_tensorflow().configure(settings.cpu_devices, slice(number, None, settings.trainers))
    import pricefit.jobs.worker.attempt  # noqa: F401

    ease_collection()
    _settings, _memory_at_start = settings, private_memory()
    asyncio.run(_serve(scheduler, Devices(gpus, settings.cpu_devices)))


def import_tensorflow() -> ModuleType:
    """Returns `training.runtime`. What TensorFlow prints as it starts is logged only if it found no GPU."""
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "1"
    original = os.dup(2)
    with TemporaryFile("w+", errors="replace") as printed:
        os.dup2(printed.fileno(), 2)
        try:
            from pricefit.training import runtime

            gpus = runtime.physical_gpus()
        finally:
            os.dup2(original, 2)
            os.close(original)
        if not gpus:
            printed.seek(0)
            reasons = re.findall(r"^[WE]\d{4} .*?\] (.*)", printed.read(), re.MULTILINE)
            log.info("TensorFlow found no GPU", extra=logs.fields(reasons=reasons))
    return runtime


async def _serve(scheduler: Scheduler, devices: Devices) -> NoReturn:
    """Runs a Dask worker. It waits for the scheduler without limit, and exits if the connection is later lost."""
    from distributed import Status, Worker
    from distributed.comm.addressing import get_address_host
    from distributed.utils import get_ip

    from pricefit.jobs.worker.attempt import reaches_store

    configure_dask()
    worker = Worker(
        scheduler.address,
        security=scheduler.credentials,
        host=get_ip(get_address_host(scheduler.address)),  # the interface that faces the scheduler, and no other
        nthreads=1,
        memory_limit=0,
        resources=devices.resources,
        dashboard_address="127.0.0.1:0",
    )
    try:
        warning = asyncio.get_running_loop().call_later(JOIN_WARNING_SECONDS, log.error, NOT_JOINED)
        await worker
        warning.cancel()
        log.info("A trainer is ready", extra=logs.fields(pid=os.getpid(), gpus=devices.gpus))
        while worker.status in (Status.running, Status.paused):
            if _store_unreachable.is_set() and worker.status == Status.running:
                worker.status = Status.paused  # so that jobs go to the others
            if _store_unreachable.is_set() and await asyncio.to_thread(reaches_store, _settings):
                _store_unreachable.clear()
            if not _store_unreachable.is_set() and worker.status == Status.paused:
                worker.status = Status.running
            await asyncio.sleep(0.1)
    except Exception:
        log.exception("A trainer could not join the scheduler")
    finally:
        os._exit(0)  # closing would wait for the job, which another task is about to take over


def run_job(job: str, submission: int) -> None:
    """The task. Dask sends it by name, so the process that submits it never imports TensorFlow."""
    from pricefit.jobs.worker import attempt

    if not attempt.run_job(job, submission, _settings):
        _store_unreachable.set()
    gc.collect()  # the job's rows
    # TensorFlow never frees what it has compiled.
    if (growth := private_memory() - _memory_at_start) > _settings.max_trainer_growth_bytes:
        log.info("Replacing a trainer that has grown", extra=logs.fields(bytes=growth))
        os._exit(0)
