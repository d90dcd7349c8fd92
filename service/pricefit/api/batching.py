"""Prices small requests that arrive together as one batch, since an extra row costs far less than an extra call."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pricefit.api.concurrency import ON_EVENT_LOOP, TooLongError
from pricefit.errors import InvalidError
from pricefit.schemas.predictions import PredictRequest
from pricefit.serving.pricer import Prediction, Pricer


@dataclass
class _Batch:
    instances: list[Any] = field(default_factory=list)
    predictions: list[Prediction] = field(default_factory=list)


class Batcher:
    """A batch holds the requests from one iteration of the event loop, so no request waits for others to arrive."""

    def __init__(self) -> None:
        self._open: dict[tuple[Pricer, float, bool], _Batch] = defaultdict(_Batch)

    async def price(self, pricer: Pricer, request: PredictRequest) -> list[Prediction]:
        """Returns the request's predictions, or [] if any row of the batch is refused or needs slow work.

        After [], the caller must price the request on its own.
        """
        batch = self._open[key := (pricer, request.interval, request.strict)]
        own = slice(len(batch.instances), len(batch.instances) + len(request.instances))
        batch.instances += request.instances
        await asyncio.sleep(0)
        if self._open.get(key) is batch:  # the first request to resume prices them all
            del self._open[key]
            with suppress(InvalidError, TooLongError):
                batch.predictions = pricer.price(batch.instances, request, ON_EVENT_LOOP)
        return batch.predictions[own]
