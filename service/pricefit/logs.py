"""The log: one JSON object a line, on standard error, with nothing of any user's data."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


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
        "reason": fault.strerror if isinstance(fault, OSError) else getattr(fault, "sqlite_errorname", None),
        "stack": [f"{Path(*Path(each.filename).parts[-2:])}:{each.lineno} {each.name}" for each in frames],
        "cause": _described(fault.__cause__),
    }
