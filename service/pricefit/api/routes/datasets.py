"""/datasets"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request

from pricefit.api.bodies import StrictRoute
from pricefit.api.errors import replies
from pricefit.api.readers import tasks
from pricefit.api.service import IdempotencyKey, Paging, Service, TheService
from pricefit.api.uploads import FILE_BODY, Scratch, receiving
from pricefit.errors import ConflictError, DamagedDatasetError, quoted
from pricefit.schemas.datasets import Dataset, DatasetRows, Datasets, ReadOptions
from pricefit.store.originals import link_original
from pricefit.store.retries import NO_RECEIPT, Receipt
from pricefit.tables.table import Table

router = APIRouter(prefix="/datasets", tags=["Datasets"], route_class=StrictRoute)


@router.post("", status_code=201, openapi_extra=FILE_BODY, responses=replies(409, 413))
async def upload_dataset(
    request: Request,
    options: Annotated[ReadOptions, Query()],
    service: TheService,
    scratch: Scratch,
    key: IdempotencyKey = None,
) -> Dataset:
    """Stores a table. Its format comes from its content; `notes` lists every guess, and the options override them."""
    file, receipt = scratch / "upload", NO_RECEIPT
    async with receiving(request, file, service.settings) as transfer:
        if key or service.limits.tables.tasks:  # slow senders must not hold every reader
            await transfer
        if key:
            receipt = Receipt(key, await service.limits.tables.run(_digest, file, options))
            if earlier := await to_thread.run_sync(service.store.datasets.made_for, receipt):
                return earlier
        summary = await service.limits.tables.run(_read, service, file, options)
    return await to_thread.run_sync(_add, service, file, summary, await transfer, receipt)


@router.post("/{id}/reread", status_code=201, responses=replies(404, 409, 413))
async def reread_dataset(
    id: str, options: Annotated[ReadOptions, Query()], service: TheService, scratch: Scratch, key: IdempotencyKey = None
) -> Dataset:
    """Reads the table's file again as a new dataset, with these options on top of those that it was read with."""

    def reread() -> Dataset:
        receipt = Receipt(key, key and sha256(f"{id} {options.model_dump_json()}".encode()).hexdigest())
        if key and (earlier := service.store.datasets.made_for(receipt)):
            return earlier
        first, file = service.store.datasets.get(id), scratch / "upload"
        if first.options is None:
            message = f"Dataset {quoted(id)} was stored before files were kept. Upload its file again."
            raise ConflictError(message, "file_not_kept")
        with _unless_deleted(service, id):
            link_original(service.store.datasets.folder(id), file)
        merged = first.options.model_copy(update={"types": []} | options.model_dump(exclude_defaults=True))
        return _add(service, file, _read(service, file, merged, first.options.types), first.name, receipt)

    return await service.limits.tables.run(reread)


def _digest(file: Path, options: ReadOptions) -> str:
    """Returns a hash of the options and the file, to check that a retry with an Idempotency-Key is the same request.

    `swap_dates` counts only if it is set, so that the hash matches those in stores from version 0.1.0.
    """
    text = options.model_dump_json(exclude={"swap_dates"} if options.swap_dates is None else None)
    with file.open("rb") as content:
        return file_digest(content, lambda: sha256(text.encode())).hexdigest()


def _read(service: Service, file: Path, options: ReadOptions, inherited_types: Sequence[str] = ()) -> Dataset:
    """Reads the file into a new folder named `table` beside it, and returns the table's summary."""
    (draft := file.with_name("table")).mkdir()
    task = partial(tasks.store_table, file, draft, options, service.settings, inherited_types)
    return service.readers.read(file, task)


def _add(service: Service, file: Path, summary: Dataset, name: str, receipt: Receipt) -> Dataset:
    return service.store.datasets.add(file.with_name("table"), summary.model_copy(update={"name": name}), receipt)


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
    """Yields the stored table, after checking it for damage."""
    with _unless_deleted(service, id):
        folder = service.store.datasets.folder(id)
        _verify(folder, tuple(file.stat().st_ctime_ns for file in sorted(folder.glob("*"))))
        yield Table(folder)


@contextmanager
def _unless_deleted(service: Service, id: str) -> Iterator[None]:
    """If the dataset is deleted while its files are being read, reports it as not found instead of as damaged."""
    try:
        yield
    except FileNotFoundError, DamagedDatasetError:
        service.store.datasets.get(id)
        raise


@lru_cache
def _verify(folder: Path, _change_times: tuple[int, ...]) -> None:
    """Checks the table for damage. It is cached until a file changes, so paging does not reread the whole table."""
    Table(folder).verify()


@router.delete("/{id}", status_code=204, responses=replies(404, 409))
def delete_dataset(id: str, service: TheService) -> None:
    """Refused while a job needs the table. Models that were trained on it keep working."""
    service.store.datasets.delete(id)
