"""Ties a PostgreSQL catalogue to its folder, by an id that both hold.

With the wrong catalogue, a folder's files would all be set aside as unrecorded. With the wrong folder, such as
a volume that is not mounted, uploads would go where no other machine can read them.
"""

from pathlib import Path

from sqlalchemy import Connection, insert, select

from pricefit.errors import ConflictError
from pricefit.store.folders import new_id, sync
from pricefit.store.schema import store_id


def has_store_id(connection: Connection) -> bool:
    return connection.scalar(select(store_id.c.id)) is not None


def create_store_id(connection: Connection, file: Path) -> None:
    """The file comes first. If the transaction then fails, the next try replaces it."""
    file.write_text(id := new_id())
    for path in (file, file.parent):
        sync(path)
    connection.execute(insert(store_id).values(id=id))


def require_same_store_id(connection: Connection, file: Path) -> None:
    if not file.exists() or file.read_text() != connection.scalar(select(store_id.c.id)):
        raise ConflictError(
            f"The database belongs with another folder than {file.parent}. "
            "Check that the shared volume is mounted there, and that PRICEFIT_DATABASE_URL names its database."
        )
