"""The store's files. Every name in a path is one that the service made up."""

import os
import secrets
import shutil
import threading
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from pricefit.errors import UnavailableError


def new_id() -> str:
    return secrets.token_hex(8)


class FolderStore:
    """A folder of folders, each of which appears whole or not at all, and never changes."""

    def __init__(self, root: Path, scratch: Path) -> None:
        self.root, self._scratch = root, scratch
        self.unrecorded = root.parent / "unrecorded" / root.name

    def __getitem__(self, name: str) -> Path:
        return self.root / name

    @contextmanager
    def adding(self, draft: Path) -> Iterator[str]:
        """Moves `draft` here, syncs it, and yields its new name. If the caller fails to record that, it is removed."""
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
        """Deletes a folder. It is first moved to the scratch folder, so that a crash cannot leave half of it here."""
        folder = self[name]
        with suppress(OSError):
            folder = folder.rename(self._scratch / name)
        shutil.rmtree(folder, ignore_errors=True)

    def reconcile(self, recorded: Collection[Path], before: float) -> None:
        """Moves folders older than `before` that are not `recorded` to `unrecorded/`, and brings back those that are.

        They are not deleted. One may be left by a crash, but it may also be newer than a catalogue that was restored
        from a backup.
        """
        self.root.mkdir(mode=0o700, exist_ok=True)
        for folder in older_than(before, set(self.root.iterdir()).difference(recorded)):
            self.unrecorded.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(OSError):  # another replica was first, or a copy is already there
                folder.rename(self.unrecorded / folder.name)
        for folder in self.unrecorded.glob("*"):
            if self[folder.name] in recorded:
                with suppress(OSError):
                    folder.rename(self[folder.name])


def older_than(time: float, paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        with suppress(FileNotFoundError):
            if path.stat().st_ctime < time:
                yield path


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def syncing_early(file: Path, folder: Path) -> Iterator[None]:
    """Writes these to disk while they are still being made, so that the final sync has little left to wait for."""
    done = threading.Event()

    def keep_syncing() -> None:
        while not done.wait(0.1):
            sync(file)
            sync_tree(folder)

    with ThreadPoolExecutor(1) as thread:
        syncing = thread.submit(keep_syncing)
        try:
            yield
        finally:
            done.set()
        syncing.result()  # the system reports a failed write only once


def sync_tree(folder: Path) -> None:
    for path in (*folder.rglob("*"), folder):
        sync(path)
