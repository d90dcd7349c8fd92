"""The catalogue's connection, whichever database holds it."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson
from sqlalchemy import URL, Connection, Engine, create_engine, insert, select

from pricefit.errors import ConflictError
from pricefit.store.schema import RECORDS, checkpoints

if TYPE_CHECKING:
    from alembic.config import Config


class Database(ABC):
    """Safe to share between threads."""

    engine: Engine

    @abstractmethod
    def reading(self) -> AbstractContextManager[Connection]:
        """One consistent view, which holds up no writer."""

    @abstractmethod
    def writing(self, *, slow: bool = False) -> AbstractContextManager[Connection]:
        """A transaction. Only one runs at a time across all processes, so what it reads stays true until it commits.

        Pass `slow` if it may pause for long between statements. PostgreSQL ends any other that does.
        """

    @abstractmethod
    def plain_errors(self) -> AbstractContextManager[None]:
        """Turns the database's failures into messages for whoever runs the service."""

    def close(self) -> None:
        self.engine.dispose()

    def migrate(self, root: Path) -> None:
        """Brings the catalogue to the newest format, in one transaction.

        The store's format is the number of its last migration. A migration may read the files under the store's `root`.
        """
        with self.plain_errors(), self.writing(slow=True) as connection:
            _upgrade(connection, root)


def engine_for(url: URL, **options: Any) -> Engine:
    return create_engine(
        url,
        json_serializer=lambda value: orjson.dumps(value).decode(),
        json_deserializer=orjson.loads,
        hide_parameters=True,
        **options,
    )


def copy_records(source: Connection, destination: Connection) -> None:
    """Copies every row into an empty catalogue. `position` is left for that database to number again."""
    for table in RECORDS:
        columns = [column for column in table.columns if column.name != "position"]
        query = select(*columns).order_by(*table.primary_key)
        query = query.execution_options(yield_per=1 if table is checkpoints else 2_000)
        for rows in source.execute(query).partitions():
            destination.execute(insert(table), [row._asdict() for row in rows])


def require_present_format(connection: Connection) -> None:
    found, known = _formats(connection)
    if found != known[0]:
        raise ConflictError(f"The catalogue has format {found}, not {known[0]}. Use the pricefit that serves it.")


def _upgrade(connection: Connection, root: Path) -> None:
    from alembic import command  # only the process that opens the store pays for this

    found, known = _formats(connection)
    if found and found not in known:
        raise ConflictError(
            f"The store has format {found}, from a newer pricefit; this one reads up to {known[0]}. "
            "Upgrade pricefit, or restore a backup from before the store was upgraded.",
            "newer_store",
        )
    command.upgrade(_migrations(connection, root=root), "head")


def _formats(connection: Connection) -> tuple[str | None, list[str]]:
    """The catalogue's format, and the formats that this release knows, newest first."""
    from alembic import migration, script

    known = script.ScriptDirectory.from_config(_migrations(connection)).walk_revisions()
    return migration.MigrationContext.configure(connection).get_current_revision(), [each.revision for each in known]


def _migrations(connection: Connection, **attributes: object) -> Config:
    from alembic.config import Config

    settings = Config(attributes={"connection": connection, **attributes})
    settings.set_main_option("script_location", "pricefit.store:migrations")
    return settings
