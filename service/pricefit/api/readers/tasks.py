"""What a reader process does. The file parsers are imported inside functions, so that only a reader loads them."""

import signal
from collections.abc import Callable, Sequence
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
from pricefit.store.folders import syncing_early
from pricefit.store.models import Stored
from pricefit.store.originals import keep_original
from pricefit.tables.parse.cells import name_key


def serve(parent: Connection) -> None:
    """Runs one task after another, and answers each with its result or its error."""
    die_with_parent()
    for stop in (signal.SIGINT, signal.SIGTERM):  # a signal to the process group must not cut a graceful stop short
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


def store_table(
    file: Path, folder: Path, options: ReadOptions, settings: Settings, inherited_types: Sequence[str] = ()
) -> Dataset:
    """Reads the file into a table in `folder`, and keeps the file there. The summary has no id or name yet."""
    from pricefit.tables.read import read_table

    with syncing_early(file, folder):
        table = read_table(file, folder, options, settings, inherited_types=inherited_types)
        keep_original(file, folder)
    types = {name_key(each.rpartition(":")[0]): each for each in (*inherited_types, *options.types)}
    used = [types[key] for column in table.columns if (key := name_key(column.name)) in types]
    return Dataset(
        id="",
        name="",
        created_at=datetime.now(UTC),
        rows=table.rows,
        columns=table.columns,
        notes=table.notes,
        options=options.model_copy(update={"types": used}),
    )


def price_file(
    stored: Stored, file: Path, out: Path, options: FileOptions, settings: Settings
) -> tuple[list[Note], Counts]:
    """Writes the priced rows to `out`. Returns the notes on how the file was read, and the counts for the metrics."""
    from pricefit.serving import files

    counters = Counters()
    pricer = Pricer(SavedVersion(stored.folder), partial(counters.priced, options.model), stored.accepted)
    notes = files.price_file(pricer, file, out, options, settings)
    return notes, counters.counts()
