"""HTTP, with every failure translated into a PricefitError."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import quote

import httpx
import orjson
from pydantic import BaseModel, ValidationError

from pricefit import errors
from pricefit.errors import PricefitError
from pricefit.schemas.common import Error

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
    """Joins segments into a URL path, escaping each so that a name such as "../jobs" stays one segment."""
    return "".join("/" + quote(str(segment), safe="").replace(".", "%2E") for segment in segments)


def to_json(value: object) -> bytes:
    """NumPy's numbers are numbers, and what JSON lacks, such as a date, is its text."""
    return orjson.dumps(value, default=str, option=orjson.OPT_SERIALIZE_NUMPY)


class Transport:
    def __init__(self, url: str, key: str | None) -> None:
        self.url = url.rstrip("/")
        headers = {b"Authorization": f"Bearer {key.strip()}".encode()} if key else {}
        self.http = httpx.Client(headers=headers, timeout=httpx.Timeout(None, connect=5), trust_env=False)

    def call[ReplyType: BaseModel](
        self, reply_type: type[ReplyType], method: str, path: str, body: object = None, **request: Any
    ) -> ReplyType:
        with self.stream(method, path, content=None if body is None else to_json(body), **request) as reply:
            return reply_type.model_validate_json(reply.read())

    def read(self, method: str, path: str) -> bytes:
        """For a reply that is not JSON, or is empty."""
        with self.stream(method, path) as reply:
            return reply.read()

    def download(self, method: str, path: str, out: str | Path, **request: Any) -> httpx.Headers:
        """A refusal or a lost connection leaves the file `out` as it was."""
        with self.stream(method, path, **request) as reply, TemporaryFile() as received:
            received.writelines(reply.iter_bytes())
            received.seek(0)
            with Path(out).open("wb") as file:  # not a rename, since `out` may be a link or a device
                shutil.copyfileobj(received, file)
        return reply.headers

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
