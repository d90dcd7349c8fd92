"""Idempotency keys: a request that is sent again gets what it made the first time."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Table, select

from pricefit.errors import ConflictError, quoted


@dataclass(frozen=True)
class Receipt:
    """A request's idempotency key and a hash of its content. It is stored in the row of the dataset or job it made."""

    idempotency_key: str | None = None
    request_digest: str | None = None

    def find(self, connection: Connection, table: Table) -> Any:
        """The document that this key has already made, if any."""
        if self.idempotency_key is None:
            return None
        row = connection.execute(select(table).where(table.c.idempotency_key == self.idempotency_key)).first()
        if row and row.request_digest != self.request_digest:
            raise ConflictError(
                f"The Idempotency-Key {quoted(self.idempotency_key)} was first sent with a different request. "
                "Use a new key for each new request.",
                "key_reused",
                id=row.id,
            )
        return row and row.document


NO_RECEIPT = Receipt()
