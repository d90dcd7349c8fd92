"""A request becomes a row in the queue."""

import json
from hashlib import sha256

from pricefit.errors import InvalidError
from pricefit.jobs.memory_estimate import require_room
from pricefit.jobs.plan import plan
from pricefit.model.data.sales import digest_of
from pricefit.model.data.where import FilteredTable
from pricefit.schemas.jobs import Job, JobOptions
from pricefit.settings import Settings
from pricefit.store.retries import Receipt
from pricefit.store.store import Store
from pricefit.tables.table import Table

MAY_CHANGE = {
    "dataset",
    "model",
    "continue_from",
    "epochs",
    "report_every",
    "patience",
    "device",
    "replicas",
    "promote",
}
"""The options in which a continued run may differ from the one that it continues."""


def submit(store: Store, asked: JobOptions, settings: Settings, key: str | None = None) -> Job:
    """A request that comes again under its idempotency `key` gets the job that it made before."""
    receipt = Receipt(key, sha256(json.dumps(asked.model_dump(), sort_keys=True).encode()).hexdigest())
    if key and (earlier := store.jobs.made_for(receipt)):
        return earlier
    if len(set(asked.datasets)) < len(asked.datasets):
        raise InvalidError("dataset lists a table twice, which would count its rows twice.", field="dataset")
    table = table_of(store, asked)
    options = _continuing(store, asked, table, settings) if asked.continue_from else plan(asked, table, settings)
    if not settings.scheduler:  # else only the trainer knows its memory
        require_room(options, asked.model_fields_set, table, settings)
    return store.jobs.add(options, settings.max_queued_jobs, receipt, asked)


def table_of(store: Store, options: JobOptions) -> Table:
    table = Table(*map(store.datasets.folder, options.datasets))
    if not options.traits.always_classifies:
        table.read_as_amounts(options.target)
    return FilteredTable(table, options.target, options.where) if options.where else table


def _continuing(store: Store, asked: JobOptions, table: Table, settings: Settings) -> JobOptions:
    """The options of a job that continues a version. Those left out are inherited, and those given must match."""
    stored = store.models.version(asked.model, asked.continue_from)
    version, earlier, shown = stored.version, stored.request, stored.version.options
    if earlier.optimizer == "direct":
        raise _cannot_continue("that version was solved directly, so it is already at the optimum")
    if version.table_digest != digest_of(table):
        raise _cannot_continue("that version was trained on another table. Train afresh")
    given = {name: getattr(asked, name) for name in asked.model_fields_set}
    inherited = {name: value for name, value in earlier if name not in MAY_CHANGE}
    options = plan(asked.model_copy(update=inherited | given), table, settings)
    for name in sorted(given.keys() - MAY_CHANGE):
        if getattr(options, name) not in (getattr(earlier, name), getattr(shown, name)):
            raise _cannot_continue(f"{name} must be the same as in that version's job: {getattr(shown, name)}")
    return options.model_copy(update=inherited | {"restarts": 1})


def _cannot_continue(reason: str) -> InvalidError:
    return InvalidError(f"continue_from: {reason}.", "cannot_continue", field="continue_from")
