"""Runs one machine's trainers for a cluster."""

import signal
import sys

from pricefit import logs
from pricefit.errors import PricefitError
from pricefit.jobs.scheduler import Scheduler
from pricefit.jobs.worker.supervisor import Supervisor, count_gpus
from pricefit.settings import Settings
from pricefit.store.store import Store


def run_trainers(settings: Settings) -> None:
    scheduler = Scheduler.named_in(settings)
    if scheduler is None:
        raise PricefitError("Set PRICEFIT_SCHEDULER. On one machine, `pricefit serve` starts its own trainers.")
    logs.configure(settings.log_level)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    store = Store.of(settings)
    with store.opened(shared=True):
        if "trainers" not in settings.model_fields_set:
            settings = settings.model_copy(update={"trainers": count_gpus() or 1})
        print(f"pricefit is training for {scheduler.address}, from {store.root}", file=sys.stderr)
        with Supervisor(settings, scheduler, settings.memory_bytes / settings.trainers):
            signal.pause()
