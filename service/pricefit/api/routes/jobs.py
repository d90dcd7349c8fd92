"""/jobs"""

import asyncio
import csv
import io
import time
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

import orjson
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse

from pricefit.api.bodies import StrictRoute, while_connected
from pricefit.api.errors import replies
from pricefit.api.service import IdempotencyKey, Paging, Service, TheService
from pricefit.jobs.submit import submit
from pricefit.schemas.jobs import UNFINISHED, History, Job, JobOptions, Jobs

router = APIRouter(prefix="/jobs", tags=["Jobs"], route_class=StrictRoute)

Wait = Annotated[float, Query(ge=0, le=86_400, description="Reply once the job ends, or after this many seconds.")]


@router.post("", status_code=202, responses=replies(400, 404, 409, 413, 429))
async def start_job(
    options: JobOptions, request: Request, service: TheService, wait: Wait = 0, key: IdempotencyKey = None
) -> Job:
    """Queues a training job. One that succeeds adds a version to its model."""
    job = await run_in_threadpool(submit, service.store, options, service.settings, key)
    service.wake_trainers()
    return await get_job(job.id, request, service, wait) if wait or job.status != "queued" else job


@router.get("")
def list_jobs(page: Paging, service: TheService) -> Jobs:
    """Newest first."""
    jobs = service.store.jobs.page(page)
    service.registry.refresh()
    return Jobs(jobs=jobs)


@router.get("/{id}", responses=replies(404))
async def get_job(id: str, request: Request, service: TheService, wait: Wait = 0) -> Job:
    """The job's status, epoch and loss, as of the last second."""
    return await while_connected(request.receive, _awaited(service, id, wait))


@router.get("/{id}/history", response_model=History, responses={200: {"content": {"text/csv": {}}}} | replies(404))
async def get_history(
    id: str,
    service: TheService,
    after: Annotated[int, Query(ge=-1, lt=2**31, description="Only the epochs after this one.")] = -1,
    format: Literal["json", "csv"] = "json",
) -> Response:
    """The loss curve, ascending. Epoch 0 is the start, and the last epoch is always there."""
    write, media_type = (_as_json, "application/json") if format == "json" else (_as_csv, "text/csv")
    body = await service.limits.listings.run(lambda: write(service.store.jobs.history(id, after)))
    return Response(body, media_type=media_type)


def _current(id: str, service: TheService) -> Job:
    job = service.store.jobs.get(id)
    if job.status == "succeeded":
        service.registry.refresh()  # a caller who is told of a new version must get its prices next
    return job


@router.get("/{id}/events", response_class=EventSourceResponse, responses=replies(404))
async def follow_job(job: Annotated[Job, Depends(_current)], service: TheService) -> AsyncIterator[Job]:
    """Server-sent events: the job's JSON at each change. The stream closes after the final status."""
    async for state in _changes(service, job.id, float("inf")):
        yield state


@router.post("/{id}/cancel", responses=replies(404, 409))
def cancel_job(id: str, service: TheService) -> Job:
    """Stops a queued or running job. It keeps its history, and publishes nothing."""
    return service.store.jobs.cancel(id)


@router.delete("/{id}", status_code=204, responses=replies(404, 409))
def delete_job(id: str, service: TheService) -> None:
    """Deletes the job and its history. Its version stays. Refused while it is queued or running."""
    service.store.jobs.delete(id)


async def _awaited(service: Service, id: str, seconds: float) -> Job:
    async for job in _changes(service, id, seconds):
        latest = job
    return latest


async def _changes(service: Service, id: str, seconds: float) -> AsyncIterator[Job]:
    """Yields the job now and at each change, until it ends, the time is up or the service stops.

    It polls less often as time goes by.
    """
    started, known = time.monotonic(), None
    while True:
        job = await run_in_threadpool(_current, id, service)
        if job != known:
            yield (known := job)
        waited = time.monotonic() - started
        if job.status not in UNFINISHED or waited >= seconds or service.stopping.is_set():
            return
        await asyncio.sleep(min(0.005 + waited / 20, 0.1, seconds - waited))


def _as_json(points: list[dict[str, Any]]) -> bytes:
    return orjson.dumps({"history": points})


def _as_csv(points: list[dict[str, Any]]) -> bytes:
    """Each weight's heading starts with "weight", so that a spreadsheet cannot run a column's name as a formula."""
    names = list(next((point["weights"] for point in points if point["weights"]), {}))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["epoch", "loss", "validation_loss", *(f"weight {name}" for name in names)])
    for point in points:
        writer.writerow(
            [point["epoch"], point["loss"], point["validation_loss"], *map((point["weights"] or {}).get, names)]
        )
    return text.getvalue().encode()
