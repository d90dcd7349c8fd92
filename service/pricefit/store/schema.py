"""The catalogue's SQL tables. A change here needs a migration in `migrations/versions`."""

from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Integer, LargeBinary, MetaData, String, Table

metadata = MetaData()

datasets = Table(
    "datasets",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("idempotency_key", String, unique=True),
    Column("request_digest", String),
    Column("document", JSON, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("idempotency_key", String, unique=True),
    Column("request_digest", String),
    Column("status", String, nullable=False, index=True),
    Column("attempt", Integer, nullable=False),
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
bookmarks = Table(
    "bookmarks",
    metadata,
    Column("job", ForeignKey("jobs.id"), primary_key=True),
    Column("saves", Integer, nullable=False),
    Column("last_point", Integer, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

# A deleted model keeps its row, so that its version numbers are never reused.
models = Table(
    "models",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("name", String, nullable=False, unique=True),
    Column("live", Integer),
    Column("last_version", Integer, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("deleted", Boolean, nullable=False),
)

versions = Table(
    "versions",
    metadata,
    Column("model", ForeignKey("models.name"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("folder", String, nullable=False, unique=True),
    Column("document", JSON, nullable=False),
)
