"""/v1/models: TensorFlow Serving's REST protocol."""

import re
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from pricefit.api.bodies import StrictRoute
from pricefit.api.errors import invalid, replies
from pricefit.api.routes.models import Number
from pricefit.api.routes.predictions import INLINE_ROWS, Caller, Handler, TheCaller, permitted, priced
from pricefit.api.service import Service, TheService
from pricefit.errors import InvalidError, MalformedError
from pricefit.schemas.tensorflow_serving import ModelMetadata, ModelStatus, TensorReply, TensorRequest, VersionStatus
from pricefit.serving.tensors import answer, count_rows, metadata_of

PREDICT_PATH = re.compile(r"/v1/models/([^/]+)(?:/versions/(?:live|([1-9][0-9]{0,8})))?:predict")
INLINE_PRODUCTS = 2**14
"""Up to this many rows × weights, handing columns to a thread costs about as much as pricing them."""


@contextmanager
def _invalid_as_400() -> Iterator[None]:
    """Turns a validation error into a 400, since TensorFlow Serving's protocol has no 422."""
    try:
        yield
    except (InvalidError, ValidationError, RequestValidationError) as fault:
        error = fault if isinstance(fault, InvalidError) else _as_invalid(fault)
        raise MalformedError(str(error), error.code, **error.details) from None


def _as_invalid(fault: ValidationError | RequestValidationError) -> InvalidError:
    start = int(isinstance(fault, RequestValidationError))  # its locations begin with "body" or "path"
    return invalid([{**each, "loc": each["loc"][start:]} for each in fault.errors()])


class _Route(StrictRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            with _invalid_as_400():
                return await handler(request)

        return handle


router = APIRouter(prefix="/v1/models", tags=["TensorFlow Serving"], route_class=_Route, responses=replies(400, 404))


@router.get("/{name}")
async def model_status(name: str, service: TheService, caller: TheCaller) -> ModelStatus:
    """The live version and then, except for the predict key, the others."""
    live = (await permitted(service, name, None, 0, caller)).stored.version.version
    versions = [] if caller.is_public else (await run_in_threadpool(service.store.models.get, name)).versions
    return _status(name, live, *(each.version for each in versions if each.version != live))


@router.get("/{name}/versions/{version}")
async def version_status(name: str, number: Number, service: TheService, caller: TheCaller) -> ModelStatus:
    """Loads the version, so a damaged one is an error."""
    return _status(name, (await permitted(service, name, number, 0, caller)).stored.version.version)


@router.get("/{name}/metadata")
async def model_metadata(name: str, service: TheService, caller: TheCaller) -> ModelMetadata:
    """The live version's signature."""
    return await version_metadata(name, None, service, caller)


@router.get("/{name}/versions/{version}/metadata")
async def version_metadata(name: str, number: Number, service: TheService, caller: TheCaller) -> ModelMetadata:
    """The version's signature: one input a feature, and one output."""
    return metadata_of((await permitted(service, name, number, 0, caller)).stored.version)


@router.post("/{name}:predict", response_model=TensorReply, responses=replies(413))
async def model_predict(name: str, request: TensorRequest, service: TheService, caller: TheCaller) -> Response:
    """One value a row, from the live version."""
    return await version_predict(name, None, request, service, caller)


@router.post("/{name}/versions/{version}:predict", response_model=TensorReply, responses=replies(413))
async def version_predict(
    name: str, number: Number, request: TensorRequest, service: TheService, caller: TheCaller
) -> Response:
    """One value a row, from the version named."""
    rows = count_rows(request)
    pricer = (await permitted(service, name, number, rows, caller)).pricer
    is_small = rows <= INLINE_ROWS or rows * pricer.weights <= INLINE_PRODUCTS
    limit = None if is_small else service.limits.for_rows(rows)
    return await priced(partial(answer, pricer, request), service, caller, limit)


def handler_for(path: str) -> Handler | None:
    found = PREDICT_PATH.fullmatch(path)
    return partial(_predict_json, found[1], int(found[2]) if found[2] else None) if found else None


async def _predict_json(name: str, number: int | None, content: Any, service: Service, caller: Caller) -> Response:
    with _invalid_as_400():
        return await version_predict(name, number, TensorRequest.model_validate(content), service, caller)


def _status(name: str, *numbers: int) -> ModelStatus:
    return ModelStatus(name=name, model_version_status=[VersionStatus(version=str(number)) for number in numbers])
