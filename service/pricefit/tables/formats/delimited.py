"""Delimited text. Polars parses the blocks that are regular CSV, and the lenient `csv` module the others."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import batched, islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import polars as pl

from pricefit.tables.formats import quotes
from pricefit.tables.formats.delimiters import find_delimiter
from pricefit.tables.formats.encodings import as_utf8, not_encoded_as
from pricefit.tables.formats.grid import HEAD_ROWS, OVERFLOW, Grid, PlainTypes, Row, SourceFile, series_to_text, to_text
from pricefit.tables.formats.growing import open_growing, open_growing_text
from pricefit.tables.threads import in_order

if TYPE_CHECKING:
    from _csv import Reader

_LONE_RETURN = re.compile(b"\r[^\n]").search
_UNQUOTED_ASCII = b"\t\r\n" + bytes(range(32, 127)).replace(b'"', b"")
_AS_THEY_ARE = {str, int, bool, date, type(None)}  # the csv module spells these as `to_text` does
_ROWS_AT_ONCE = 1_000
_BLOCK_BYTES = 8 * 2**20
_BLOCK_BYTES_PER_COLUMN = 16 * 2**10  # a wide table's blocks still hold many rows
_MOST_LINES_IN_A_CELL = 10_000

csv.field_size_limit(2**30)


def open_text(source: SourceFile) -> Grid:
    path, notes = as_utf8(source)
    text = DelimitedText(path, find_delimiter(path, source.options.delimiter))
    # Spreadsheets separate with semicolons where the comma is the decimal mark.
    return Grid(text.head(), text.frames, usual_decimal="," if text.delimiter == ";" else ".", notes=notes)


def save_rows(rows: Iterator[Sequence[object]], path: Path) -> DelimitedText:
    """Writes rows of Python values as CSV, so that workbooks and JSON can use the same reader as text files."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        for batch in batched(rows, _ROWS_AT_ONCE, strict=False):
            # Polars turns a batch's floats into text faster than `to_text` does.
            floats = pl.Series([cell for row in batch for cell in row if type(cell) is float], dtype=pl.Float64)
            texts = iter(series_to_text(floats).to_list())
            csv.writer(file).writerows(
                [next(texts) if type(c) is float else c if type(c) in _AS_THEY_ARE else to_text(c) for c in row]
                for row in batch
            )
    return DelimitedText(path, ",", checks_quotes=False)


@dataclass(frozen=True)
class _Block:
    text: bytes
    quote: str | None = '"'
    is_regular: bool = True
    """Whether Polars would read its quotes rightly."""


@dataclass(frozen=True)
class DelimitedText:
    path: Path
    """UTF-8."""
    delimiter: str
    """A space stands for any run of spaces."""
    checks_quotes: bool = True

    def head(self) -> list[Row]:
        with open_growing_text(self.path, "utf-8-sig", "replace", newline="") as file:
            return list(islice(self._rows(file), HEAD_ROWS))

    def frames(self, skip: int, width: int, plain: PlainTypes) -> Iterator[pl.DataFrame]:
        def parsed(block: _Block) -> tuple[bytes, pl.DataFrame | None]:
            return block.text, self._regular(block.text, block.quote, width, plain) if block.is_regular else None

        row = skip + 1
        for block, frame in in_order(parsed, self._blocks(skip, max(_BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * width))):
            if frame is None or (self.checks_quotes and b'"' in block and quotes.needs_checking(frame, self.delimiter)):
                frame = self._irregular(block, width, row)
            row += frame.height
            yield frame

    def _rows(self, lines: Iterable[str]) -> Reader:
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

    def _blocks(self, skip: int, size: int) -> Iterator[_Block]:
        """Whole rows, about `size` bytes at a time."""
        with open_growing(self.path) as file:
            file.seek(self._offset(skip))
            while text := _whole_lines(file, size):
                if standard := quotes.standardised(text, self.delimiter):
                    yield _Block(standard)
                elif not quotes.opens_cells(text, self.delimiter):
                    yield _Block(text, quote=None)
                else:
                    text += self._rest_of_row(text, file)
                    standard = quotes.standardised(text, self.delimiter)
                    yield _Block(standard or text, is_regular=bool(standard))

    def _rest_of_row(self, block: bytes, file: BinaryIO) -> bytes:
        """The further lines of a quoted cell that the block ends in."""
        lines, rest = block.splitlines(keepends=True), list[bytes]()

        def all_lines() -> Iterator[bytes]:
            yield from lines
            for line in islice(file, _MOST_LINES_IN_A_CELL):
                rest.append(line)
                yield from line.splitlines(keepends=True)

        rows = self._rows(line.decode("latin-1") for line in all_lines())
        while rows.line_num < len(lines):
            next(rows)
        return b"".join(rest)

    def _regular(self, block: bytes, quote: str | None, width: int, plain: PlainTypes) -> pl.DataFrame | None:
        """The block as Polars reads it, unless it has a quirk that Polars refuses or would misread."""
        if b"\r" in block and _LONE_RETURN(block):
            return None
        if self.delimiter == " ":
            if block.translate(None, _UNQUOTED_ASCII):
                return None
            block = _single_spaced(block)
        # With decimal_comma, Polars also takes 1.234 for a fraction.
        decimal = "," if any(each.decimal == "," for each in plain.values()) and b"." not in block else "."
        numbers = {
            str(index): each
            for index, each in plain.items()
            if each.decimal in (None, decimal) and not each.may_be_code
        }
        for types in (numbers, {}):
            with suppress(pl.exceptions.PolarsError):
                return pl.read_csv(
                    block,
                    has_header=False,
                    separator=self.delimiter,
                    quote_char=quote,
                    schema={name: types[name].dtype if name in types else pl.String for name in map(str, range(width))},
                    null_values={name: each.missing for name, each in types.items() if each.missing} or None,
                    decimal_comma=decimal == ",",
                    missing_columns="insert",
                )
        return None

    def _irregular(self, block: bytes, width: int, first_row: int) -> pl.DataFrame:
        try:
            lines = io.StringIO(block.decode(), newline="").readlines()
        except UnicodeDecodeError as error:
            raise not_encoded_as("utf-8", error) from error
        rows, reader, start = [], self._rows(lines), 0
        for number, row in enumerate(reader, first_row):
            if self.checks_quotes and reader.line_num > start + 1:
                quotes.check_closed(lines[start : reader.line_num], row, number, self.delimiter, width)
            if self.checks_quotes and '"' in lines[start]:
                quotes.check_row(row, number, self.delimiter, width)
            start = reader.line_num
            rows.append([*row[:width], *[""] * (width - len(row)), "".join(row[width:]).strip()])
        schema = dict.fromkeys([*map(str, range(width)), OVERFLOW], pl.String)
        return pl.DataFrame(rows, schema, orient="row").select(pl.all().replace("", None))


def _whole_lines(file: BinaryIO, size: int) -> bytes:
    """Reads `size` bytes and on to the end of that line, in one read, since joining two would copy the block."""
    start = file.tell()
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
