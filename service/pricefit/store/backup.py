"""A consistent copy of a store, made while the service goes on."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from pricefit.errors import ConflictError, NotFoundError
from pricefit.store.folders import sync, sync_tree
from pricefit.store.store import Store


def back_up(store: Store, destination: Path) -> None:
    """`destination` becomes a store of its own. It appears whole or not at all."""
    if not store.catalogue.exists():
        raise NotFoundError(f"There is no store at {store.root}. Pass --store.")
    if destination.exists():
        raise ConflictError(f"{destination} already exists. Name a new folder.")
    destination.parent.mkdir(parents=True, exist_ok=True)
    with (
        store.joined(),
        store.scratch() as frozen,
        TemporaryDirectory(prefix=".unfinished-", dir=destination.parent) as scratch,
    ):
        _freeze(store, Path(frozen))
        draft = Path(shutil.copytree(frozen, Path(scratch) / "store"))
        sync_tree(draft)
        draft.rename(destination)
    sync(destination.parent)


def _freeze(store: Store, frozen: Path) -> None:
    """Hard links take no time to make, and keep the files of whatever is deleted while they are being copied."""
    with store.database.writing():
        store.database.copy_to(frozen / store.catalogue.name)
        for folder in (*store.datasets.folders(), *store.models.folders()):
            if folder.exists():  # a version that has lost its files must not stop the backup of all the rest
                shutil.copytree(folder, frozen / folder.relative_to(store.root), copy_function=os.link)
    if store.key_file.exists():
        shutil.copy2(store.key_file, frozen)
