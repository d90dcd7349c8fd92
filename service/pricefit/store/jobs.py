"""The record of jobs: the only durable queue."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, get_args

from sqlalchemy import Connection, delete, func, insert, select, update

from pricefit.errors import ConflictError, QueueFullError, quoted
from pricefit.schemas import remedies
from pricefit.schemas.common import Page
from pricefit.schemas.jobs import UNFINISHED, Job, JobOptions, Point, Status
from pricefit.store.database import Database
from pricefit.store.datasets import find_dataset
from pricefit.store.folders import new_id
from pricefit.store.retries import NO_RECEIPT, Receipt
from pricefit.store.schema import checkpoints, history, job_datasets, jobs


class SupersededError(Exception):
    """The job was cancelled, or another trainer has taken it over."""


@dataclass(frozen=True)
class Attempt:
    """One trainer's claim on a job. Only the latest attempt at a running job can write to it."""

    job: str
    number: int
    options: JobOptions
    checkpoint: bytes | None
    """Where an earlier attempt had got to."""


@dataclass(frozen=True)
class UnfinishedJob:
    """A job that waits or runs."""

    id: str
    submission: int
    """The number of its present Dask task, on which every replica must agree."""
    has_started: bool
    tries: int
    """How many attempts there have been since its last checkpoint, counting the one that saved it."""


