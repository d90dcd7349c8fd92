"""Files that are read while they are still arriving. Their writer holds an exclusive `flock` until it has finished."""

import fcntl
import io
import time
from pathlib import Path
from typing import Any

_POLL_SECONDS = 0.005


class _GrowingFile(io.FileIO):
    def readinto(self, buffer: Any) -> int:
        while not (size := super().readinto(buffer)):
            try:
                fcntl.flock(self, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(_POLL_SECONDS)
            else:
                return super().readinto(buffer) or 0
        return size


def open_growing(path: Path) -> io.BufferedReader:
    """A read of so many bytes, or of a line, waits for them if the writer has not finished."""
    return io.BufferedReader(_GrowingFile(path))


def open_growing_text(
    path: Path, encoding: str, errors: str = "strict", newline: str | None = None
) -> io.TextIOWrapper:
    return io.TextIOWrapper(open_growing(path), encoding, errors, newline)


def wait_until_whole(path: Path) -> None:
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
