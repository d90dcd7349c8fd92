"""/predict"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

import orjson
from anyio.from_thread import check_cancelled
from fastapi import APIRouter, Depends, Request, Response
from pydantic import ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from pricefit.api.bodies import StrictRoute, parse_json, read_body, while_connected
from pricefit.api.concurrency import ON_EVENT_LOOP, ThreadLimit, TooLongError
from pricefit.api.errors import error_response, invalid, replies
from pricefit.api.middleware.access import PUBLIC
from pricefit.api.middleware.monitor import ROUTE
from pricefit.api.service import Service, TheService
from pricefit.errors import ForbiddenError
from pricefit.schemas.predictions import Predictions, PredictRequest
from pricefit.serving.pricer import Effort, Prediction
from pricefit.serving.registry import Loaded

router = APIRouter(tags=["Predictions"], route_class=StrictRoute)

PUBLIC_ROWS, PUBLIC_SETS = 1_000, 32
INLINE_ROWS = 32
"""A larger batch is priced in a thread, so that it holds up no other request."""


class Caller(NamedTuple):
    is_public: bool
    """Whether the caller holds only the predict key."""
    receive: Receive


async def _caller(request: Request) -> Caller:
    return Caller(request.scope[PUBLIC], request.receive)


TheCaller = Annotated[Caller, Depends(_caller)]


async def permitted(service: Service, model: str, number: int | None, rows: int, caller: Caller) -> Loaded:
    """Returns the loaded version, or raises if the caller may not price that many rows with it."""
    loaded = service.registry.loaded(model, number) or await service.limits.loads.run(
        service.registry.load, model, number
    )
    if caller.is_public and (rows > PUBLIC_ROWS or not loaded.stored.is_live):
        raise ForbiddenError(f"The predict key may price up to {PUBLIC_ROWS:,} rows a call, with live versions.")
    return loaded


@router.post("/predict", response_model=Predictions, responses=replies(400, 404, 413))
async def predict(request: PredictRequest, service: TheService, caller: TheCaller) -> Response:
    """Prices rows with a model's live version, or with the one named."""
    number = None if request.version == "live" else request.version
    loaded = await permitted(service, request.model, number, len(request.instances), caller)
    rows, pricer = len(request.instances), loaded.pricer
    is_small = rows <= INLINE_ROWS and not request.explain
    if is_small and not request.row_errors and (predictions := await service.batcher.price(pricer, request)):
        return Response(_reply(loaded, predictions), media_type="application/json")
    limit = None if is_small else service.limits.for_rows(rows, request.explain)
    return await priced(
        lambda effort: _reply(loaded, pricer.price(request.instances, request, effort)), service, caller, limit
    )


def _reply(loaded: Loaded, predictions: list[Prediction]) -> bytes:
    version = loaded.stored.version
    return orjson.dumps({"model": version.model, "version": version.version, "predictions": predictions})


async def priced(
    work: Callable[[Effort], bytes], service: Service, caller: Caller, limit: ThreadLimit | None
) -> Response:
    """Runs `work` in one of `limit`'s threads, and replies with the JSON that it returns.

    With no `limit` it runs on the event loop, and moves to a thread only if it needs a model to be fitted.
    """
    if limit is None:
        with suppress(TooLongError):
            return Response(work(ON_EVENT_LOOP), media_type="application/json")
    effort = Effort(check_cancelled, PUBLIC_SETS if caller.is_public else None)
    body = await while_connected(caller.receive, (limit or service.limits.fits).run(work, effort))
    return Response(body, media_type="application/json")


Handler = Callable[[Any, Service, Caller], Awaitable[Response]]
"""A route that takes its parsed body, the service, and the caller."""


def _predict_json(content: Any, service: Service, caller: Caller) -> Awaitable[Response]:
    return predict(PredictRequest.model_validate(content), service, caller)


class FastPath:
    """Calls `predict` without FastAPI's middleware, routing and injection, which cost more than pricing a row."""

    def __init__(self, app: ASGIApp, service: Service, handler_for: Callable[[str], Handler | None]) -> None:
        """`handler_for` returns the handler for any other path that should bypass FastAPI, or None."""
        self.app, self.service, self.handler_for = app, service, handler_for
        usual = service.settings.max_predict_bytes, "PRICEFIT_MAX_PREDICT_BYTES"
        self._limits = {
            False: usual,
            True: min(usual, (service.settings.max_public_bytes, "PRICEFIT_MAX_PUBLIC_BYTES")),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        handler = _predict_json if path == "/predict" else self.handler_for(path)
        if handler is None or scope.get("method") != "POST" or scope["query_string"]:
            return await self.app(scope, receive, send)
        scope[ROUTE] = path if handler is _predict_json else "/v1/models/{name}:predict"
        try:
            body = await read_body(scope, receive, *self._limits[scope[PUBLIC]])
            async with self.service.limits.for_body(len(body)):
                response = await handler(parse_json(body), self.service, Caller(scope[PUBLIC], receive))
        except ValidationError as fault:
            response = error_response(invalid(fault.errors()))
        except Exception as fault:
            response = error_response(fault)
        return await response(scope, receive, send)