class JobStore:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add(
        self, options: JobOptions, queue_limit: int, receipt: Receipt = NO_RECEIPT, asked: JobOptions | None = None
    ) -> Job:
        now, sent = datetime.now(UTC), asked.model_dump(mode="json", exclude_unset=True) if asked else None
        job = Job(
            id=new_id(), model=options.model, epochs=options.epochs, options=options, request=sent, created_at=now
        )
        document = job.model_dump(mode="json")
        row = {"id": job.id, "status": job.status, "attempt": 0, "request": document["options"]}
        with self.database.writing() as connection:
            if earlier := receipt.find(connection, jobs):
                return Job.model_validate(earlier)
            queued = connection.execute(select(func.count()).where(jobs.c.status == "queued")).scalar_one()
            if queued >= queue_limit:
                raise QueueFullError(f"The queue is full, with {queued:,} jobs. Wait, or cancel some.")
            connection.execute(insert(jobs).values(**row, **vars(receipt), document=document))
            for id in options.datasets:
                find_dataset(connection, id)
                connection.execute(insert(job_datasets).values(job=job.id, dataset=id))
        return job

    def made_for(self, receipt: Receipt) -> Job | None:
        with self.database.reading() as connection:
            document = receipt.find(connection, jobs)
        return Job.model_validate(document) if document else None

    def get(self, id: str) -> Job:
        with self.database.reading() as connection:
            return find_job(connection, id)

    def request(self, id: str) -> JobOptions:
        """The options as they were queued, before the trainer filled in its own choices."""
        with self.database.reading() as connection:
            find_job(connection, id)
            return JobOptions.model_validate(connection.scalar(select(jobs.c.request).where(jobs.c.id == id)))

    def page(self, page: Page) -> list[Job]:
        query = select(jobs.c.document).order_by(jobs.c.position.desc()).limit(page.limit).offset(page.offset)
        with self.database.reading() as connection:
            return [Job.model_validate(document) for document in connection.scalars(query)]

    def history(self, id: str, after: int) -> list[dict[str, Any]]:
        """The points after that epoch. They are dicts with the fields of `Point`, since there may be a million."""
        names = [*Point.model_fields]
        query = select(*(history.c[name] for name in names)).where(history.c.job == id, history.c.epoch > after)
        with self.database.reading() as connection:
            find_job(connection, id)
            return [
                dict(zip(names, row, strict=True)) for row in connection.execute(query.order_by(history.c.epoch)).all()
            ]

    def unfinished(self) -> list[UnfinishedJob]:
        """Oldest first."""
        query = select(jobs.c.id, jobs.c.submission, jobs.c.status == "running", jobs.c.tries)
        query = query.where(jobs.c.status.in_(UNFINISHED)).order_by(jobs.c.position)
        with self.database.reading() as connection:
            return [UnfinishedJob(*row) for row in connection.execute(query)]

    def resubmit(self, ended: UnfinishedJob, tries: int) -> None:
        """Gives the job a new submission number, and so a new Dask task. Calls from several replicas count once."""
        change = update(jobs).where(jobs.c.id == ended.id, jobs.c.submission == ended.submission)
        with self.database.writing() as connection:
            connection.execute(change.values(submission=ended.submission + 1, tries=tries))

    def count_by_status(self) -> dict[str, int]:
        with self.database.reading() as connection:
            found = connection.execute(select(jobs.c.status, func.count()).group_by(jobs.c.status)).all()
            return dict.fromkeys(get_args(Status), 0) | dict(found)

    def cancel(self, id: str) -> Job:
        """Ends the job at once. Its trainer finds out at its next report, and can publish nothing."""
        with self.database.writing() as connection:
            job = find_job(connection, id)
            if job.status in UNFINISHED:
                return change_job(connection, id, status="cancelled")
        if job.status != "cancelled":
            raise ConflictError(f"Job {quoted(id)} has already {job.status}.", "job_ended")
        return job

    def delete(self, id: str) -> None:
        """Deletes the record and the history of a job that has ended. Its version stays."""
        with self.database.writing() as connection:
            if (status := find_job(connection, id).status) in UNFINISHED:
                raise ConflictError(f"Job {quoted(id)} is {status}. Cancel it first.", "job_not_ended")
            for table in (history, job_datasets):
                connection.execute(delete(table).where(table.c.job == id))
            connection.execute(delete(jobs).where(jobs.c.id == id))

    def abandon(self, id: str, error: str, code: str) -> None:
        """Fails a job whose trainer could not say so itself."""
        with self.database.writing() as connection:
            if find_job(connection, id).status in UNFINISHED:
                change_job(connection, id, status="failed", error=error, code=code)

    def claim(self, id: str, submission: int = 0) -> Attempt:
        """Starts a new attempt from the job's checkpoint, if it has one. Earlier attempts can no longer write."""
        claim = update(jobs).where(jobs.c.id == id, jobs.c.submission == submission, jobs.c.status.in_(UNFINISHED))
        claim = claim.values(attempt=jobs.c.attempt + 1, tries=jobs.c.tries + 1)
        with self.database.writing() as connection:
            row = connection.execute(claim.returning(jobs.c.attempt, jobs.c.request)).first()
            if row is None:
                raise SupersededError
            started_at = find_job(connection, id).started_at or datetime.now(UTC)
            change_job(connection, id, status="running", started_at=started_at)
            return Attempt(id, row.attempt, JobOptions.model_validate(row.request), _rewind(connection, id))

    def is_cancelled(self, id: str) -> bool:
        with self.database.reading() as connection:
            return connection.scalar(select(jobs.c.status).where(jobs.c.id == id)) in ("cancelled", None)

    @contextmanager
    def writing_as(self, attempt: Attempt) -> Iterator[Connection]:
        """A write transaction. Raises SupersededError unless this is the latest attempt and the job is running."""
        query = select(jobs.c.attempt).where(jobs.c.id == attempt.job, jobs.c.status == "running")
        with self.database.writing() as connection:
            if connection.scalar(query) != attempt.number:
                raise SupersededError
            yield connection

    def report(self, attempt: Attempt, points: Sequence[Point] = (), **changes: object) -> None:
        """Extends the history and changes fields of the job, together."""
        with self.writing_as(attempt) as connection:
            if points:
                connection.execute(insert(history), [{"job": attempt.job, **vars(point)} for point in points])
            if changes:
                change_job(connection, attempt.job, **changes)

    def save_checkpoint(self, attempt: Attempt, content: bytes) -> None:
        """Saves the fit's state, as of the history that has been reported."""
        last_point = select(func.coalesce(func.max(history.c.epoch), -1)).where(history.c.job == attempt.job)
        with self.writing_as(attempt) as connection:
            saved = {"job": attempt.job, "content": content, "last_point": connection.scalar(last_point)}
            connection.execute(delete(checkpoints).where(checkpoints.c.job == attempt.job))
            connection.execute(insert(checkpoints).values(saved))
            connection.execute(update(jobs).where(jobs.c.id == attempt.job).values(tries=1))

    def start_over(self, attempt: Attempt) -> None:
        with self.writing_as(attempt) as connection:
            connection.execute(delete(checkpoints).where(checkpoints.c.job == attempt.job))
            _rewind(connection, attempt.job)


def _rewind(connection: Connection, id: str) -> bytes | None:
    """Drops the history that came after the job's checkpoint, and returns the checkpoint."""
    saved = connection.execute(select(checkpoints).where(checkpoints.c.job == id)).first()
    last_point = saved.last_point if saved else -1
    connection.execute(delete(history).where(history.c.job == id, history.c.epoch > last_point))
    change_job(connection, id, epoch=max(0, last_point))
    return saved.content if saved else None


def change_job(connection: Connection, id: str, **changes: object) -> Job:
    job = find_job(connection, id).model_copy(update=changes)
    if job.status not in UNFINISHED:
        job = job.model_copy(update={"ended_at": datetime.now(UTC)})
        connection.execute(delete(checkpoints).where(checkpoints.c.job == id))
    document = job.model_dump(mode="json")
    connection.execute(update(jobs).where(jobs.c.id == id).values(status=job.status, document=document))
    return job


def find_job(connection: Connection, id: str) -> Job:
    document = connection.scalar(select(jobs.c.document).where(jobs.c.id == id))
    if document is None:
        raise remedies.look_up(f"There is no job {quoted(id)}.", "jobs").not_found()
    return Job.model_validate(document)
