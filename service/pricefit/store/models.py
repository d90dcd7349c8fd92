"""Models, their immutable versions, and which one is live."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from pricefit.errors import ConflictError, DamagedError, quoted
from pricefit.schemas import remedies
from pricefit.schemas.common import Note, Page
from pricefit.schemas.datasets import TableColumns
from pricefit.schemas.jobs import JobOptions
from pricefit.schemas.models import AddedVersion, Findings, Model, ModelSummary, Version, VersionSummary
from pricefit.store.database import Database
from pricefit.store.folders import FolderStore
from pricefit.store.jobs import Attempt, JobStore, change_job, find_job
from pricefit.store.schema import models, versions


@dataclass(frozen=True)
class Stored:
    """A version as the catalogue had it at one moment. `revision` counts the changes to its model."""

    version: Version
    folder: Path
    is_live: bool
    revision: int
    request: JobOptions
    """Its job's options as they were queued."""
    accepted: TableColumns
    """The columns of all the model's versions that have been live. Requests may still carry them."""


@dataclass(frozen=True)
class Verdict:
    """Whether a new version goes live in place of version `against`, and if not, why."""

    promote: bool
    against: int | None = None
    reason: str | None = None


class ModelStore:
    def __init__(self, database: Database, files: FolderStore, jobs: JobStore) -> None:
        self.database, self.files, self.jobs = database, files, jobs

    def page(self, page: Page) -> list[ModelSummary]:
        query = select(models).where(~models.c.deleted).order_by(models.c.position.desc())
        with self.database.reading() as connection:
            found = connection.execute(query.limit(page.limit).offset(page.offset))
            return [ModelSummary(name=row.name, live=row.live) for row in found]

    def get(self, name: str) -> Model:
        query = select(versions.c.document).where(versions.c.model == name).order_by(versions.c.number.desc())
        with self.database.reading() as connection:
            live = _find_model(connection, name).live
            summaries = [VersionSummary.model_validate(document) for document in connection.scalars(query)]
        return Model(name=name, live=live, versions=summaries)

    def version(self, name: str, number: int | None) -> Stored:
        """The version of that number, or the live one."""
        with self.database.reading() as connection:
            return self._find_version(connection, name, number)

    def using[Result](
        self, name: str, number: int | None, read: Callable[[Stored], Result], known: Stored | None = None
    ) -> Result:
        """Calls `read` on a version. If that is deleted meanwhile, tries the new live one, or raises NotFoundError."""
        stored = known or self.version(name, number)
        while True:
            try:
                return read(stored)
            except DamagedError, FileNotFoundError:
                if stored.folder == (stored := self.version(name, number)).folder:
                    raise

    def revisions(self) -> dict[str, int]:
        with self.database.reading() as connection:
            return {row.name: row.revision for row in connection.execute(select(models))}

    def promote(self, name: str, number: int) -> None:
        with self.database.writing() as connection:
            self._find_version(connection, name, number)
            _make_live(connection, name, number)

    def delete(self, name: str) -> None:
        removal = delete(versions).where(versions.c.model == name).returning(versions.c.folder)
        with self.database.writing() as connection:
            _find_model(connection, name)
            folders = connection.scalars(removal).all()
            _change_model(connection, name, live=None, deleted=True, table_columns=[])
        for folder in folders:
            self.files.remove(folder)

    def delete_version(self, name: str, number: int | None) -> None:
        with self.database.writing() as connection:
            stored = self._find_version(connection, name, number)
            if stored.is_live:
                raise ConflictError(
                    f"Version {stored.version.version} is live. Promote another first, or delete the model.",
                    "version_is_live",
                )
            connection.execute(delete(versions).where(versions.c.folder == stored.folder.name))
            _change_model(connection, name)
        self.files.remove(stored.folder.name)

    def publish(
        self, attempt: Attempt, draft: Path, findings: Findings, columns: TableColumns, verdict: Verdict
    ) -> None:
        """Adds the version in `draft` and ends its job, in one transaction."""
        with self.files.adding(draft) as folder, self.jobs.writing_as(attempt) as connection:
            about = dict(findings) | {"job": attempt.job, "options": find_job(connection, attempt.job).options}
            added = _add_version(connection, folder, about, attempt.options, columns, verdict)
            outcome = {"version": added.version, "promoted": added.promoted, "warnings": added.warnings}
            change_job(connection, attempt.job, status="succeeded", **outcome)

    def add(
        self, draft: Path, version: Version, request: JobOptions, columns: TableColumns, verdict: Verdict
    ) -> AddedVersion:
        """Adds a version that was trained elsewhere, as the next one of the model that `request` names."""
        with self.files.adding(draft) as folder, self.database.writing() as connection:
            return _add_version(connection, folder, dict(version), request, columns, verdict)

    def folders(self) -> dict[Path, str]:
        with self.database.reading() as connection:
            found = connection.execute(select(versions.c.folder, versions.c.number, versions.c.model))
            return {self.files[folder]: f"version {number} of {model}" for folder, number, model in found}

    def _find_version(self, connection: Connection, name: str, number: int | None) -> Stored:
        model = _find_model(connection, name)
        number = model.live if number is None else number
        if number is None:
            finding = f"Model {quoted(name)} has no live version."
            raise remedies.promote(finding, "Unless you name a version", name, None).not_found()
        query = select(versions).where(versions.c.model == name, versions.c.number == number)
        row = connection.execute(query).first()
        if row is None:
            raise remedies.look_up(f"Model {quoted(name)} has no version {number}.", "models", name).not_found()
        version, request = Version.model_validate(row.document), JobOptions.model_validate(row.request)
        return Stored(
            version, self.files[row.folder], number == model.live, model.revision, request, model.table_columns or []
        )


