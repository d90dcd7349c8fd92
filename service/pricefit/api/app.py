"""Puts the routes together."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from pricefit.api import errors
from pricefit.api.lifespan import lifespan
from pricefit.api.metrics import Metrics
from pricefit.api.middleware.access import AccessControl
from pricefit.api.middleware.monitor import RequestMonitor
from pricefit.api.readers.pool import ReaderPool
from pricefit.api.routes import (
    console,
    datasets,
    health,
    jobs,
    models,
    predictions,
    priced_files,
    prometheus,
    tensorflow_serving,
    transfer,
    valuation,
)
from pricefit.api.service import Service
from pricefit.serving.registry import Registry
from pricefit.settings import Settings
from pricefit.store.store import Store


def create_app(settings: Settings, counts: Path, wake_trainers: Callable[[], None] = lambda: None) -> ASGIApp:
    """Builds the application. `counts` is the folder through which a service's API processes share their metrics."""
    store = Store.of(settings)
    metrics = Metrics(store, counts)
    registry = Registry(store.models, settings.max_loaded_versions, metrics.counters.priced)
    service = Service(settings, store, registry, metrics, ReaderPool(settings), wake_trainers)
    app = FastAPIOffline(
        title="pricefit",
        summary="Turns a table of past sales into a price API.",
        description="Upload a table to `/datasets`, train on it at `/jobs`, and get prices from `/predict`.",
        version=version("pricefit"),
        redoc_url=None,
        static_url="/static/docs",
        swagger_ui_parameters={"validatorUrl": None},
        lifespan=lifespan,
        exception_handlers=dict.fromkeys((*errors.EXPECTED, Exception), errors.handle),
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.service = service
    key = HTTPBearer(auto_error=False, description="Needed once a key is set.")  # only for the OpenAPI schema
    for routes in (
        datasets,
        jobs,
        models,
        valuation,
        transfer,
        predictions,
        priced_files,
        tensorflow_serving,
        prometheus,
    ):
        app.include_router(
            routes.router, dependencies=[Depends(key)], responses=errors.replies(401, 403, 422, 503, 507)
        )
    app.include_router(health.router)
    console.add_to(app)
    routed = predictions.FastPath(app, service, tensorflow_serving.handler_for)
    return RequestMonitor(AccessControl(routed, settings), metrics.counters)
