"""/predict"""

import json
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from pricefit.api.access import PUBLIC
from pricefit.api.bodies import StrictRoute, parse_json, read_body
from pricefit.api.failures import failure, invalid, replies
from pricefit.api.metrics import Counts, Tally
from pricefit.api.monitor import ROUTE
from pricefit.api.quarantine import read_safely
from pricefit.api.service import Service, TheService
from pricefit.api.uploads import FILE_BODY, Upload, Uploaded
from pricefit.errors import ForbiddenError
from pricefit.model.saved import SavedVersion
from pricefit.schemas.common import Note
from pricefit.schemas.predictions import FileOptions, Predictions, PredictRequest
from pricefit.serving.pricer import Pricer
from pricefit.serving.registry import Loaded
from pricefit.settings import Settings
from pricefit.store.models import Stored

router = APIRouter(tags=["Predictions"], route_class=StrictRoute)

PUBLIC_ROWS = 1_000
MAX_HEADER_BYTES = 3_000
INLINE_ROWS = 32
"""A larger batch is priced in a thread, so that it holds up no other request."""


async def _is_public(request: Request) -> bool:
    return bool(request.scope[PUBLIC])


IsPublic = Annotated[bool, Depends(_is_public)]


async def permitted(service: Service, model: str, number: int | None, rows: int, is_public: bool) -> Loaded:
    """The version, if the caller may price that many rows with it."""
    loaded = service.registry.loaded(model, number) or await run_in_threadpool(service.registry.load, model, number)
    if is_public and (rows > PUBLIC_ROWS or not loaded.stored.is_live):
        raise ForbiddenError(f"The predict key may price up to {PUBLIC_ROWS:,} rows a call, with live versions.")
    return loaded


@router.post("/predict", response_model=Predictions, responses=replies(400, 404, 413))
async def predict(request: PredictRequest, service: TheService, is_public: IsPublic) -> Response:
    """Prices rows with a model's live version, or with the one named."""
    number = None if request.version == "live" else request.version
    loaded = await permitted(service, request.model, number, len(request.instances), is_public)
    is_small = len(request.instances) <= INLINE_ROWS and not request.explain
    lane = service.lanes.for_rows(len(request.instances), request.explain)
    body = _reply(loaded, request) if is_small else await lane.run(_reply, loaded, request)
    return Response(body, media_type="application/json")


@router.post(
    "/predict/file",
    response_class=Response,
    openapi_extra=FILE_BODY,
    responses={200: {"content": {"text/csv": {"example": "sqft,predicted,low,high,warnings"}}}} | replies(404, 413),
)
async def predict_file(upload: Uploaded, options: Annotated[FileOptions, Query()], service: TheService) -> Response:
    """Takes any file that `/datasets` takes, and returns its rows as CSV with prices added.

    The header `Pricefit-Notes` lists, as JSON, the first guesses that were made in reading it.
    """
    out = upload.path.with_name("priced")
    notes = [note.model_dump() for note in await service.lanes.tables.run(_price_upload, upload, out, options, service)]
    while len(header := json.dumps(notes)) > MAX_HEADER_BYTES:
        notes.pop()
    return FileResponse(out, headers={"Pricefit-Notes": header}, media_type="text/csv", filename="priced.csv")


def _price_upload(upload: Upload, out: Path, options: FileOptions, service: Service) -> list[Note]:
    def price(stored: Stored) -> tuple[list[Note], Counts]:
        work = partial(_price_file, SavedVersion(stored.folder), upload.path, out, options, service.settings)
        return read_safely(upload.path, service.settings, work)

    loaded = service.registry.loaded(options.model, options.version)  # which needs no catalogue
    notes, counts = service.store.models.using(options.model, options.version, price, loaded.stored if loaded else None)
    service.metrics.tally.add(counts.items())
    return notes


def _price_file(
    version: SavedVersion, source: Path, out: Path, options: FileOptions, settings: Settings
) -> tuple[list[Note], Counts]:
    """It may run in another process, so it loads the version and counts for itself."""
    from pricefit.serving.files import price_file  # a process that only prices JSON never loads the file readers

    tally = Tally()
    notes = price_file(Pricer(version, partial(tally.priced, options.model)), source, out, options, settings)
    return notes, tally.counts()


def _reply(loaded: Loaded, request: PredictRequest) -> bytes:
    version, predictions = loaded.stored.version, loaded.pricer.price(request.instances, request)
    return orjson.dumps({"model": version.model, "version": version.version, "predictions": predictions})


Shortcut = Callable[[Any, Service, bool], Awaitable[Response]]
"""A route that takes its parsed body, the service, and whether the caller is public."""


def _predict_json(content: Any, service: Service, is_public: bool) -> Awaitable[Response]:
    return predict(PredictRequest.model_validate(content), service, is_public)


class FastLane:
    """Calls `predict` without FastAPI's middleware, routing and injection, which cost more than pricing a row."""

    def __init__(self, app: ASGIApp, service: Service, shortcut_for: Callable[[str], Shortcut | None]) -> None:
        """`shortcut_for` finds, by their paths, the other routes that take this lane."""
        self.app, self.service, self.shortcut_for = app, service, shortcut_for

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        shortcut = _predict_json if path == "/predict" else self.shortcut_for(path)
        if shortcut is None or scope.get("method") != "POST" or scope["query_string"]:
            return await self.app(scope, receive, send)
        scope[ROUTE] = path if shortcut is _predict_json else "/v1/models/{name}:predict"
        try:
            limit = self.service.settings.max_predict_bytes
            body = await read_body(scope, receive, limit, "PRICEFIT_MAX_PREDICT_BYTES")
            async with self.service.lanes.for_body(len(body)):
                response = await shortcut(parse_json(body), self.service, scope[PUBLIC])
        except ValidationError as fault:
            response = failure(invalid(fault.errors()))
        except Exception as fault:
            response = failure(fault)
        return await response(scope, receive, send)
