"""Moves a store's catalogue from its file into PostgreSQL. The tables and versions stay where they are."""

from sqlalchemy import Connection, func, select

from pricefit.errors import NotFoundError, PricefitError
from pricefit.store.database import copy_records
from pricefit.store.engines.sqlite import SQLite
from pricefit.store.folders import sync
from pricefit.store.schema import RECORDS
from pricefit.store.store import Store
from pricefit.store.store_id import create_store_id, has_store_id, require_same_store_id


def move(store: Store) -> dict[str, int]:
    """All the records arrive or none, and the file is kept under another name. Returns each table's count."""
    if isinstance(store.database, SQLite):
        raise PricefitError("Set PRICEFIT_DATABASE_URL to the empty PostgreSQL database to move to.")
    if not store.catalogue.exists():
        raise NotFoundError(f"{store.root} has no {store.catalogue.name} to move. Pass --store.")
    file = SQLite(store.catalogue)
    with store.locked():
        for database in (store.database, file):
            database.migrate(store.root)
        with store.database.plain_errors(), store.database.writing(slow=True) as destination, file.writing() as source:
            if has_store_id(destination):  # by a move that was cut short at its last step, or else to another store
                require_same_store_id(destination, store.id_file)
            else:
                copy_records(source, destination)
                create_store_id(destination, store.id_file)
            counts = _counts(destination)
        file.close()
        store.catalogue.rename(store.catalogue.with_suffix(".db.before-move"))
        sync(store.root)
    return counts


def _counts(connection: Connection) -> dict[str, int]:
    return {table.name: connection.execute(select(func.count()).select_from(table)).scalar_one() for table in RECORDS}
