"""A version keeps its job's options and its table's columns, and a model the columns of all its live versions."""

import json
from pathlib import Path

from alembic import context, op
from sqlalchemy import JSON, Column, column, select, table, update

revision = "0003"
down_revision = "0002"

_JSON_COLUMNS = ("document", "request", "table_columns")
jobs, models, versions = (
    table(name, column(key), *(column(each, JSON) for each in _JSON_COLUMNS))
    for name, key in (("jobs", "id"), ("models", "name"), ("versions", "folder"))
)


def upgrade() -> None:
    op.add_column("models", Column("table_columns", JSON))
    op.add_column("versions", Column("request", JSON))
    op.add_column("versions", Column("table_columns", JSON))
    run, accepted = op.get_bind().execute, dict[str, list[object]]()
    for folder, version in run(select(versions.c.folder, versions.c.document)).all():
        request, job = run(select(jobs.c.request, jobs.c.document).where(jobs.c.id == version["job"])).one()
        columns = _columns(context.config.attributes["root"] / "versions" / folder)
        changes = {"request": request, "table_columns": columns, "document": version | {"options": job["options"]}}
        run(update(versions).where(versions.c.folder == folder).values(changes))
        # The catalogue does not say which versions have been live, so all count.
        known = accepted.setdefault(version["model"], [])
        known += [each for each in columns if each not in known]
    for name, columns in accepted.items():
        run(update(models).where(models.c.name == name).values(table_columns=columns))


def _columns(folder: Path) -> list[object]:
    try:
        fields = json.loads((folder / "model.json").read_bytes())["fields"]
        features = [{"name": each["name"], "reading": each["reading"]} for each in fields["features"]]
        return [*features, *({"name": name, "reading": None} for name in fields["unused"])]
    except OSError, ValueError, KeyError:  # a damaged version must not keep the store from opening
        return []
