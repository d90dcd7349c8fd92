"""Routes that download a version as a checkpoint or a SavedModel, and import one from a checkpoint."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from fastapi import Path as InPath
from fastapi.responses import FileResponse

from pricefit.api.bodies import StrictRoute, while_connected
from pricefit.api.errors import replies
from pricefit.api.routes.models import Number
from pricefit.api.service import Service, TheService
from pricefit.api.uploads import FILE_BODY, Scratch, Uploaded
from pricefit.jobs.promotion import judge
from pricefit.model.archive import Document, write_archive
from pricefit.model.saved import SavedVersion
from pricefit.schemas.common import ModelName
from pricefit.schemas.models import AddedVersion
from pricefit.serving.imported import open_archive
from pricefit.store.models import Stored

router = APIRouter(prefix="/models", tags=["Models"], route_class=StrictRoute, responses=replies(404))

ZIP: dict[int | str, dict[str, object]] = {200: {"content": {"application/zip": {}}}}
EXPORT_SECONDS = 600


@router.get("/{name}/versions/{version}/checkpoint", response_class=Response, responses=ZIP)
def download_checkpoint(name: str, number: Number, service: TheService, scratch: Scratch) -> Response:
    """The whole version, for another service, for `pricefit.load` or for `tf.train.load_checkpoint`."""

    def zipped(stored: Stored) -> Response:
        write_archive(
            SavedVersion(stored.folder), Document(version=stored.version, request=stored.request), scratch / "out.zip"
        )
        return _download(scratch / "out.zip", stored, "")

    return service.store.models.using(name, number, zipped)


@router.get("/{name}/versions/{version}/saved_model", response_class=Response, responses=ZIP)
async def download_saved_model(
    name: str, number: Number, request: Request, service: TheService, scratch: Scratch
) -> Response:
    """A TensorFlow SavedModel, from raw values to the price and its range."""
    export = service.limits.exports.run(service.store.models.using, name, number, partial(_exported, scratch))
    return await while_connected(request.receive, export)


@router.post("/{name}/versions", status_code=201, openapi_extra=FILE_BODY, responses=replies(400, 413))
async def import_version(
    name: Annotated[ModelName, InPath()],
    upload: Uploaded,
    service: TheService,
    promote: bool | Literal["auto"] = "auto",
) -> AddedVersion:
    """The body is a checkpoint zip. The new version goes live by the usual rule, unless `promote` says."""
    return await service.limits.tables.run(_imported, upload, name, promote, service)


def _exported(scratch: Path, stored: Stored) -> Response:
    """Exports the SavedModel in a short-lived process, so that the API process never imports TensorFlow."""
    saved = SavedVersion(stored.folder)
    saved.verify()
    command = [sys.executable, "-m", "pricefit.training.export", str(stored.folder), str(scratch / "out.zip")]
    if (ended := subprocess.run(command, capture_output=True, text=True, timeout=EXPORT_SECONDS)).returncode:
        saved.verify()  # it may have been deleted meanwhile
        raise RuntimeError(f"The export failed: {ended.stderr[-2_000:]}")
    return _download(scratch / "out.zip", stored, "-saved-model")


def _download(file: Path, stored: Stored, ending: str) -> Response:
    return FileResponse(
        file, media_type="application/zip", filename=f"{stored.version.model}-{stored.version.version}{ending}.zip"
    )


def _imported(file: Path, name: str, promote: bool | str, service: Service) -> AddedVersion:
    draft = SavedVersion(file.with_name("version"))
    (document, pricer), changes = open_archive(file, draft.folder), {"model": name, "promote": promote}
    request = document.request.model_copy(update=changes)
    verdict = judge(service.store, request, document.version, draft, None)
    added = service.store.models.add(
        draft.folder, document.version, request, pricer.predictor.fields.table_columns, verdict
    )
    service.registry.refresh()
    return added
