"""The catalogue's connection: SQLite in WAL mode, shared by every process of the service."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import orjson
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DatabaseError

from pricefit.errors import ConflictError, DamagedError, explained


class Database:
    """Safe to share between threads."""

    def __init__(self, file: Path) -> None:
        self.engine = create_engine(
            URL.create("sqlite", database=str(file)),
            connect_args={"timeout": 60, "isolation_level": None},
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", _configure)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view, which holds up no writer."""
        with self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction at a time across all processes, so what it reads stays true until it commits."""
        with self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def migrate(self) -> None:
        """The store's format is the number of its last migration. All that are due happen, or none."""
        from alembic import command, config, migration, script  # only the process that opens the store pays for this

        with self._plain_errors(), self.writing() as connection:
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", "pricefit.store:migrations")
            known = [each.revision for each in script.ScriptDirectory.from_config(settings).walk_revisions()]
            found = migration.MigrationContext.configure(connection).get_current_revision()
            if found and found not in known:
                raise ConflictError(
                    f"The store has format {found}, from a newer pricefit; this one reads up to {known[0]}. "
                    "Upgrade pricefit, or restore a backup from before the store was upgraded.",
                    "newer_store",
                )
            command.upgrade(settings, "head")

    def copy_to(self, file: Path) -> None:
        file.touch(mode=0o600)
        with self._plain_errors(), self.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(file),))

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except DatabaseError as fault:
            message = f"{self.engine.url.database} cannot be used: {fault.orig}. If it is damaged, restore a backup."
            raise explained(fault) or DamagedError(message, "damaged_catalogue") from fault


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "journal_size_limit = 67108864"):
        connection.execute(f"PRAGMA {pragma}")
