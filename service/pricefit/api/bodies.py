"""Request bodies: read within a limit, and as JSON whatever their Content-Type."""

from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Header
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope

from pricefit.errors import InvalidError, MalformedError, TooLargeError, quoted

MAX_OPTIONS_BYTES = 2**20


async def pieces(scope: Scope, receive: Receive, limit: int, setting: str = "") -> AsyncIterator[bytes]:
    """The body as it arrives. FastAPI's own limit is of no use here: it answers in plain text."""
    size = next((int(value) for name, value in scope["headers"] if name == b"content-length"), 0)
    received, more = 0, True
    while more and max(size, received) <= limit:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        received, more = received + len(message["body"]), message.get("more_body", False)
        if received <= limit:
            yield message["body"]
    if max(size, received) > limit:
        raise TooLargeError(f"The request is larger than {limit:,} bytes{setting and f' ({setting})'}.")


async def read_body(scope: Scope, receive: Receive, limit: int, setting: str = "") -> bytes:
    return b"".join([piece async for piece in pieces(scope, receive, limit, setting)])


def parse_json(body: bytes) -> Any:
    try:
        return orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as fault:
        raise MalformedError(f"The body is not JSON: {fault}.") from None


class StrictRoute(APIRoute):
    """Refuses unknown query options, and lets plain `curl -d`, which labels its JSON as a form, work."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()
        known = {each.alias for each in get_flat_params(self.dependant) if not isinstance(each.field_info, Header)}

        async def handle(request: Request) -> Response:
            for name in request.query_params.keys() - known:
                raise InvalidError(f"This route has no query option {quoted(name)}.", "unknown_option", field=name)
            return await handler(await _as_json(request) if self.body_field else request)

        return handle


async def _as_json(request: Request) -> Request:
    body = await read_body(request.scope, request.receive, MAX_OPTIONS_BYTES)
    parse_json(body)  # FastAPI's parser is laxer: it takes NaN, and an empty body

    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
    return Request({**request.scope, "headers": [*headers, (b"content-type", b"application/json")]}, receive)
