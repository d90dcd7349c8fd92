"""/datasets"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query

from pricefit.api.bodies import StrictRoute
from pricefit.api.errors import replies
from pricefit.api.readers import tasks
from pricefit.api.service import IdempotencyKey, Paging, Service, TheService
from pricefit.api.uploads import FILE_BODY, Uploaded, UploadedFile
from pricefit.errors import DamagedDatasetError
from pricefit.schemas.datasets import Dataset, DatasetRows, Datasets, ReadOptions
from pricefit.store.retries import Receipt
from pricefit.tables.table import Table

router = APIRouter(prefix="/datasets", tags=["Datasets"], route_class=StrictRoute)


@router.post("", status_code=201, openapi_extra=FILE_BODY, responses=replies(409, 413))
async def upload_dataset(
    upload: Uploaded, options: Annotated[ReadOptions, Query()], service: TheService, key: IdempotencyKey = None
) -> Dataset:
    """Stores a table. Its format comes from its content; `notes` lists every guess, and the options override them."""
    return await service.limits.tables.run(_store, upload, options, service, key)


def _store(upload: UploadedFile, options: ReadOptions, service: Service, key: str | None) -> Dataset:
    receipt = Receipt(key, key and upload.digest(options.model_dump_json()))
    if key and (earlier := service.store.datasets.made_for(receipt)):
        return earlier
    draft = upload.path.with_name("table")
    draft.mkdir()
    task = partial(tasks.store_table, upload.path, upload.name, draft, options, service.settings)
    return service.store.datasets.add(draft, service.readers.read(upload.path, task), receipt)


@router.get("")
def list_datasets(page: Paging, service: TheService) -> Datasets:
    """Newest first."""
    return Datasets(datasets=service.store.datasets.page(page))


@router.get("/{id}", responses=replies(404))
def get_dataset(id: str, service: TheService) -> Dataset:
    """The table's columns and reading notes."""
    return service.store.datasets.get(id)


@router.get("/{id}/rows", responses=replies(404, 409))
async def get_rows(id: str, page: Paging, service: TheService) -> DatasetRows:
    """The rows as they were read, in the file's order."""

    def rows() -> DatasetRows:
        with opened(service, id) as table:
            return DatasetRows(rows=table.page(page.offset, page.limit))

    return await service.limits.listings.run(rows)


@contextmanager
def opened(service: Service, id: str) -> Iterator[Table]:
    """The stored table, checked for damage. If it is deleted while it is being read, says that it is gone."""
    try:
        folder = service.store.datasets.folder(id)
        _verify(folder, tuple(file.stat().st_ctime_ns for file in sorted(folder.glob("*"))))
        yield Table(folder)
    except (FileNotFoundError, DamagedDatasetError):
        service.store.datasets.get(id)
        raise


@lru_cache
def _verify(folder: Path, _change_times: tuple[int, ...]) -> None:
    """Once until its files change, so that paging through a large table does not read it all for each page."""
    Table(folder).verify()


@router.delete("/{id}", status_code=204, responses=replies(404, 409))
def delete_dataset(id: str, service: TheService) -> None:
    """Refused while a job needs the table. Models that were trained on it keep working."""
    service.store.datasets.delete(id)
