"""One folder that holds the tables and the versions, and the catalogue too unless PostgreSQL does."""

import fcntl
import logging
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from pricefit.errors import ConflictError, UnavailableError
from pricefit.logs import fields
from pricefit.settings import Settings
from pricefit.store.datasets import DatasetStore
from pricefit.store.engines.postgresql import PostgreSQL
from pricefit.store.engines.sqlite import SQLite
from pricefit.store.folders import FolderStore, older_than, sync
from pricefit.store.jobs import JobStore
from pricefit.store.models import ModelStore
from pricefit.store.store_id import create_store_id, has_store_id, require_same_store_id

log = logging.getLogger(__name__)

ABANDONED_SECONDS = 86_400
"""In a cluster, another machine may be using a newer folder, so start-up clears only those older than this."""


class Store:
    """The catalogue and the folders. The service's first process holds it `opened`, and any other may then use it."""

    def __init__(self, root: Path, database_url: str | None = None) -> None:
        self.root = root.absolute()
        self.key_file = self.root / "api_key"
        self.catalogue = self.root / "catalogue.db"
        self.id_file = self.root / "catalogue.id"
        self.database = PostgreSQL(database_url) if database_url else SQLite(self.catalogue)
        self._scratch = self.root / "scratch"
        self.datasets = DatasetStore(self.database, FolderStore(self.root / "datasets", self._scratch))
        self.jobs = JobStore(self.database)
        self.models = ModelStore(self.database, FolderStore(self.root / "versions", self._scratch), self.jobs)
        self._folder_stores = (self.datasets.files, self.models.files)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.store, settings.database_url.get_secret_value() if settings.database_url else None)

    @contextmanager
    def opened(self, *, shared: bool = False) -> Iterator[None]:
        """Creates or migrates the store, and clears what a crash left. Only `shared` services can open it together."""
        with self.locked(shared=shared):
            if isinstance(self.database, SQLite):
                with self._usage_lock(fcntl.LOCK_EX):
                    self._prepare_sqlite()
                    self._clean_up(before=float("inf"))
            else:
                self._prepare_postgresql()
                self._clean_up(before=time.time() - ABANDONED_SECONDS)
            try:
                yield
            finally:
                self.database.close()

    @contextmanager
    def locked(self, *, shared: bool = False) -> Iterator[None]:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.root / "lock").open("a+") as lock:  # NFS wants it readable to share, and writable to exclude
            try:
                fcntl.flock(lock, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ConflictError(f"Another pricefit is using {self.root}. Stop it, or pass --store.") from None
            yield

    def in_use(self) -> AbstractContextManager[None]:
        """A lock that makes a starting service wait, or its clean-up would delete this process's scratch folders."""
        return self._usage_lock(fcntl.LOCK_SH)

    def require_reachable(self) -> None:
        """In a cluster, raises UnavailableError unless the database answers and the store's volume is mounted."""
        if isinstance(self.database, PostgreSQL):
            try:
                with self.database.reading() as connection:
                    require_same_store_id(connection, self.id_file)
            except (ConflictError, OSError) as fault:
                raise UnavailableError("The store's volume is not there.") from fault

    def scratch(self) -> TemporaryDirectory[str]:
        """A folder for work in progress, on the same disk as its destination."""
        self._scratch.mkdir(mode=0o700, exist_ok=True)  # a backup that has never been served has none
        return TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.root).free

    def own_key(self) -> str:
        """The API key that the service made for itself: made once, readable by its owner alone."""
        if not self.key_file.exists():
            with self.scratch() as scratch, suppress(FileExistsError):  # another replica was first
                (draft := Path(scratch) / "key").touch(mode=0o600)
                draft.write_text(secrets.token_urlsafe(32) + "\n")
                sync(draft)
                self.key_file.hardlink_to(draft)
            sync(self.root)
        return self.key_file.read_text().strip()

    @contextmanager
    def _usage_lock(self, mode: int) -> Iterator[None]:
        with (self.root / "members").open("a+") as lock:
            fcntl.flock(lock, mode)
            yield

    def _prepare_sqlite(self) -> None:
        if self.id_file.exists():
            raise ConflictError(f"The catalogue of {self.root} is in PostgreSQL. Set PRICEFIT_DATABASE_URL.")
        if not self.catalogue.exists() or not self.catalogue.stat().st_size:
            self._require_no_files(f"no {self.catalogue.name}. Restore it, or pass another --store.")
        self.catalogue.touch(mode=0o600)
        self.database.migrate(self.root)

    def _prepare_postgresql(self) -> None:
        self.database.migrate(self.root)
        with self.database.writing() as connection:
            if not has_store_id(connection):
                if self.catalogue.exists():
                    raise ConflictError(f"{self.root} has a catalogue of its own. Run `pricefit move` first.")
                self._require_no_files("the database is empty. Name their database, or pass another --store.")
                create_store_id(connection, self.id_file)
            require_same_store_id(connection, self.id_file)

    def _require_no_files(self, fault: str) -> None:
        if any(any(folder.glob("*")) for folder in (self._scratch, *(files.root for files in self._folder_stores))):
            raise ConflictError(f"{self.root} holds files but {fault}")

    def _clean_up(self, before: float) -> None:
        self._scratch.mkdir(mode=0o700, exist_ok=True)
        for folder in older_than(before, self._scratch.iterdir()):
            shutil.rmtree(folder, ignore_errors=True)
        recorded = self.datasets.folders() | self.models.folders()
        for files in self._folder_stores:
            files.reconcile(recorded, before)
        counts = {files.root.name: len([*files.unrecorded.glob("*")]) for files in self._folder_stores}
        if any(counts.values()):
            log.warning(
                "The store's folder `unrecorded` holds tables or versions that the catalogue does not list. "
                "They come back if you restore a catalogue that does. Delete that folder if you do not need them.",
                extra=fields(**counts),
            )
