"""A text file's bytes → UTF-8."""

import shutil
from pathlib import Path

import chardet

from pricefit.errors import InvalidError, quoted
from pricefit.schemas import remedies
from pricefit.schemas.common import Note
from pricefit.tables.formats.grid import SourceFile, unreadable
from pricefit.tables.formats.growing import open_growing, open_growing_text
from pricefit.tables.notes import file_note

_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1254", "cp932", "gb18030", "big5", "cp949"),
)


def as_utf8(source: SourceFile) -> tuple[Path, list[Note]]:
    """The upload as UTF-8 with line feeds: itself, if it already is."""
    with open_growing(source.path) as file:
        sample = file.read(16 * 2**20)
    given = source.options.encoding
    encoding = given or chardet.detect(sample, max_bytes=len(sample), include_encodings=_ENCODINGS)["encoding"]
    if not encoding:
        raise unreadable("The file is not a table. Send delimited text, a workbook, Parquet or JSON.")
    if encoding in ("ascii", "utf-8") and sample.count(b"\r", 0, 2**20) <= sample.count(b"\n", 0, 2**20 + 1):
        return source.path, []
    path = source.scratch / "utf-8"
    try:
        with open_growing_text(source.path, encoding) as text, path.open("w", encoding="utf-8") as target:
            shutil.copyfileobj(text, target)
    except (LookupError, ValueError) as error:
        raise not_encoded_as(encoding, error) from error
    if given or encoding.lower().startswith(("utf", "ascii")):
        return path, []
    return path, [file_note("encoding", f"Read as {encoding}", encoding=None)]


def not_encoded_as(encoding: str, error: Exception) -> InvalidError:
    place = ""
    if isinstance(error, UnicodeDecodeError):
        near = error.object[max(0, error.start - 30) : error.end + 10].decode("ascii", "replace")
        place = f", near {quoted(near)}"
    finding = f"The file cannot be read as {quoted(encoding)}{place}."
    return remedies.reread(finding, "To try another encoding, such as cp1252", encoding=None).invalid("unreadable_file")
