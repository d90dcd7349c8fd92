"""HTTP, with every failure translated into a PricefitError."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import orjson
from pydantic import BaseModel, ValidationError

from pricefit import errors
from pricefit.errors import PricefitError
from pricefit.schemas.common import Error

Shape = TypeVar("Shape", bound=BaseModel)

REFUSALS = {
    kind.status: kind
    for kind in (
        errors.MalformedError,
        errors.UnauthorizedError,
        errors.ForbiddenError,
        errors.NotFoundError,
        errors.ConflictError,
        errors.TooLargeError,
        errors.InvalidError,
        errors.QueueFullError,
    )
}


class UnreachableError(PricefitError):
    """Nothing answers at the address, or what answers is not pricefit."""

    code = "unreachable"


class JobError(PricefitError):
    """A job failed or was cancelled. `details["job"]` is its id."""


def route(*segments: object) -> str:
    """A path in which each segment stays one segment, whatever it holds."""
    return "".join("/" + quote(str(segment), safe="").replace(".", "%2E") for segment in segments)


class Transport:
    def __init__(self, url: str, key: str | None) -> None:
        self.url = url.rstrip("/")
        headers = {b"Authorization": f"Bearer {key.strip()}".encode()} if key else {}
        self.http = httpx.Client(headers=headers, timeout=httpx.Timeout(None, connect=5), trust_env=False)

    def call(self, shape: type[Shape], method: str, path: str, body: object = None, **request: Any) -> Shape:
        """In `body`, NumPy's numbers are numbers, and what JSON lacks, such as a date, is its text."""
        content = None if body is None else orjson.dumps(body, default=str, option=orjson.OPT_SERIALIZE_NUMPY)
        with self.stream(method, path, content=content, **request) as reply:
            return shape.model_validate_json(reply.read())

    @contextmanager
    def stream(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        try:
            with self.http.stream(method, self.url + path, **request) as reply:
                if not reply.is_success:
                    error = Error.model_validate_json(reply.read()).model_dump()
                    raise REFUSALS.get(reply.status_code, PricefitError)(error.pop("error"), **error)
                yield reply
        except (httpx.TransportError, httpx.InvalidURL) as fault:
            raise UnreachableError(f"No pricefit answers at {self.url} ({str(fault).rstrip('.')}).") from fault
        except ValidationError as fault:
            message = f"What answers at {self.url} is not pricefit (status {reply.status_code})."
            raise UnreachableError(message) from fault
