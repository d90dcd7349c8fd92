"""Reads a packed file in a process of its own, under caps on memory and disk.

A workbook of a few kilobytes can ask its parser for gigabytes, and a parser in Rust that is refused them aborts.
"""

import multiprocessing
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TypeVar, cast

import psutil

from pricefit import logs
from pricefit.api.failures import translated
from pricefit.errors import PricefitError, TooLargeError
from pricefit.processes import die_with_parent, private_memory
from pricefit.settings import Settings

Result = TypeVar("Result")

WATCH_SECONDS = 0.02
DISK_GROWTH = 8
"""A cell of one byte is stored in eight."""


def read_safely(file: Path, settings: Settings, read: Callable[[], Result]) -> Result:
    """`read` must pickle, and write only beside `file`. Delimited text streams, so it needs no such care."""
    from pricefit.tables.formats import is_delimited

    if is_delimited(file):
        return read()
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    reader = context.Process(target=_read, args=[read, theirs, logs.request_id.get()], daemon=True)
    with ours:
        with theirs:
            reader.start()
        try:
            while not ours.poll(WATCH_SECONDS):
                _check_growth(reader.pid, file.parent, settings)
            outcome = ours.recv()
        except EOFError:
            raise _out_of_memory(settings) from None
        finally:
            reader.kill()
            reader.join()
    if isinstance(outcome, PricefitError):
        raise outcome
    return cast(Result, outcome)


def _read(read: Callable[[], object], results: Connection, request_id: str | None) -> None:
    die_with_parent()
    for stop in (signal.SIGINT, signal.SIGTERM):  # a signal to the whole group must not cut a drain short
        signal.signal(stop, signal.SIG_IGN)
    logs.configure("error")
    logs.request_id.set(request_id)
    os.nice(5)
    try:
        results.send(read())
    except MemoryError:
        return
    except Exception as fault:
        results.send(translated(fault))


def _check_growth(pid: int | None, folder: Path, settings: Settings) -> None:
    with suppress(psutil.NoSuchProcess, FileNotFoundError):  # it has just ended, or removed a working file
        if private_memory(pid) > settings.max_reading_bytes:
            raise _out_of_memory(settings)
        if sum(path.stat().st_size for path in folder.rglob("*")) > DISK_GROWTH * settings.max_upload_bytes:
            raise TooLargeError(
                f"Unpacked, the file is larger than {settings.max_upload_bytes:,} bytes (PRICEFIT_MAX_UPLOAD_BYTES)."
            )


def _out_of_memory(settings: Settings) -> TooLargeError:
    return TooLargeError(
        f"Reading the file takes over {settings.max_reading_bytes:,} bytes of memory (PRICEFIT_MAX_READING_BYTES). "
        "Save the table as CSV, which is read a piece at a time."
    )
