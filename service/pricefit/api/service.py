"""What the routes work with."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Header, Query, Request

from pricefit.api.lanes import Lanes
from pricefit.api.metrics import Metrics
from pricefit.api.readers import Readers
from pricefit.schemas.common import Page
from pricefit.serving.registry import Registry
from pricefit.settings import Settings
from pricefit.store.store import Store


@dataclass(frozen=True)
class Service:
    settings: Settings
    store: Store
    registry: Registry
    metrics: Metrics
    readers: Readers
    wake_trainers: Callable[[], None]
    lanes: Lanes = field(default_factory=Lanes)
    stopping: threading.Event = field(default_factory=threading.Event)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
Paging = Annotated[Page, Query()]
IdempotencyKey = Annotated[
    str | None,
    Header(alias="Idempotency-Key", min_length=1, max_length=255, description="A retry with it gets the first result."),
]
