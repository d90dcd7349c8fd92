"""The log: one JSON object a line, on standard error, with nothing of any user's data."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

REASONS = ("strerror", "sqlite_errorname", "sqlstate")
"""Where the system, SQLite and PostgreSQL put a cause that quotes no data."""


def configure(level: str) -> None:
    """Other libraries are heard only when something is wrong, and Dask, which quotes exceptions, never."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    handler.addFilter(lambda record: not record.name.startswith("distributed"))
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.getLogger("pricefit").setLevel(level.upper())


def fields(**values: object) -> dict[str, object]:
    """A record's `extra`: further fields of its line."""
    return {"fields": values}


class Outage:
    """Logs when something that is tried many times a second stops working, and when it works again."""

    def __init__(self, log: logging.Logger, beginning: str, end: str) -> None:
        self._log, self._beginning, self._end, self._is_on = log, beginning, end, False

    def began(self, fault: Exception) -> None:
        if not self._is_on:
            self._log.error(self._beginning, exc_info=fault)
        self._is_on = True

    def ended(self) -> None:
        if self._is_on:
            self._log.warning(self._end)
        self._is_on = False


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "request_id": request_id.get(),
            **getattr(record, "fields", {}),
            "exception": _described(record.exc_info[1]) if record.exc_info else None,
        }
        return json.dumps({name: value for name, value in line.items() if value is not None})


def _described(fault: BaseException | None) -> dict[str, object] | None:
    """Its type and where it arose. Its message is left out, since that may quote a cell."""
    if fault is None:
        return None
    frames = traceback.extract_tb(fault.__traceback__)[-12:]
    return {
        "type": type(fault).__qualname__,
        "reason": next(filter(None, (getattr(fault, name, None) for name in REASONS)), None),
        "stack": [f"{Path(*Path(each.filename).parts[-2:])}:{each.lineno} {each.name}" for each in frames],
        "cause": _described(fault.__cause__),
    }
