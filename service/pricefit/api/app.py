"""Puts the routes together."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from pricefit.api import console, datasets, failures, health, jobs, models, predictions, tensorflow_serving
from pricefit.api.access import Gate
from pricefit.api.service import Service
from pricefit.serving.registry import Registry
from pricefit.settings import Settings
from pricefit.store.store import Store

log = logging.getLogger(__name__)

REFRESH_SECONDS = 0.25


def create_app(settings: Settings, wake_trainers: Callable[[], None] = lambda: None) -> ASGIApp:
    store = Store(settings.store)
    service = Service(settings, store, Registry(store.models), wake_trainers)
    app = FastAPIOffline(
        title="pricefit",
        summary="Turns a table of past sales into a price API.",
        description="Upload a table to `/datasets`, train on it at `/jobs`, and get prices from `/predict`.",
        version=version("pricefit"),
        redoc_url=None,
        static_url="/static/docs",
        swagger_ui_parameters={"validatorUrl": None},
        lifespan=_lifespan,
        exception_handlers=dict.fromkeys((*failures.EXPECTED, Exception), failures.handle),
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.service = service
    key = HTTPBearer(auto_error=False, description="Needed once a key is set.")  # for the schema; `Gate` checks it
    for routes in (datasets, jobs, models, predictions, tensorflow_serving):
        app.include_router(routes.router, dependencies=[Depends(key)], responses=failures.replies(401, 403, 422))
    app.include_router(health.router)
    console.add_to(app)
    return Gate(predictions.FastLane(app, service, tensorflow_serving.shortcut_for), settings)


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    task = asyncio.create_task(_keep_fresh(app.state.service.registry))
    yield
    task.cancel()


async def _keep_fresh(registry: Registry) -> None:
    """Follows what trainers and other API processes change."""
    while True:
        await asyncio.sleep(REFRESH_SECONDS)
        try:
            await run_in_threadpool(registry.refresh)
        except Exception:
            log.exception("The catalogue cannot be read. Loaded versions go on serving.")
