"""The catalogue's SQL tables. A change here needs a migration in `migrations/versions`."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    TypeDecorator,
)


class Key(TypeDecorator[str]):
    """Text that is looked up by what a user sent. PostgreSQL refuses a NUL, which no stored key has."""

    impl, cache_ok = String, True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\N{REPLACEMENT CHARACTER}")


metadata = MetaData()

datasets = Table(
    "datasets",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", Key, nullable=False, unique=True),
    Column("idempotency_key", String, unique=True),
    Column("request_digest", String),
    Column("document", JSON, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", Key, nullable=False, unique=True),
    Column("idempotency_key", String, unique=True),
    Column("request_digest", String),
    Column("status", String, nullable=False, index=True),
    Column("attempt", Integer, nullable=False),
    Column("submission", Integer, nullable=False, server_default="0"),
    Column("tries", Integer, nullable=False, server_default="0"),
    Column("request", JSON, nullable=False),
    Column("document", JSON, nullable=False),
)

job_datasets = Table(
    "job_datasets",
    metadata,
    Column("job", ForeignKey("jobs.id"), primary_key=True),
    Column("dataset", ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True, index=True),
)

history = Table(
    "history",
    metadata,
    Column("job", ForeignKey("jobs.id"), primary_key=True),
    Column("epoch", Integer, primary_key=True),
    Column("loss", Double),
    Column("validation_loss", Double),
    Column("weights", JSON),
)

# A running job's latest checkpoint. Here, and not in a file, it changes in one transaction with the history.
checkpoints = Table(
    "bookmarks",
    metadata,
    Column("job", ForeignKey("jobs.id"), primary_key=True),
    Column("last_point", Integer, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

# A deleted model keeps its row, so that its version numbers are never reused.
models = Table(
    "models",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("name", Key, nullable=False, unique=True),
    Column("live", Integer),
    Column("last_version", Integer, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("deleted", Boolean, nullable=False),
    Column("table_columns", JSON),  # those of every version that has been live
)

versions = Table(
    "versions",
    metadata,
    Column("model", ForeignKey("models.name"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("folder", String, nullable=False, unique=True),
    Column("document", JSON, nullable=False),
    Column("request", JSON),  # its job's options, copied here since the job may be deleted
    Column("table_columns", JSON),
)

# The id that ties a PostgreSQL catalogue to its folder.
store_id = Table("pairing", metadata, Column("id", String, primary_key=True))

RECORDS = [table for table in metadata.sorted_tables if table is not store_id]
"""The tables that a backup or a move copies. Each comes after those that it refers to."""
