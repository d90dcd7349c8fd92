"""What a reader process does. The file parsers are imported inside functions, so that only a reader loads them."""

import signal
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path

from pricefit import logs
from pricefit.api.errors import translated
from pricefit.api.metrics import Counters, Counts
from pricefit.model.saved import SavedVersion
from pricefit.processes import die_with_parent
from pricefit.schemas.common import Note
from pricefit.schemas.datasets import Dataset, ReadOptions
from pricefit.schemas.predictions import FileOptions
from pricefit.serving.pricer import Pricer
from pricefit.settings import Settings
from pricefit.store.models import Stored


def serve(parent: Connection) -> None:
    """Runs one task after another, and answers each with its result or its error."""
    die_with_parent()
    for stop in (signal.SIGINT, signal.SIGTERM):  # a signal to the whole group must not cut a drain short
        signal.signal(stop, signal.SIG_IGN)
    logs.configure("error")
    import_module("pricefit.serving.files")
    with suppress(EOFError, ConnectionError, MemoryError):
        while True:
            parent.send(_outcome(*parent.recv()))


def _outcome(task: Callable[[], object], request_id: str | None) -> object:
    logs.request_id.set(request_id)
    try:
        return task()
    except MemoryError:
        raise
    except FileNotFoundError as fault:  # the caller can tell whether a version was deleted meanwhile
        return fault
    except Exception as fault:
        return translated(fault)


def is_delimited(file: Path) -> bool:
    from pricefit.tables.formats import detect

    return detect.is_delimited(file)


def store_table(file: Path, name: str, folder: Path, options: ReadOptions, settings: Settings) -> Dataset:
    """The summary has no id yet."""
    from pricefit.tables.read import read_table

    table, now = read_table(file, folder, options, settings), datetime.now(UTC)
    return Dataset(id="", name=name, created_at=now, rows=table.rows, columns=table.columns, notes=table.notes)


def price_file(
    stored: Stored, file: Path, out: Path, options: FileOptions, settings: Settings
) -> tuple[list[Note], Counts]:
    """The notes on how the file was read, and what it adds to the metrics."""
    from pricefit.serving import files

    counters = Counters()
    pricer = Pricer(SavedVersion(stored.folder), partial(counters.priced, options.model), stored.accepted)
    notes = files.price_file(pricer, file, out, options, settings)
    return notes, counters.counts()
