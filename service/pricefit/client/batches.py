"""Prices any number of rows, in requests small enough for the predict key's default limits."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import orjson

from pricefit.client.transport import Transport, to_json
from pricefit.errors import PricefitError
from pricefit.frames import Row
from pricefit.schemas.common import Reply

BATCH_ROWS, BATCH_BYTES = 1_000, 2**20


class _BatchReply(Reply):
    """Each prediction keeps every field that the service gave it."""

    version: int
    predictions: list[Row]


def predict_in_batches(transport: Transport, rows: Iterable[Row], options: Mapping[str, Any]) -> list[Row]:
    """The version that prices the first batch prices them all, even if another goes live meanwhile."""
    predictions: list[Row] = []
    for batch in _batches(rows):
        try:
            reply = transport.call(_BatchReply, "POST", "/predict", {**options, "instances": batch})
        except PricefitError as error:
            _renumber(error, len(predictions))
            raise
        predictions += reply.predictions
        options = {**options, "version": reply.version}
    return predictions


def _batches(rows: Iterable[Row]) -> Iterator[list[orjson.Fragment]]:
    """The rows as JSON, in batches. No rows give one empty batch, so that the service reports the error."""
    batch: list[orjson.Fragment] = []
    size = 0
    for text in map(to_json, rows):
        if batch and (len(batch) == BATCH_ROWS or size + len(text) > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(orjson.Fragment(text))
        size += len(text)
    yield batch


def _renumber(error: PricefitError, earlier_rows: int) -> None:
    """The service counts rows from the start of the batch, and the caller from the start of them all."""
    if isinstance(row := error.details.get("row"), int):
        error.details["row"] = earlier_rows + row
        error.args = (re.sub(rf"\b([Rr]ow) {row}\b", rf"\1 {earlier_rows + row}", str(error), count=1),)
