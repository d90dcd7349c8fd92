"""Which format a file is, told by its first bytes, and the boundary at which parsers' errors become ours."""

import errno
import gzip
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import BufferedIOBase
from pathlib import Path
from typing import IO

import polars as pl

from pricefit.errors import PricefitError, quoted
from pricefit.tables.formats.delimited import open_text
from pricefit.tables.formats.grid import Grid, PlainTypes, SourceFile, unreadable
from pricefit.tables.formats.growing import open_growing, wait_until_whole
from pricefit.tables.formats.json_rows import open_json
from pricefit.tables.formats.parquet import open_parquet
from pricefit.tables.formats.workbooks import open_workbook, open_xls

_MOST_WRAPPERS = 3
_DISK_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EMFILE, errno.EACCES, errno.EROFS}
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}


@dataclass(frozen=True)
class Format:
    name: str
    signature: bytes
    """A regular expression for the file's first bytes."""
    open: Callable[[SourceFile], Grid]


def is_delimited(path: Path) -> bool:
    return _format_of(path).open is open_text


def _format_of(path: Path) -> Format:
    with open_growing(path) as file:
        start = file.read(1024)
    if not start:
        raise unreadable("The file is empty.")
    return next(each for each in FORMATS if re.match(each.signature, start))


def open_grid(source: SourceFile) -> Grid:
    form = _format_of(source.path)
    if form.open is not open_text:
        wait_until_whole(source.path)
    with _as_unreadable(form):
        grid = form.open(source)

    def frames(skip: int, width: int, plain: PlainTypes) -> Iterator[pl.DataFrame]:
        with _as_unreadable(form):
            yield from grid.frames(skip, width, plain)

    return replace(grid, frames=frames)


@contextmanager
def _as_unreadable(form: Format) -> Iterator[None]:
    """Parsers raise almost anything at a damaged file, and those written in Rust may panic."""
    try:
        yield
    except PricefitError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit:
        raise
    except BaseException as error:
        if isinstance(error, OSError) and error.errno in _DISK_FAULTS:
            raise
        message = f"The file cannot be read as {form.name}: {quoted(error)}. Save or export it again."
        raise unreadable(message) from error


def _open_gzip(source: SourceFile) -> Grid:
    with gzip.open(source.path) as packed:
        return _open_unpacked(packed, source)


def _open_zip(source: SourceFile) -> Grid:
    with zipfile.ZipFile(source.path) as archive:
        source.check_size(sum(member.file_size for member in archive.infolist()))
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            return open_workbook(source)
        # macOS adds hidden files to every zip.
        names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.[^/]*$", name)]
        if len(names) != 1:
            raise unreadable(f"The zip holds {len(names)} files. Send one table at a time.")
        with archive.open(names[0]) as packed:
            return _open_unpacked(packed, source)


def _open_unpacked(packed: IO[bytes] | BufferedIOBase, source: SourceFile) -> Grid:
    if source.wrappers == _MOST_WRAPPERS:
        raise unreadable("The file is an archive of archives. Unpack it first.")
    path = source.scratch / f"unpacked-{source.wrappers}"
    with path.open("wb") as file:
        while block := packed.read(2**20):
            source.check_size(file.tell() + len(block))
            file.write(block)
    return open_grid(replace(source, path=path, wrappers=source.wrappers + 1))


def _refuse(source: SourceFile) -> Grid:
    raise unreadable("The file is a web page, XML or PDF. Save its table as CSV or xlsx.")


_BOM = rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?"
FORMATS = (
    Format("gzip", rb"\x1f\x8b", _open_gzip),
    Format("a workbook or zip", rb"PK(\x03\x04|\x05\x06)", _open_zip),
    Format("an Excel workbook", rb"\xd0\xcf\x11\xe0|\x09[\x00\x02\x04\x08][\x04-\x10]\x00[\x00-\x07]", open_xls),
    Format("Parquet", rb"PAR1[\x00-\x08\x15-\x1f]", open_parquet),
    Format("JSON", _BOM + rb'(\s*(//|```).*\n)*[\s\0]*(\[[\s\0]*[\[\]{]|\{[\s\0]*["\'}])', open_json),
    Format("a document", _BOM + rb"(?i:\s*<(\?xml|!doctype|html|table)|%PDF-)", _refuse),
    Format("delimited text", b"", open_text),
)
