"""Streams an uploaded file to disk, whether it is the body itself or a multipart form's `file`."""

import asyncio
import fcntl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any, BinaryIO

from fastapi import Depends, Request
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from pricefit.api.bodies import chunks
from pricefit.api.service import TheService
from pricefit.errors import InvalidError, quoted
from pricefit.settings import Settings

_FILE = {"type": "string", "format": "binary"}
FILE_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}},
            "application/octet-stream": {"schema": _FILE, "example": "sqft,price\n1000,200000\n1500,290000\n"},
        },
    }
}
"""The OpenAPI entry of a route that takes a file."""

EARLY_BYTES = 16 * 2**20
"""A reader may start once this much of a file has arrived. It needs that much to detect the encoding."""


def _scratch(service: TheService) -> Iterator[Path]:
    with service.store.scratch() as folder:
        yield Path(folder)


Scratch = Annotated[Path, Depends(_scratch)]
"""A temporary folder for one request, which lasts until the reply has been sent."""


@asynccontextmanager
async def receiving(request: Request, path: Path, settings: Settings) -> AsyncIterator[asyncio.Task[str]]:
    """Receives the upload into `path`. Enters once EARLY_BYTES or the whole file has arrived, and exits once all has.

    Yields the transfer's task, whose result is the user's name for the file. That must never be used as a path. If the
    transfer fails, its error replaces any error that came from reading a partial file.
    """
    under_way = asyncio.Event()
    transfer = asyncio.create_task(_receive(request, path, settings, under_way))
    transfer.add_done_callback(lambda _: under_way.set())
    try:
        await under_way.wait()
        if transfer.done():
            transfer.result()
        yield transfer
    except asyncio.CancelledError:  # the service is stopping
        transfer.cancel()
        raise
    finally:
        await transfer


async def _upload(request: Request, service: TheService, scratch: Scratch) -> Path:
    await _receive(request, scratch / "upload", service.settings, asyncio.Event())
    return scratch / "upload"


Uploaded = Annotated[Path, Depends(_upload)]
"""The path of the uploaded file, once all of it has arrived."""


async def _receive(request: Request, path: Path, settings: Settings, under_way: asyncio.Event) -> str:
    body = chunks(request.scope, request.receive, settings.max_upload_bytes, "PRICEFIT_MAX_UPLOAD_BYTES")
    kind, options = parse_options_header(request.headers.get("content-type"))
    with path.open("wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # tells a reader that more is to come
        form = _Form(file) if kind == b"multipart/form-data" else None
        try:
            sink = form.parser(options.get(b"boundary", b"-")) if form else file
            async for chunk in body:
                sink.write(chunk)
                if file.tell() > EARLY_BYTES:
                    under_way.set()
        except FormParserError as fault:
            raise InvalidError(f"The multipart form cannot be read: {fault}.", "malformed_form") from None
    if not form:
        return "table"
    if form.name is None or not form.is_complete:
        raise InvalidError("The form holds no whole file. Send it as: curl -F file=@sales.csv", "malformed_form")
    return form.name


class _Form:
    """Writes a multipart form's file straight to `file`. Starlette's parser would write a temporary copy first."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.is_complete = file, False
        self.name: str | None = None
        self._headers = bytearray()

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": self._headers.clear,
                "on_header_value": lambda data, start, end: self._headers.extend(data[start:end]),
                "on_header_end": lambda: self._headers.extend(b"\n"),
                "on_headers_finished": self._begin_file,
                "on_part_data": self._write,
                "on_end": self._end,
            },
        )

    def _begin_file(self) -> None:
        headers = map(parse_options_header, bytes(self._headers).split(b"\n"))
        disposition = next((options for kind, options in headers if kind == b"form-data"), {})
        field = disposition.get(b"name", b"").decode(errors="replace")
        if field != "file" or self.name is not None:
            raise InvalidError(
                f'The form may hold one field, "file", but it has {quoted(field)} too. Options go in the query.',
                "unknown_option",
                field=field,
            )
        self.name = disposition.get(b"filename", b"table").decode(errors="replace")[:255]

    def _write(self, data: bytes, start: int, end: int) -> None:
        self.file.write(memoryview(data)[start:end])

    def _end(self) -> None:
        self.is_complete = True
