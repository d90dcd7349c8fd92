"""Puts the routes together."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from pricefit.api import (
    console,
    datasets,
    failures,
    health,
    jobs,
    models,
    predictions,
    priced_files,
    prometheus,
    tensorflow_serving,
)
from pricefit.api.access import Gate
from pricefit.api.lifespan import lifespan
from pricefit.api.metrics import Metrics
from pricefit.api.monitor import Monitor
from pricefit.api.readers import Readers
from pricefit.api.service import Service
from pricefit.serving.registry import Registry
from pricefit.settings import Settings
from pricefit.store.store import Store


def create_app(settings: Settings, counts: Path, wake_trainers: Callable[[], None] = lambda: None) -> ASGIApp:
    """`counts` is a folder in which one service's API processes pool their metrics."""
    store = Store.of(settings)
    metrics = Metrics(store, counts)
    registry = Registry(store.models, settings.max_loaded_versions, metrics.tally.priced)
    service = Service(settings, store, registry, metrics, Readers(settings), wake_trainers)
    app = FastAPIOffline(
        title="pricefit",
        summary="Turns a table of past sales into a price API.",
        description="Upload a table to `/datasets`, train on it at `/jobs`, and get prices from `/predict`.",
        version=version("pricefit"),
        redoc_url=None,
        static_url="/static/docs",
        swagger_ui_parameters={"validatorUrl": None},
        lifespan=lifespan,
        exception_handlers=dict.fromkeys((*failures.EXPECTED, Exception), failures.handle),
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.service = service
    key = HTTPBearer(auto_error=False, description="Needed once a key is set.")  # for the schema; `Gate` checks it
    for routes in (datasets, jobs, models, predictions, priced_files, tensorflow_serving, prometheus):
        app.include_router(
            routes.router, dependencies=[Depends(key)], responses=failures.replies(401, 403, 422, 503, 507)
        )
    app.include_router(health.router)
    console.add_to(app)
    return Monitor(Gate(predictions.FastLane(app, service, tensorflow_serving.shortcut_for), settings), metrics.tally)
