"""Gives each request an id, times it, counts it and logs it."""

import logging
import re
import secrets
from collections.abc import Awaitable
from itertools import count
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pricefit.api.metrics import Counters
from pricefit.logs import fields, request_id

log = logging.getLogger(__name__)

ROUTE = "pricefit.route"
"""The ASGI scope's key for the route of a request that bypasses FastAPI's router."""

_SAFE_ID = re.compile(rb"[\w.-]{1,64}")


class RequestMonitor:
    """Records a route's pattern, never the path or query: those hold names that users chose."""

    def __init__(self, app: ASGIApp, counters: Counters) -> None:
        self.app, self.counters = app, counters
        self._prefix, self._numbers = secrets.token_hex(4), count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, id, status = perf_counter(), self._id(scope), 0
        request_id.set(id)

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], (b"x-request-id", id.encode())]
            return send(message)

        try:
            await self.app(scope, receive, send_with_id)
        except Exception:
            if not status:  # Starlette re-raises errors that are already answered and logged, and those are dropped
                raise
        finally:
            self._record(scope, status or 500, perf_counter() - started)
        return None

    def _id(self, scope: Scope) -> str:
        """Returns the request's own X-Request-Id if it is safe, so that logs can be matched up, or else a new id."""
        for name, value in scope["headers"]:
            if name == b"x-request-id" and _SAFE_ID.fullmatch(value):
                return str(value.decode())
        return f"{self._prefix}-{next(self._numbers)}"

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method, route = scope["method"], scope.get(ROUTE) or getattr(scope.get("route"), "path", "other")
        self.counters.request(method, route, status, seconds)
        is_routine = status < 400 and (ROUTE in scope or method in ("GET", "HEAD", "OPTIONS"))
        level = logging.DEBUG if is_routine else logging.INFO if status < 500 else logging.ERROR
        if log.isEnabledFor(level):
            line = fields(method=method, route=route, status=status, ms=round(seconds * 1000, 2))
            log.log(level, "Request", extra=line)
