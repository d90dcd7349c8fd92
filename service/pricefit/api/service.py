"""What the routes work with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query, Request

from pricefit.schemas.common import Page
from pricefit.serving.registry import Registry
from pricefit.settings import Settings
from pricefit.store.store import Store


@dataclass(frozen=True)
class Service:
    settings: Settings
    store: Store
    registry: Registry
    wake_trainers: Callable[[], None]


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
Paging = Annotated[Page, Query()]
