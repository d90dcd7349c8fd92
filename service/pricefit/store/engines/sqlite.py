"""The catalogue as a file in the store: SQLite in WAL mode, shared by the processes of one machine."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import URL, Connection, event
from sqlalchemy.exc import DatabaseError

from pricefit.errors import DamagedError, explained
from pricefit.store.database import Database, engine_for


class SQLite(Database):
    def __init__(self, file: Path) -> None:
        self._folder = file.parent
        url = URL.create("sqlite", database=str(file))
        self.engine = engine_for(url, connect_args={"timeout": 60, "isolation_level": None}, max_overflow=-1)
        event.listen(self.engine, "connect", _configure)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self, *, slow: bool = False) -> Iterator[Connection]:
        with self._writers_lock(), self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        """Merges the write-ahead log into the file, so that a stopped store's catalogue is that file alone."""
        # On a full disk this fails, and the log stays for the next start.
        with suppress(DatabaseError), self._writers_lock(), self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        super().close()

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        try:
            yield
        except DatabaseError as fault:
            message = f"{self.engine.url.database} cannot be used: {fault.orig}. If it is damaged, restore a backup."
            raise explained(fault) or DamagedError(message, "damaged_catalogue") from fault

    def copy_to(self, file: Path) -> None:
        """Copies the catalogue without migrating it, so that a store can be backed up before it is upgraded."""
        with self.plain_errors(), self.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(file),))

    @contextmanager
    def _writers_lock(self) -> Iterator[None]:
        """Before 3.51.3, SQLite can lose a commit that overlaps another connection's checkpoint (the WAL-reset bug).

        A commit runs its automatic checkpoint after it has released SQLite's own write lock, so this one covers both.
        """
        descriptor = os.open(self._folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "journal_size_limit = 67108864"):
        connection.execute(f"PRAGMA {pragma}")
