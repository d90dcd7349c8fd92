"""Streams an uploaded file to disk, whether it is the body itself or a multipart form's `file`."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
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
"""The OpenAPI entry of a route that takes an `Uploaded`."""


@dataclass(frozen=True)
class UploadedFile:
    path: Path
    """In a folder of its own, which lasts until the reply has been sent."""
    name: str
    """What the user's file was called. It is only ever shown, never used as a path."""

    def digest(self, options: str) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, lambda: hashlib.sha256(options.encode())).hexdigest()


def _scratch(service: TheService) -> Iterator[Path]:
    with service.store.scratch() as folder:
        yield Path(folder)


async def _upload(request: Request, service: TheService, scratch: Annotated[Path, Depends(_scratch)]) -> UploadedFile:
    path = scratch / "upload"
    return UploadedFile(path, await _receive(request, path, service.settings))


Uploaded = Annotated[UploadedFile, Depends(_upload)]


async def _receive(request: Request, path: Path, settings: Settings) -> str:
    body = chunks(request.scope, request.receive, settings.max_upload_bytes, "PRICEFIT_MAX_UPLOAD_BYTES")
    kind, options = parse_options_header(request.headers.get("content-type"))
    with path.open("wb") as file:
        if kind != b"multipart/form-data":
            async for chunk in body:
                file.write(chunk)
            return "table"
        form = _Form(file)
        try:
            parser = form.parser(options.get(b"boundary", b"-"))
            async for chunk in body:
                parser.write(chunk)
        except FormParserError as fault:
            raise InvalidError(f"The multipart form cannot be read: {fault}.", "malformed_form") from None
    if form.name is None or not form.is_complete:
        raise InvalidError("The form holds no whole file. Send it as: curl -F file=@sales.csv", "malformed_form")
    return form.name


class _Form:
    """Starlette's form parser would spool the file to the system's temporary folder, to be copied again."""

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
