"""Turns every failure into a JSON reply with the keys "error" and "code"."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from pricefit.errors import InvalidError, MalformedError, PricefitError, explained, quoted

log = logging.getLogger(__name__)

EXPECTED = (PricefitError, RequestValidationError, HTTPException, ClientDisconnect, OSError)


def replies(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Returns the OpenAPI entries for these error statuses, which are JSON whatever the route's own media type."""
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    return {status: {"content": content, "description": HTTPStatus(status).phrase} for status in statuses}


def error_response(fault: Exception) -> Response:
    headers: Mapping[str, str] | None = None
    if isinstance(fault, HTTPException):
        status, headers = HTTPStatus(fault.status_code), fault.headers
        content = {"error": f"{status.phrase}. /docs lists the routes.", "code": status.name.lower()}
        return Response(orjson.dumps(content), status, headers, "application/json")
    error = translated(fault)
    headers = {"WWW-Authenticate": "Bearer"} if error.status == HTTPStatus.UNAUTHORIZED else None
    body = orjson.dumps({"error": str(error), "code": error.code, **error.details})
    return Response(body, error.status, headers, "application/json")


async def handle(_request: Request, fault: Exception) -> Response:
    return error_response(fault)


def invalid(faults: Sequence[Any]) -> InvalidError:
    """Turns Pydantic's first error into a sentence that names the option."""
    fault = next((fault for fault in faults if fault["type"] == "extra_forbidden"), faults[0])
    if not fault["loc"]:
        return InvalidError("The body must be a JSON object.")
    field = str(fault["loc"][0])
    if fault["type"] == "extra_forbidden":
        return InvalidError(f"There is no option {quoted(field)}. /docs lists them.", "unknown_option", field=field)
    if fault["type"] == "missing":
        return InvalidError(f"{field} is required.", "missing_option", field=field)
    reasons = dict.fromkeys(
        each["msg"].removeprefix("Value error, ") for each in faults if each["loc"][:1] == fault["loc"][:1]
    )
    value = fault["input"] if isinstance(fault["input"], str | int | float) else type(fault["input"]).__name__
    return InvalidError(f"{field} cannot be {quoted(value)}. {'. Or: '.join(reasons)}.", "invalid_option", field=field)


def translated(fault: Exception) -> PricefitError:
    if isinstance(fault, RequestValidationError):
        return invalid([{**each, "loc": each["loc"][1:]} for each in fault.errors()])  # drops "body" or "query"
    if isinstance(fault, ClientDisconnect):
        return MalformedError("The request was cut short.", "cut_short")
    if error := explained(fault):
        return error
    log.error("A request failed", exc_info=fault)
    return PricefitError("The service failed. Its log has the details.")
