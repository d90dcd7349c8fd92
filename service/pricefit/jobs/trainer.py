"""What a trainer process runs. Only trainers import this module, and with it TensorFlow."""

import logging
from contextlib import suppress
from functools import cache
from pathlib import Path

from pricefit.errors import PricefitError, explained
from pricefit.jobs.promotion import judge
from pricefit.jobs.reporter import Reporter
from pricefit.jobs.submit import table_of
from pricefit.logs import fields
from pricefit.model.saved import SavedVersion
from pricefit.settings import Settings
from pricefit.store.jobs import SupersededError
from pricefit.store.store import Store
from pricefit.training.runtime import is_out_of_memory
from pricefit.training.train import Assignment, train

log = logging.getLogger(__name__)


def run_job(root: Path, job: str, settings: Settings) -> None:
    store = _store(root)
    with store.joined(), suppress(SupersededError):
        attempt = store.jobs.claim(job)
        log.info("Job started", extra=fields(job=job, attempt=attempt.number, resumed=attempt.bookmark is not None))
        reporter = Reporter(store.jobs, attempt, settings.checkpoint_seconds)
        try:
            _train_and_publish(store, reporter)
        except SupersededError:
            raise
        except Exception as fault:
            _fail(reporter, fault)
        else:
            log.info("Job ended", extra=fields(job=job, status="succeeded"))


def _fail(reporter: Reporter, fault: Exception) -> None:
    error, job = explained(fault), reporter.attempt.job
    if error is None and is_out_of_memory(fault):
        remedy = "Exclude columns that have many levels, train on fewer rows, or use smaller hidden_layers."
        error = PricefitError(f"The trainer ran out of memory. {remedy}", "out_of_memory")
    if error is None:
        log.error("Training failed", exc_info=fault, extra=fields(job=job))
        error = PricefitError(f"Training failed with {type(fault).__name__}. The service's log has the details.")
    advice = {name: value for name, value in error.details.items() if name == "suggested_learning_rate"}
    reporter.flush(status="failed", error=str(error), code=error.code, **advice)
    log.info("Job ended", extra=fields(job=job, status="failed", code=error.code))


def _train_and_publish(store: Store, reporter: Reporter) -> None:
    options = reporter.attempt.options
    earlier = options.continue_from and store.models.version(options.model, options.continue_from)
    with store.scratch() as scratch:
        draft = SavedVersion(Path(scratch) / "version")
        draft.folder.mkdir()
        continued = SavedVersion(earlier.folder) if earlier else None
        findings = train(Assignment(table_of(store, options), options, draft, continued), reporter)
        reporter.flush()
        store.models.publish(reporter.attempt, draft.folder, findings, judge(store, options, findings, draft))


@cache
def _store(root: Path) -> Store:
    return Store(root)
