"""Every failure that a user can cause or mend. The API turns each into `{"error", "code"}`."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from reprlib import Repr

_BRIEF = Repr()
"""Unlike `str`, it stops at a few levels and items, however deep or long the JSON."""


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


class DamagedDatasetError(ConflictError):
    code = "damaged_dataset"

    def __init__(self, dataset: str) -> None:
        super().__init__(
            f"The stored files of dataset {quoted(dataset)} are missing or have changed, so it is not used. "
            "Upload the table again, or restore the store from a backup.",
            dataset=dataset,
        )


class UnavailableError(PricefitError):
    """The catalogue's database is away. What was being written may or may not have been committed."""

    status, code = 503, "catalogue_unavailable"


class DiskFullError(PricefitError):
    status, code = 507, "disk_full"


FULL_DISK = ("No space left on device", "Disk quota exceeded", "database or disk is full")


def explained(fault: BaseException) -> PricefitError | None:
    """The failure as a user should hear of it, or None if it is a bug.

    Each library has its own exception for a full disk, but all of them pass on the system's words.
    """
    cause: BaseException | None = fault
    while cause:
        if not isinstance(cause, PricefitError) and any(words in str(cause) for words in FULL_DISK):
            return DiskFullError("The store's disk is full. Nothing stored was harmed. Make room, then try again.")
        cause = cause.__cause__
    return fault if isinstance(fault, PricefitError) else None


def quoted(value: object) -> str:
    """A user's value as a message shows it: in quotes, and cut if long."""
    text = (_BRIEF.repr(value) if isinstance(value, list | dict) else str(value)).encode(errors="replace").decode()
    return f'"{text}"' if len(text) <= 80 else f'"{text[:77]}…"'


def listed(names: Sequence[str], most: int) -> str:
    """The first few names in quotes, and how many more there are."""
    return ", ".join(map(quoted, names[:most])) + f" and {len(names) - most:,} more" * (len(names) > most)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the `known` names, or lists the first few if none is near."""
    names = {each.casefold(): each for each in known}
    if nearest := get_close_matches(name[:200].casefold(), names, n=1):
        return f"Did you mean {quoted(names[nearest[0]])}?"
    first = ", ".join(map(quoted, list(names.values())[:12]))
    return f"Choose from {first}{', …' if len(names) > 12 else '.'}"
