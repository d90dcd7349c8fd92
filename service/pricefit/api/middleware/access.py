"""Who may call what. Every request passes here first."""

import re
from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from pricefit.api.errors import error_response
from pricefit.errors import ForbiddenError, PricefitError, UnauthorizedError
from pricefit.settings import Settings

Headers = dict[bytes, bytes]

PUBLIC = "pricefit.public"
"""The ASGI scope's key for whether the caller holds only the predict key."""

OPEN_ROUTES = re.compile(r"/(healthz|readyz|docs|openapi\.json|static/.*)?")
PREDICTION_ROUTES = re.compile(r"/predict|/models/[^/]+/schema|/v1/models/.+")


class AccessControl:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app, self.origins = app, settings.cors_origins
        self.api_key, self.predict_key = (
            key.get_secret_value().encode() if key else None for key in (settings.api_key, settings.predict_key)
        )
        self._with_cors = CORSMiddleware(
            self._guarded, self.origins, ["GET", "POST"], ["Authorization", "Content-Type"], max_age=3600
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
        elif self.origins and self._allows_origin(scope, dict(scope["headers"])):
            await self._with_cors(scope, receive, send)
        else:
            await self._guarded(scope, receive, send)

    async def _guarded(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            scope[PUBLIC] = self._admit(scope, dict(scope["headers"]))
        except PricefitError as refusal:
            await error_response(refusal)(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    def _admit(self, scope: Scope, headers: Headers) -> bool:
        """Raises unless the request may go on. Returns whether it came with the predict key."""
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        key = key.strip() if scheme.lower() == b"bearer" else b""
        if self.api_key and (compare_digest(key, self.api_key) or OPEN_ROUTES.fullmatch(scope["path"])):
            return False
        if self.predict_key and compare_digest(key, self.predict_key):
            if not PREDICTION_ROUTES.fullmatch(scope["path"]):
                raise ForbiddenError("The predict key may only price rows and read a model's schema.")
            return True
        if self.api_key:
            raise UnauthorizedError("Send the service's key in the header Authorization: Bearer KEY.")
        self._require_local(scope, headers)
        return False

    def _require_local(self, scope: Scope, headers: Headers) -> None:
        """With no key, the Host check stops DNS rebinding, and the Origin check stops other pages' requests."""
        host = headers.get(b"host", b"")
        is_proxied = b"x-forwarded-for" in headers or b"forwarded" in headers or b"x-real-ip" in headers
        if is_proxied or not (is_loopback(scope["client"][0]) and _is_loopback_host(host)):
            raise ForbiddenError(
                "With no key set, the service answers only this machine, as localhost or 127.0.0.1. "
                "Set PRICEFIT_API_KEY to serve others."
            )
        if b"origin" in headers:
            is_foreign = headers[b"origin"] != b"http://" + host
        else:  # a GET from a tag such as <img> carries no Origin
            is_foreign = headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin")
            is_foreign = is_foreign and not OPEN_ROUTES.fullmatch(scope["path"])
        if is_foreign and not self._allows_origin(scope, headers):
            raise ForbiddenError(
                "A web page of another origin may only ask for prices, and only if PRICEFIT_CORS_ORIGINS lists it."
            )

    def _allows_origin(self, scope: Scope, headers: Headers) -> bool:
        origin = headers.get(b"origin", b"").decode("latin-1")
        is_listed = bool(origin) and (origin in self.origins or "*" in self.origins)
        return is_listed and bool(PREDICTION_ROUTES.fullmatch(scope["path"]))


@lru_cache(maxsize=256)
def is_loopback(name: str) -> bool:
    try:
        return name.lower() == "localhost" or ip_address(name.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


@lru_cache(maxsize=256)
def _is_loopback_host(header: bytes) -> bool:
    return is_loopback(re.sub(r":\d+$", "", header.decode("latin-1")).strip("[]"))
