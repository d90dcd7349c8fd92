"""/predict/file"""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse

from pricefit.api.bodies import StrictRoute, while_connected
from pricefit.api.errors import replies
from pricefit.api.metrics import Counts
from pricefit.api.readers import tasks
from pricefit.api.service import Service, TheService
from pricefit.api.uploads import FILE_BODY, Uploaded
from pricefit.schemas.common import Note
from pricefit.schemas.predictions import FileOptions
from pricefit.store.models import Stored

router = APIRouter(tags=["Predictions"], route_class=StrictRoute)

MAX_HEADER_BYTES = 3_000


@router.post(
    "/predict/file",
    response_class=Response,
    openapi_extra=FILE_BODY,
    responses={200: {"content": {"text/csv": {"example": "sqft,predicted,low,high,warnings"}}}} | replies(404, 413),
)
async def predict_file(
    upload: Uploaded, request: Request, options: Annotated[FileOptions, Query()], service: TheService
) -> Response:
    """Takes any file that `/datasets` takes, and returns its rows as CSV with prices added.

    The header `Pricefit-Notes` lists, as JSON, the first guesses that were made in reading it.
    """
    out = upload.with_name("priced")
    pricing = service.limits.tables.run(_price, upload, out, options, service)
    notes = [note.model_dump() for note in await while_connected(request.receive, pricing)]
    while len(header := json.dumps(notes)) > MAX_HEADER_BYTES:
        notes.pop()
    return FileResponse(out, headers={"Pricefit-Notes": header}, media_type="text/csv", filename="priced.csv")


def _price(file: Path, out: Path, options: FileOptions, service: Service) -> list[Note]:
    def price(stored: Stored) -> tuple[list[Note], Counts]:
        task = partial(tasks.price_file, stored, file, out, options, service.settings)
        return service.readers.read(file, task)

    loaded = service.registry.loaded(options.model, options.version)  # a loaded version needs no catalogue
    notes, counts = service.store.models.using(options.model, options.version, price, loaded.stored if loaded else None)
    service.metrics.counters.add(counts.items())
    return notes
