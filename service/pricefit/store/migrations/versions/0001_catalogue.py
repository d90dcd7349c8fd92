"""Datasets, jobs and their history, models and their versions."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Integer, LargeBinary, String

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "datasets",
        Column("position", Integer, primary_key=True),
        Column("id", String, nullable=False, unique=True),
        Column("idempotency_key", String, unique=True),
        Column("request_digest", String),
        Column("document", JSON, nullable=False),
    )
    op.create_table(
        "jobs",
        Column("position", Integer, primary_key=True),
        Column("id", String, nullable=False, unique=True),
        Column("idempotency_key", String, unique=True),
        Column("request_digest", String),
        Column("status", String, nullable=False, index=True),
        Column("attempt", Integer, nullable=False),
        Column("request", JSON, nullable=False),
        Column("document", JSON, nullable=False),
    )
    op.create_table(
        "job_datasets",
        Column("job", String, ForeignKey("jobs.id"), primary_key=True),
        Column("dataset", String, ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True, index=True),
    )
    op.create_table(
        "history",
        Column("job", String, ForeignKey("jobs.id"), primary_key=True),
        Column("epoch", Integer, primary_key=True),
        Column("loss", Double),
        Column("validation_loss", Double),
        Column("weights", JSON),
    )
    op.create_table(
        "bookmarks",
        Column("job", String, ForeignKey("jobs.id"), primary_key=True),
        Column("saves", Integer, nullable=False),
        Column("last_point", Integer, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )
    op.create_table(
        "models",
        Column("position", Integer, primary_key=True),
        Column("name", String, nullable=False, unique=True),
        Column("live", Integer),
        Column("last_version", Integer, nullable=False),
        Column("revision", Integer, nullable=False),
        Column("deleted", Boolean, nullable=False),
    )
    op.create_table(
        "versions",
        Column("model", String, ForeignKey("models.name"), primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("folder", String, nullable=False, unique=True),
        Column("document", JSON, nullable=False),
    )
