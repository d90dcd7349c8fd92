"""Users' files are read in processes of their own, which stay warm between files and run at a low priority.

So the parsers take neither the API process's memory nor its interpreter, and can be held to caps: a workbook of
a few kilobytes can ask for gigabytes, and a parser in Rust that is refused them aborts.
"""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self, TypeVar, cast

import psutil
from anyio.from_thread import check_cancelled

from pricefit import logs
from pricefit.api.readers import tasks
from pricefit.errors import PricefitError, TooLargeError
from pricefit.processes import private_memory
from pricefit.settings import Settings

Result = TypeVar("Result")

NICENESS = 5
"""Behind requests, and ahead of trainers: someone is waiting for the reply."""
TRIES = 3
"""Enough to get past each idle reader to a new one."""
WATCH_SECONDS = 0.02
DISK_GROWTH = 8
"""A cell of one byte is stored in eight."""
MAX_GROWTH = 0.1
"""A reader that has grown by this share of its cap is replaced, since that would count against the next file."""

_SPAWN = multiprocessing.get_context("spawn")


class _ReaderDiedError(Exception):
    pass


class _Reader:
    """One process, used by one thread at a time."""

    def __init__(self) -> None:
        self.idle_memory = 0
        """What it held after its first task, which reads no table."""
        self._pipe, theirs = _SPAWN.Pipe()
        self.process = _SPAWN.Process(target=tasks.serve, args=[theirs], daemon=True)
        with theirs:
            self.process.start()
        psutil.Process(self.process.pid).nice(os.nice(0) + NICENESS)  # from here, so that it covers the imports too

    def run(self, task: Callable[[], Result], watch: Callable[[], None] | None = None) -> Result:
        """`watch` is called now and then, and ends the process by raising. So does cancelling the request."""
        try:
            self._pipe.send((task, logs.request_id.get()))
            while not self._pipe.poll(WATCH_SECONDS):
                check_cancelled()
                if watch:
                    watch()
            outcome = self._pipe.recv()
        except BaseException as fault:
            self.end()
            if isinstance(fault, EOFError | ConnectionError):
                raise _ReaderDiedError from None
            raise
        self.idle_memory = self.idle_memory or self.memory()
        if isinstance(outcome, Exception):
            raise outcome
        return cast(Result, outcome)

    def memory(self) -> int:
        with suppress(psutil.NoSuchProcess):
            return private_memory(self.process.pid)
        return 0

    def end(self) -> None:
        self.process.kill()
        self.process.join()


class ReaderPool:
    """An API process's readers: as many as it has had files at once. Leaving the context ends them all."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._idle: list[_Reader] = []
        self._busy: set[_Reader] = set()
        self._lock, self._is_closed = threading.Lock(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_closed = True
            for reader in (*self._idle, *self._busy):
                reader.end()

    def warm(self) -> None:
        """Starts a reader if there is none, without waiting for it. Should that fail, the next file says why."""
        with self._lock, suppress(OSError):
            if not (self._idle or self._busy or self._is_closed):
                self._idle.append(_Reader())

    def read(self, file: Path, task: Callable[[], Result]) -> Result:
        """Blocks. `task` must pickle, and write only beside `file`. Delimited text streams, so it needs no caps."""
        for _ in range(TRIES):
            with self._borrowed() as reader, suppress(_ReaderDiedError):  # dead before it began, so another may try
                streams = reader.run(partial(tasks.is_delimited, file))
                try:
                    return reader.run(task, None if streams else partial(self._check_growth, reader, file.parent))
                except _ReaderDiedError:
                    raise (_died() if streams else self._out_of_memory()) from None
        raise _died()

    @contextmanager
    def _borrowed(self) -> Iterator[_Reader]:
        with self._lock:
            if self._is_closed:
                raise _died()
            self._busy.add(reader := self._idle.pop() if self._idle else _Reader())
        try:
            yield reader
        finally:
            if reader.memory() - reader.idle_memory > MAX_GROWTH * self._settings.max_reading_bytes:
                reader.end()
            with self._lock:
                self._busy.remove(reader)
                if reader.process.is_alive():
                    self._idle.append(reader)
            self.warm()

    def _check_growth(self, reader: _Reader, folder: Path) -> None:
        if reader.memory() > self._settings.max_reading_bytes:
            raise self._out_of_memory()
        limit = self._settings.max_upload_bytes
        with suppress(FileNotFoundError):  # it has just removed a working file
            if sum(path.stat().st_size for path in folder.rglob("*")) > DISK_GROWTH * limit:
                raise TooLargeError(f"Unpacked, the file is larger than {limit:,} bytes (PRICEFIT_MAX_UPLOAD_BYTES).")

    def _out_of_memory(self) -> TooLargeError:
        return TooLargeError(
            f"Reading the file takes over {self._settings.max_reading_bytes:,} bytes of memory "
            "(PRICEFIT_MAX_READING_BYTES). Save the table as CSV, which is read a piece at a time."
        )


def _died() -> PricefitError:
    message = "The process that was reading the file died, perhaps for lack of memory. Send the file again."
    return PricefitError(message, "reader_died")
