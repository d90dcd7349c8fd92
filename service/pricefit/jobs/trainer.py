"""What a trainer process runs. Only trainers import this module, and with it TensorFlow."""

import logging
from contextlib import suppress
from functools import cache
from pathlib import Path

from pricefit.errors import PricefitError
from pricefit.jobs.promotion import judge
from pricefit.jobs.reporter import Reporter
from pricefit.jobs.submit import table_of
from pricefit.model.saved import SavedVersion
from pricefit.store.jobs import SupersededError
from pricefit.store.store import Store
from pricefit.training.train import Assignment, train

log = logging.getLogger(__name__)


def run_job(root: Path, job: str) -> None:
    store = _store(root)
    with suppress(SupersededError):
        reporter = Reporter(store.jobs, store.jobs.claim(job))
        try:
            _train_and_publish(store, reporter)
        except SupersededError:
            raise
        except PricefitError as error:
            advice = {name: value for name, value in error.details.items() if name == "suggested_learning_rate"}
            reporter.flush(status="failed", error=str(error), code=error.code, **advice)
        except Exception as error:
            log.exception("Job %s failed", job)
            message = f"Training failed with {type(error).__name__}. The service's log has the details."
            reporter.flush(status="failed", error=message, code="internal_error")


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
