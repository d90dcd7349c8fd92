"""Delimited text. Polars parses the blocks that are regular CSV, and the lenient `csv` module the others."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import polars as pl

from pricefit.errors import quoted
from pricefit.tables.formats.delimiters import find_delimiter
from pricefit.tables.formats.encodings import as_utf8, not_encoded_as
from pricefit.tables.formats.grid import HEAD_ROWS, OVERFLOW, Grid, PlainTypes, Row, SourceFile, to_text, unreadable
from pricefit.tables.threads import in_order

_LONE_RETURN = re.compile(b"\r[^\n]").search
_UNQUOTED_ASCII = b"\t\r\n" + bytes(range(32, 127)).replace(b'"', b"")
_AS_THEY_ARE = {str, int, type(None)}  # the csv module spells these as `to_text` does
_BLOCK_BYTES = 8 * 2**20
_BLOCK_BYTES_PER_COLUMN = 16 * 2**10  # a wide table's blocks still hold many rows
_MOST_LINES_IN_A_CELL = 1000

csv.field_size_limit(2**30)


def open_text(source: SourceFile) -> Grid:
    path, notes = as_utf8(source)
    text = DelimitedText(path, find_delimiter(path, source.options.delimiter))
    # Spreadsheets separate with semicolons where the comma is the decimal mark.
    return Grid(text.head(), text.frames, usual_decimal="," if text.delimiter == ";" else ".", notes=notes)


def save_rows(rows: Iterable[Iterable[object]], path: Path) -> "DelimitedText":
    """Typed rows as delimited text, which lets every format share one fast reader."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file).writerows(
            [cell if type(cell) in _AS_THEY_ARE else to_text(cell) for cell in row] for row in rows
        )
    return DelimitedText(path, ",")


@dataclass(frozen=True)
class DelimitedText:
    path: Path
    """UTF-8."""
    delimiter: str
    """A space stands for any run of spaces."""

    def head(self) -> list[Row]:
        with self.path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            return list(islice(self._rows(file), HEAD_ROWS))

    def frames(self, skip: int, width: int, plain: PlainTypes) -> Iterator[pl.DataFrame]:
        row = skip + 1
        blocks = self._blocks(skip, max(_BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * width))
        for block, frame in in_order(lambda block: (block, self._regular(block, width, plain)), blocks):
            if frame is None:
                frame = self._irregular(block, width, row)
            row += frame.height
            yield frame

    def _rows(self, lines: Iterable[str]) -> Iterator[Row]:
        if self.delimiter == " ":
            lines = (line.replace("\t", " ").strip() for line in lines)
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)

    def _offset(self, rows: int) -> int:
        """The byte at which the first `rows` rows end."""
        with self.path.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            for _ in islice(self._rows(iter(file.readline, "")), rows):
                pass
            start = file.tell()
        return start % 2**64  # above these bits, `tell` packs the decoder's state

    def _blocks(self, skip: int, size: int) -> Iterator[bytes]:
        """Whole rows, about `size` bytes at a time."""
        with self.path.open("rb") as file:
            start = self._offset(skip)
            while block := _whole_lines(file, start, size):
                pieces, quotes = [block], block.count(b'"') if b'"' in block else 0
                while quotes % 2 and len(pieces) < _MOST_LINES_IN_A_CELL - 1:
                    pieces.append(file.readline())
                    quotes += pieces[-1].count(b'"')
                start = file.tell()
                yield b"".join(pieces)

    def _regular(self, block: bytes, width: int, plain: PlainTypes) -> pl.DataFrame | None:
        """The block as Polars reads it, unless it has a quirk that Polars refuses or would misread."""
        if (b'"' in block and f'{self.delimiter} "'.encode() in block) or (b"\r" in block and _LONE_RETURN(block)):
            return None
        if self.delimiter == " ":
            if block.translate(None, _UNQUOTED_ASCII):
                return None
            block = _single_spaced(block)
        for types in (plain, {}):
            with suppress(pl.exceptions.PolarsError):
                return pl.read_csv(
                    block,
                    has_header=False,
                    separator=self.delimiter,
                    schema={str(index): types.get(index, pl.String) for index in range(width)},
                    missing_columns="insert",
                )
        return None

    def _irregular(self, block: bytes, width: int, first_row: int) -> pl.DataFrame:
        try:
            lines = io.StringIO(block.decode(), newline="")
        except UnicodeDecodeError as error:
            raise not_encoded_as("utf-8", error) from error
        rows = []
        for number, row in enumerate(self._rows(lines), first_row):
            self._check_quotes(row, width, number)
            rows.append([*row[:width], *[""] * (width - len(row)), "".join(row[width:]).strip()])
        schema = dict.fromkeys([*map(str, range(width)), OVERFLOW], pl.String)
        return pl.DataFrame(rows, schema, orient="row").select(pl.all().replace("", None))

    def _check_quotes(self, row: Row, width: int, number: int) -> None:
        """A quote that is never closed swallows the rows that follow it."""
        if "\n" not in "".join(row):
            return
        for index, cell in enumerate(row):
            first, _, rest = cell.partition("\n")
            counts = first.count(self.delimiter) + index, rest.partition("\n")[0].count(self.delimiter)
            if rest and min(counts) >= max(1, width - 1):
                message = f"Row {number}: the quote before {quoted(first.strip())} is never closed. Remove it."
                raise unreadable(message, row=number)


def _whole_lines(file: BinaryIO, start: int, size: int) -> bytes:
    """`size` bytes and the rest of that line. Its end is found first, since joining the two would copy them."""
    file.seek(start + size)
    rest = len(file.readline())
    file.seek(start)
    return file.read(size + rest)


def _single_spaced(block: bytes) -> bytes:
    """With one space between cells, and none at either end of a line."""
    block = block.translate(bytes.maketrans(b"\t\r", b"  "))
    while b"  " in block:
        block = block.replace(b"  ", b" ")
    return block.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip(b" ")
