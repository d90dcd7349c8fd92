"""One attempt at a job, from its claim to its version. Only trainers import this module, and with it TensorFlow."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from pricefit.errors import PricefitError, UnavailableError, explained
from pricefit.jobs.memory_estimate import out_of_memory, require_room
from pricefit.jobs.promotion import judge
from pricefit.jobs.submit import table_of
from pricefit.jobs.worker.reporter import Reporter
from pricefit.jobs.worker.sharing import OtherTrainers
from pricefit.logs import fields
from pricefit.model.saved import SavedVersion
from pricefit.schemas.common import Remedy
from pricefit.settings import Settings
from pricefit.store.jobs import Attempt, SupersededError
from pricefit.store.store import Store
from pricefit.tables.table import Table
from pricefit.training.runtime import is_out_of_memory
from pricefit.training.train import Assignment, train

log = logging.getLogger(__name__)

STUCK_SECONDS = 1


def run_job(job: str, submission: int, settings: Settings) -> bool:
    """Returns whether the store was within reach. If the job is left unfinished, a dispatcher submits it again."""
    store = _store(settings)
    try:
        store.require_reachable()
        with store.in_use(), _exiting_if_stuck(store, job), suppress(SupersededError):
            _attempt(store, store.jobs.claim(job, submission), settings)
    except UnavailableError:
        log.warning("Job put aside until the store is back", extra=fields(job=job))
        return False
    return True


def reaches_store(settings: Settings) -> bool:
    with suppress(UnavailableError):
        _store(settings).require_reachable()
        return True
    return False


@contextmanager
def _exiting_if_stuck(store: Store, job: str) -> Iterator[None]:
    """A job sees a cancel between its steps. If one step goes on too long after it, the whole trainer is replaced."""

    def watch() -> None:
        while not ended.wait(STUCK_SECONDS / 4):
            with suppress(UnavailableError):
                if store.jobs.is_cancelled(job) and not ended.wait(STUCK_SECONDS):
                    log.info("Replacing a trainer whose job was cancelled", extra=fields(job=job))
                    os._exit(0)

    ended = threading.Event()
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _attempt(store: Store, attempt: Attempt, settings: Settings) -> None:
    log.info(
        "Job started", extra=fields(job=attempt.job, attempt=attempt.number, resumed=attempt.checkpoint is not None)
    )
    reporter = Reporter(store.jobs, attempt, settings.checkpoint_seconds)
    try:
        _run(store, reporter, settings)
    except Exception as fault:
        if isinstance(explained(fault) or fault, SupersededError | UnavailableError):
            raise
        store.require_reachable()  # a machine that has lost its volume must not fail every job that it is given
        _fail(reporter, fault)
    else:
        log.info("Job ended", extra=fields(job=attempt.job, status="succeeded"))


def _fail(reporter: Reporter, fault: Exception) -> None:
    error, job = explained(fault), reporter.attempt.job
    if error is None:
        log.error("Training failed", exc_info=fault, extra=fields(job=job))
        error = PricefitError(f"Training failed with {type(fault).__name__}. The service's log has the details.")
    advice = {name: value for name, value in error.details.items() if name == "suggested_learning_rate"}
    if "remedy" in error.details:
        advice["remedy"] = Remedy.model_validate(error.details["remedy"])
    reporter.flush(status="failed", error=str(error), code=error.code, **advice)
    log.info("Job ended", extra=fields(job=job, status="failed", code=error.code))


def _run(store: Store, reporter: Reporter, settings: Settings) -> None:
    options, sent = reporter.attempt.options, store.jobs.get(reporter.attempt.job).request or {}
    table = table_of(store, options)
    table.verify()
    require_room(options, sent, table, settings)
    try:
        _train_and_publish(store, reporter, table)
    except Exception as fault:
        if not is_out_of_memory(fault):
            raise
        advice = "Exclude columns that have many levels, train on fewer rows, or use smaller hidden_layers."
        raise out_of_memory(f"The trainer ran out of memory. {advice}", options, sent, table) from fault


def _train_and_publish(store: Store, reporter: Reporter, table: Table) -> None:
    options = reporter.attempt.options
    earlier = options.continue_from and store.models.version(options.model, options.continue_from)
    with store.scratch() as scratch:
        draft = SavedVersion(Path(scratch) / "version")
        continued = SavedVersion(earlier.folder) if earlier else None
        findings = train(Assignment(table, options, draft, continued, OtherTrainers(reporter.attempt.job)), reporter)
        reporter.flush()
        columns, verdict = draft.metadata().fields.table_columns, judge(store, options, findings, draft, table)
        store.models.publish(reporter.attempt, draft.folder, findings, columns, verdict)


@cache
def _store(settings: Settings) -> Store:
    return Store.of(settings)
