"""The record of jobs: the only durable queue."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, delete, func, insert, select, update

from pricefit.errors import ConflictError, NotFoundError, QueueFullError, quoted
from pricefit.schemas.common import Page
from pricefit.schemas.jobs import UNFINISHED, Job, JobOptions, Point
from pricefit.store.database import Database
from pricefit.store.datasets import find_dataset
from pricefit.store.folders import new_id
from pricefit.store.schema import history, job_datasets, jobs


class SupersededError(Exception):
    """The job was cancelled, or another trainer has taken it over."""


@dataclass(frozen=True)
class Attempt:
    """One trainer's claim on a job. Only the latest attempt at a running job can write to it."""

    job: str
    number: int
    options: JobOptions


class JobStore:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, options: JobOptions, queue_limit: int) -> Job:
        now = datetime.now(UTC)
        job = Job(id=new_id(), model=options.model, epochs=options.epochs, options=options, created_at=now)
        document = job.model_dump(mode="json")
        row = {"id": job.id, "status": job.status, "attempt": 0, "request": document["options"]}
        with self.database.writing() as connection:
            queued = connection.execute(select(func.count()).where(jobs.c.status == "queued")).scalar_one()
            if queued >= queue_limit:
                raise QueueFullError(f"The queue is full, with {queued:,} jobs. Wait, or cancel some.")
            connection.execute(insert(jobs).values(**row, document=document))
            for id in options.datasets:
                find_dataset(connection, id)
                connection.execute(insert(job_datasets).values(job=job.id, dataset=id))
        return job

    def get(self, id: str) -> Job:
        with self.database.reading() as connection:
            return _find(connection, id)

    def request(self, id: str) -> JobOptions:
        """The options as they were queued, before the trainer showed its own choices among them."""
        with self.database.reading() as connection:
            return JobOptions.model_validate(connection.scalar(select(jobs.c.request).where(jobs.c.id == id)))

    def page(self, page: Page) -> list[Job]:
        query = select(jobs.c.document).order_by(jobs.c.position.desc()).limit(page.limit).offset(page.offset)
        with self.database.reading() as connection:
            return [Job.model_validate(document) for document in connection.scalars(query)]

    def history(self, id: str, after: int) -> list[Point]:
        query = select(history).where(history.c.job == id, history.c.epoch > after).order_by(history.c.epoch)
        with self.database.reading() as connection:
            _find(connection, id)
            return [Point.model_validate(row) for row in connection.execute(query).mappings()]

    def unfinished(self) -> dict[str, int]:
        """Each waiting or running job's place in the queue, by id."""
        query = select(jobs.c.id, jobs.c.position).where(jobs.c.status.in_(UNFINISHED)).order_by("position")
        with self.database.reading() as connection:
            return {row.id: row.position for row in connection.execute(query)}

    def cancel(self, id: str) -> Job:
        """Ends the job at once. Its trainer finds out at its next report, and can publish nothing."""
        with self.database.writing() as connection:
            job = _find(connection, id)
            if job.status in UNFINISHED:
                return change_job(connection, id, status="cancelled")
        if job.status != "cancelled":
            raise ConflictError(f"Job {quoted(id)} has already {job.status}.", "job_ended")
        return job

    def abandon(self, id: str, error: str, code: str) -> None:
        """Fails a job whose trainer could not say so itself."""
        with self.database.writing() as connection:
            if _find(connection, id).status in UNFINISHED:
                change_job(connection, id, status="failed", error=error, code=code)

    def claim(self, id: str) -> Attempt:
        """Starts the job afresh, shutting out any earlier trainer."""
        claim = update(jobs).where(jobs.c.id == id, jobs.c.status.in_(UNFINISHED))
        claim = claim.values(attempt=jobs.c.attempt + 1).returning(jobs.c.attempt, jobs.c.request)
        with self.database.writing() as connection:
            row = connection.execute(claim).first()
            if row is None:
                raise SupersededError
            connection.execute(delete(history).where(history.c.job == id))
            change_job(connection, id, status="running", epoch=0, started_at=datetime.now(UTC))
        return Attempt(id, row.attempt, JobOptions.model_validate(row.request))

    @contextmanager
    def writing_as(self, attempt: Attempt) -> Iterator[Connection]:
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


def change_job(connection: Connection, id: str, **changes: object) -> Job:
    job = _find(connection, id).model_copy(update=changes)
    if job.status not in UNFINISHED:
        job = job.model_copy(update={"ended_at": datetime.now(UTC)})
    document = job.model_dump(mode="json")
    connection.execute(update(jobs).where(jobs.c.id == id).values(status=job.status, document=document))
    return job


def _find(connection: Connection, id: str) -> Job:
    document = connection.scalar(select(jobs.c.document).where(jobs.c.id == id))
    if document is None:
        raise NotFoundError(f"There is no job {quoted(id)}. GET /jobs lists them.")
    return Job.model_validate(document)
