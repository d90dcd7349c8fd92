"""Request bodies: read within a limit, and as JSON whatever their Content-Type."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from typing import Any

import orjson
from anyio import CancelScope
from fastapi import Request, Response
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Header
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope

from pricefit.errors import InvalidError, MalformedError, TooLargeError, quoted

MAX_OPTIONS_BYTES = 2**20


async def chunks(scope: Scope, receive: Receive, limit: int, setting: str = "") -> AsyncIterator[bytes]:
    """Yields the body as it arrives, and refuses one of over `limit` bytes. `setting` names the limit in the error.

    FastAPI's own limit is not used, since it answers in plain text and not JSON.
    """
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
    return b"".join([chunk async for chunk in chunks(scope, receive, limit, setting)])


async def while_connected[Result](receive: Receive, work: Awaitable[Result]) -> Result:
    """Cancels `work` if the caller hangs up. The request's body must have been read.

    Work in a thread stops at its next call of `anyio.from_thread.check_cancelled`.
    """

    async def watch(scope: CancelScope) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        scope.cancel()

    with CancelScope() as scope:
        watcher = asyncio.create_task(watch(scope))
        try:
            return await work
        finally:
            watcher.cancel()
    raise ClientDisconnect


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

    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
    return Request({**request.scope, "headers": [*headers, (b"content-type", b"application/json")]}, receive)
