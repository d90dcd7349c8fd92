"""What several machines need in order to share a store."""

from alembic import op
from sqlalchemy import Column, Integer, String

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("jobs", Column("submission", Integer, nullable=False, server_default="0"))
    op.add_column("jobs", Column("tries", Integer, nullable=False, server_default="0"))
    op.drop_column("bookmarks", "saves")
    op.create_table("pairing", Column("id", String, primary_key=True))
