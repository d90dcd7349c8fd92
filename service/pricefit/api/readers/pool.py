"""Users' files are read in separate processes, which are reused between files and run at a low priority.

So the parsers use neither the API process's memory nor its interpreter, and can be killed if they pass a limit. That
matters since a workbook of a few kilobytes can need gigabytes, and a Rust parser aborts if an allocation fails.
"""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self, cast

import psutil
from anyio.from_thread import check_cancelled

from pricefit import logs
from pricefit.api.readers import tasks
from pricefit.errors import PricefitError, TooLargeError
from pricefit.processes import private_memory
from pricefit.settings import Settings

NICENESS = 5
"""Readers get a lower priority than requests, but a higher one than trainers, since someone is waiting."""
TRIES = 3
"""Idle readers may have died. This many tries are enough to get past them all to a new one."""
WATCH_SECONDS = 0.02
DISK_GROWTH = 8
"""A stored table may be this many times the upload limit, since a cell of one byte is stored in eight."""
MAX_GROWTH = 0.1
"""A reader whose memory has grown by this share of its limit is replaced, so that the next file has enough room."""

_SPAWN = multiprocessing.get_context("spawn")


class _ReaderDiedError(Exception):
    pass


class _Reader:
    """One process, used by one thread at a time."""

    def __init__(self) -> None:
        self.idle_memory = 0
        """The bytes that the process held after its first task, which reads no table."""
        self._pipe, theirs = _SPAWN.Pipe()
        self.process = _SPAWN.Process(target=tasks.serve, args=[theirs], daemon=True)
        with theirs:
            self.process.start()
        psutil.Process(self.process.pid).nice(os.nice(0) + NICENESS)  # set by the parent, to cover the imports too

    def run[Result](self, task: Callable[[], Result], watch: Callable[[], None] | None = None) -> Result:
        """Runs the task in the process and returns its result, calling `watch` periodically meanwhile.

        The process is killed if `watch` raises or the request is cancelled.
        """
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
    """An API process's readers, as many as the most files it has read at once. Leaving the context ends them all."""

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
        """Starts a reader if there is none, without waiting for it. A failure is left for the next read to report."""
        with self._lock, suppress(OSError):
            if not (self._idle or self._busy or self._is_closed):
                self._idle.append(_Reader())

    def read[Result](self, file: Path, task: Callable[[], Result]) -> Result:
        """Runs `task` in a reader, and blocks until it ends. It must be picklable, and write only in `file`'s folder.

        Its memory and disk use are limited, unless the file is delimited text, which is read a piece at a time.
        """
        for _ in range(TRIES):
            with self._borrowed() as reader, suppress(_ReaderDiedError):  # if it was already dead, try another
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
