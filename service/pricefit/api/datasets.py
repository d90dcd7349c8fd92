"""/datasets"""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query

from pricefit.api.bodies import StrictRoute
from pricefit.api.failures import replies
from pricefit.api.service import Paging, TheService
from pricefit.api.uploads import FILE_BODY, Uploaded
from pricefit.schemas.datasets import Dataset, DatasetRows, Datasets, ReadOptions
from pricefit.tables.table import Table

router = APIRouter(prefix="/datasets", tags=["Datasets"], route_class=StrictRoute)


@router.post("", status_code=201, openapi_extra=FILE_BODY, responses=replies(413))
def upload_dataset(upload: Uploaded, options: Annotated[ReadOptions, Query()], service: TheService) -> Dataset:
    """Stores a table. Its format comes from its content; `notes` lists every guess, and the options override them."""
    from pricefit.tables.reading import read_table  # a process that only prices never loads the file readers

    draft = upload.path.with_name("table")
    draft.mkdir()
    table = read_table(upload.path, draft, options, service.settings)
    now = datetime.now(UTC)
    dataset = Dataset(
        id="", name=upload.name, created_at=now, rows=table.rows, columns=table.columns, notes=table.notes
    )
    return service.store.datasets.add(draft, dataset)


@router.get("")
def list_datasets(page: Paging, service: TheService) -> Datasets:
    """Newest first."""
    return Datasets(datasets=service.store.datasets.page(page))


@router.get("/{id}", responses=replies(404))
def get_dataset(id: str, service: TheService) -> Dataset:
    """The table's columns and reading notes."""
    return service.store.datasets.get(id)


@router.get("/{id}/rows", responses=replies(404))
def get_rows(id: str, page: Paging, service: TheService) -> DatasetRows:
    """The rows as they were read, in the file's order."""
    return DatasetRows(rows=Table(service.store.datasets.folder(id)).page(page.offset, page.limit))


@router.delete("/{id}", status_code=204, responses=replies(404, 409))
def delete_dataset(id: str, service: TheService) -> None:
    """Refused while a job needs the table. Models that were trained on it keep working."""
    service.store.datasets.delete(id)
