"""What the routes work with."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Header, Query, Request

from pricefit.api.batching import Batcher
from pricefit.api.concurrency import ConcurrencyLimits
from pricefit.api.metrics import Metrics
from pricefit.api.readers.pool import ReaderPool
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
    readers: ReaderPool
    wake_trainers: Callable[[], None]
    limits: ConcurrencyLimits = field(default_factory=ConcurrencyLimits)
    batcher: Batcher = field(default_factory=Batcher)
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
