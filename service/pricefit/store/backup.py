"""A consistent copy of a store, made while the service goes on."""

import os
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sqlalchemy import Connection

from pricefit.errors import ConflictError, NotFoundError
from pricefit.store.database import copy_records, require_present_format
from pricefit.store.engines.sqlite import SQLite
from pricefit.store.folders import sync, sync_tree
from pricefit.store.store import Store
from pricefit.store.store_id import require_same_store_id


class Contents(NamedTuple):
    """The folders that the catalogue listed, each with what a message calls it."""

    datasets: dict[Path, str]
    versions: dict[Path, str]


def back_up(store: Store, destination: Path) -> Contents:
    """`destination` becomes a store of its own, with its catalogue in a file. It appears whole or not at all."""
    if not (store.catalogue if isinstance(store.database, SQLite) else store.id_file).exists():
        raise NotFoundError(
            f"There is no store at {store.root}. Pass --store, and set PRICEFIT_DATABASE_URL if it uses one."
        )
    if destination.exists():
        raise ConflictError(f"{destination} already exists. Name a new folder.")
    destination.parent.mkdir(parents=True, exist_ok=True)
    with (
        store.in_use(),
        store.scratch() as snapshot,
        TemporaryDirectory(prefix=".unfinished-", dir=destination.parent) as scratch,
    ):
        contents = _snapshot(store, Path(snapshot))
        draft = Path(shutil.copytree(snapshot, Path(scratch) / "store", copy_function=partial(_copy_once, {})))
        sync_tree(draft)
        draft.rename(destination)
    sync(destination.parent)
    return contents


def _copy_once(copies: dict[int, str], source: str, target: str) -> None:
    """Files that are hard links of one another stay so in the copy. `copies` holds the copy of each inode so far."""
    first = copies.setdefault(Path(source).stat().st_ino, target)
    if first != target:
        with suppress(OSError):  # some disks have no hard links
            os.link(first, target)
            return
    shutil.copy2(source, target)


def _snapshot(store: Store, snapshot: Path) -> Contents:
    """Copies the catalogue into `snapshot`, and hard-links every table and version there.

    Writers wait meanwhile, but links are quick. They also keep any file that is deleted during the slow copy that
    follows.
    """
    with store.database.plain_errors(), store.database.writing(slow=True) as connection:
        _copy_catalogue(store, connection, snapshot / store.catalogue.name)
        contents = Contents(store.datasets.folders(), store.models.folders())
        for folder in (*contents.datasets, *contents.versions):
            if folder.exists():  # a version that has lost its files must not stop the backup of all the rest
                shutil.copytree(folder, snapshot / folder.relative_to(store.root), copy_function=os.link)
    if store.key_file.exists():
        shutil.copy2(store.key_file, snapshot)
    return contents


def _copy_catalogue(store: Store, source: Connection, file: Path) -> None:
    file.touch(mode=0o600)
    if isinstance(store.database, SQLite):
        store.database.copy_to(file)
        return
    require_present_format(source)
    require_same_store_id(source, store.id_file)
    (copy := SQLite(file)).migrate(store.root)
    with copy.writing() as destination:
        copy_records(source, destination)
    copy.close()
