"""Stored tables."""

from pathlib import Path

from sqlalchemy import Connection, delete, insert, select

from pricefit.errors import ConflictError, quoted
from pricefit.schemas import remedies
from pricefit.schemas.common import Page
from pricefit.schemas.datasets import Dataset
from pricefit.schemas.jobs import UNFINISHED
from pricefit.store.database import Database
from pricefit.store.folders import FolderStore
from pricefit.store.retries import NO_RECEIPT, Receipt
from pricefit.store.schema import datasets, job_datasets, jobs


class DatasetStore:
    def __init__(self, database: Database, files: FolderStore) -> None:
        self.database, self.files = database, files

    def add(self, draft: Path, summary: Dataset, receipt: Receipt = NO_RECEIPT) -> Dataset:
        """Takes over the table in `draft`. Returns its summary, with an id."""
        with self.files.adding(draft) as id, self.database.writing() as connection:
            if not (earlier := receipt.find(connection, datasets)):
                dataset = summary.model_copy(update={"id": id})
                document = dataset.model_dump(mode="json")
                connection.execute(insert(datasets).values(id=id, document=document, **vars(receipt)))
                return dataset
        self.files.remove(id)
        return Dataset.model_validate(earlier)

    def made_for(self, receipt: Receipt) -> Dataset | None:
        with self.database.reading() as connection:
            document = receipt.find(connection, datasets)
        return Dataset.model_validate(document) if document else None

    def get(self, id: str) -> Dataset:
        with self.database.reading() as connection:
            return find_dataset(connection, id)

    def folder(self, id: str) -> Path:
        return self.files[self.get(id).id]

    def page(self, page: Page) -> list[Dataset]:
        query = select(datasets.c.document).order_by(datasets.c.position.desc())
        with self.database.reading() as connection:
            found = connection.scalars(query.limit(page.limit).offset(page.offset))
            return [Dataset.model_validate(document) for document in found]

    def delete(self, id: str) -> None:
        users = select(jobs.c.id).join(job_datasets).where(job_datasets.c.dataset == id)
        with self.database.writing() as connection:
            dataset = find_dataset(connection, id)
            if job := connection.scalar(users.where(jobs.c.status.in_(UNFINISHED))):
                raise ConflictError(
                    f"Job {quoted(job)} needs this dataset. Wait for it to end, or cancel it.",
                    "dataset_in_use",
                    job=job,
                )
            connection.execute(delete(datasets).where(datasets.c.id == id))
        self.files.remove(dataset.id)

    def folders(self) -> dict[Path, str]:
        with self.database.reading() as connection:
            return {self.files[id]: f"dataset {id}" for id in connection.scalars(select(datasets.c.id))}


def find_dataset(connection: Connection, id: str) -> Dataset:
    document = connection.scalar(select(datasets.c.document).where(datasets.c.id == id))
    if document is None:
        raise remedies.look_up(f"There is no dataset {quoted(id)}.", "datasets").not_found()
    return Dataset.model_validate(document)
