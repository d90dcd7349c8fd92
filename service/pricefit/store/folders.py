"""The store's files. Every name in a path is one that the service made up."""

import os
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pricefit.errors import UnavailableError


def new_id() -> str:
    return secrets.token_hex(8)


class Shelf:
    """A folder of folders, each of which appears whole or not at all, and never changes."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def __getitem__(self, name: str) -> Path:
        return self.root / name

    @contextmanager
    def adding(self, draft: Path) -> Iterator[str]:
        """Moves `draft` here durably and yields its name to record. If that fails, the folder goes again."""
        name = new_id()
        sync_tree(draft)
        draft.rename(self[name])
        try:
            sync(self.root)
            yield name
        except UnavailableError:  # the commit may have arrived, and only its reply been lost
            raise
        except BaseException:
            self.remove(name)
            raise

    def remove(self, name: str) -> None:
        shutil.rmtree(self[name], ignore_errors=True)

    def sweep(self, recorded: Collection[Path], before: float) -> None:
        """Removes the unrecorded folders that were put here before that time."""
        for folder in set(self.root.iterdir()).difference(recorded):
            with suppress(FileNotFoundError):
                if folder.stat().st_ctime < before:
                    self.remove(folder.name)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_tree(folder: Path) -> None:
    for path in (*folder.rglob("*"), folder):
        sync(path)
