"""Every failure that a user can cause or mend. The API turns each into `{"error", "code"}`."""

from collections.abc import Iterable
from difflib import get_close_matches


class PricefitError(Exception):
    """Says what is wrong, where, and what to do. `details` become further fields of the reply."""

    status = 500
    code = "internal_error"

    def __init__(self, message: str, code: str | None = None, **details: object) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.details = details


class MalformedError(PricefitError):
    status, code = 400, "malformed_json"


class UnauthorizedError(PricefitError):
    status, code = 401, "unauthorized"


class ForbiddenError(PricefitError):
    status, code = 403, "forbidden"


class NotFoundError(PricefitError):
    status, code = 404, "not_found"


class ConflictError(PricefitError):
    status, code = 409, "conflict"


class TooLargeError(PricefitError):
    status, code = 413, "too_large"


class InvalidError(PricefitError):
    status, code = 422, "invalid_request"


class QueueFullError(PricefitError):
    status, code = 429, "queue_full"


class DamagedError(PricefitError):
    """A stored file is not what was written."""

    status, code = 500, "damaged_checkpoint"


def quoted(value: object) -> str:
    """A user's value as a message shows it: in quotes, and cut if long."""
    text = str(value).encode(errors="replace").decode()
    return f'"{text}"' if len(text) <= 80 else f'"{text[:77]}…"'


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the `known` names, or lists the first few if none is near."""
    names = {each.casefold(): each for each in known}
    if nearest := get_close_matches(name[:200].casefold(), names, n=1):
        return f"Did you mean {quoted(names[nearest[0]])}?"
    listed = ", ".join(map(quoted, list(names.values())[:12]))
    return f"Choose from {listed}{', …' if len(names) > 12 else '.'}"
