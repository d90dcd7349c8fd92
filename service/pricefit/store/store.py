"""One folder that holds everything: the catalogue, the tables and the versions."""

import fcntl
import secrets
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pricefit.errors import ConflictError
from pricefit.store.database import Database
from pricefit.store.datasets import DatasetStore
from pricefit.store.folders import Shelf, sync
from pricefit.store.jobs import JobStore
from pricefit.store.models import ModelStore


class Store:
    """Any process may use one, while the service's first process holds it `opened`."""

    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self.key_file = self.root / "api_key"
        self._scratch = self.root / "scratch"
        self.catalogue = self.root / "catalogue.db"
        self.database = Database(self.catalogue)
        self.datasets = DatasetStore(self.database, Shelf(self.root / "datasets"))
        self.jobs = JobStore(self.database)
        self.models = ModelStore(self.database, Shelf(self.root / "versions"), self.jobs)

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Creates or migrates the store, clears what a crash left, and keeps other services out."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.root / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ConflictError(f"Another pricefit is using {self.root}. Stop it, or pass --store.") from None
            with self._membership(fcntl.LOCK_EX):
                self._prepare()
            yield

    def joined(self) -> AbstractContextManager[None]:
        """Holds off the next start's sweep, which would take this process's work in progress for a crash's."""
        return self._membership(fcntl.LOCK_SH)

    @contextmanager
    def _membership(self, mode: int) -> Iterator[None]:
        with (self.root / "members").open("w") as lock:
            fcntl.flock(lock, mode)
            yield

    def _prepare(self) -> None:
        folders = (self.datasets.shelf.root, self.models.shelf.root, self._scratch)
        is_new = not self.catalogue.exists() or not self.catalogue.stat().st_size
        if is_new and any(any(folder.glob("*")) for folder in folders):
            # Sweeping would take all of it for the leavings of a crash.
            raise ConflictError(
                f"{self.root} holds files but no {self.catalogue.name}. Restore it, or pass another --store."
            )
        self.catalogue.touch(mode=0o600)
        self.database.migrate()
        shutil.rmtree(self._scratch, ignore_errors=True)
        for folder in folders:
            folder.mkdir(mode=0o700, exist_ok=True)
        for each in (self.datasets, self.models):
            each.shelf.keep_only(each.folders())

    def scratch(self) -> TemporaryDirectory[str]:
        """A folder for work in progress, on the same disk as its destination."""
        self._scratch.mkdir(mode=0o700, exist_ok=True)  # a backup that has never been served has none
        return TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True)

    def shared_folder(self, name: str) -> Path:
        """For the service's processes to pass files through. It lasts until the next start."""
        (folder := self._scratch / name).mkdir(exist_ok=True)
        return folder

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.root).free

    def own_key(self) -> str:
        """The API key that the service made for itself: made once, readable by its owner alone."""
        if not self.key_file.exists():
            draft = self._scratch / self.key_file.name
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_urlsafe(32) + "\n")
            sync(draft)
            draft.rename(self.key_file)
            sync(self.root)
        return self.key_file.read_text().strip()