def _find_model(connection: Connection, name: str) -> Row[Any]:
    row = connection.execute(select(models).where(models.c.name == name, ~models.c.deleted)).first()
    if row is None:
        raise remedies.look_up(f"There is no model {quoted(name)}.", "models").not_found()
    return row


def _add_version(
    connection: Connection,
    folder: str,
    about: dict[str, Any],
    request: JobOptions,
    columns: TableColumns,
    verdict: Verdict,
) -> AddedVersion:
    name = request.model
    live, number = _next_number(connection, name)
    if request.promote == "auto" and verdict.against != live:
        verdict = Verdict(False, live, "the live version changed while the two were being compared")
    version = Version(**about | {"model": name, "version": number, "created_at": datetime.now(UTC)})
    row = {"document": version.model_dump(mode="json"), "request": request.model_dump(mode="json")}
    connection.execute(insert(versions).values(model=name, number=number, folder=folder, table_columns=columns, **row))
    _change_model(connection, name, last_version=number, deleted=False)
    if verdict.promote:
        _make_live(connection, name, number)
    outcome = {"promoted": verdict.promote, "warnings": version.warnings + _held_back(version, verdict)}
    return AddedVersion(**dict(version) | outcome)


def _next_number(connection: Connection, name: str) -> tuple[int | None, int]:
    """The model's live version, and the number that its next one gets. A new model is recorded first."""
    row = connection.execute(select(models).where(models.c.name == name)).first()
    if row is None:
        connection.execute(insert(models).values(name=name, last_version=0, revision=0, deleted=False))
        return None, 1
    return row.live, row.last_version + 1


def _make_live(connection: Connection, name: str, number: int) -> None:
    query = select(versions.c.table_columns).where(versions.c.model == name, versions.c.number == number)
    own, accepted = connection.execute(query).scalar_one(), _find_model(connection, name).table_columns or []
    _change_model(connection, name, live=number, table_columns=[each for each in accepted if each not in own] + own)


def _change_model(connection: Connection, name: str, **changes: object) -> None:
    connection.execute(update(models).where(models.c.name == name).values(revision=models.c.revision + 1, **changes))


def _held_back(version: Version, verdict: Verdict) -> list[Note]:
    if verdict.reason is None:
        return []
    finding = f"Version {version.version} is saved but not live: {verdict.reason}."
    return [remedies.promote(finding, "To use it anyway", version.model, version.version).note("not_promoted")]
