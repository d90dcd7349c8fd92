"""Whether the quotes in delimited text follow RFC 4180, and whether one has swallowed rows of the table."""

import csv
import re

import numpy as np
import polars as pl

from pricefit.errors import InvalidError, quoted
from pricefit.tables.formats.grid import Row, to_text, unreadable

_NUMBER = re.compile(r"\W*\d[\d\W]*").fullmatch


def standardised(block: bytes, delimiter: str) -> bytes | None:
    """The block without a space between a delimiter and an opening quote; None if it is then still not standard.

    By the standard, each quote opens a cell, closes it, or is doubled within it.
    """
    if b'"' not in block:
        return block
    text = np.frombuffer(b"\n" + block + b"\n", np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    before = quotes[::2] - 1
    is_space = (text[before] == ord(" ")) & (text[before - 1] == ord(delimiter))
    outside = np.concatenate([text[before - is_space], text[quotes[1::2] + 1]])
    if len(quotes) % 2 or outside.tobytes().translate(None, f'{delimiter}"\r\n'.encode()):
        return None
    return np.delete(text, before[is_space])[1:-1].tobytes() if is_space.any() else block


def opens_cells(block: bytes, delimiter: str) -> bool:
    """Whether any quote starts a cell. Others, such as inch marks, are just text."""
    return block.startswith(b'"') or any(f'{before}"'.encode() in block for before in f"{delimiter} \r\n")


def check_closed(lines: list[str], row: Row, number: int, delimiter: str, width: int) -> None:
    """Refuses a row of several `lines` that breaks the standard, if a cell of it starts with what look like rows."""
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        for index, cell in enumerate(row):
            first, _, rest = cell.partition("\n")
            counts = first.count(delimiter) + index, rest.partition("\n")[0].count(delimiter)
            if rest and min(counts) >= max(1, width - 1):
                raise _swallowing(number, first, "is never closed") from None
    check_row(row, number, delimiter, width)


def check_frame(frame: pl.DataFrame, first_row: int, delimiter: str) -> None:
    """`check_row` for each row that could fail it."""
    text = pl.col(pl.String)
    spans_rows = text.str.contains("\n", literal=True) & (
        text.str.count_matches(delimiter, literal=True) >= frame.width - 1
    )
    for number, *cells in (
        frame.with_row_index("row", first_row).filter(pl.any_horizontal(False, spans_rows)).iter_rows()
    ):
        check_row(list(map(to_text, cells)), number, delimiter, frame.width)


def check_row(row: Row, number: int, delimiter: str, width: int) -> None:
    """Two stray quotes, such as ditto marks, make a valid cell of the rows between them.

    Such a cell splits into lines of the table's width. Unlike prose, those have numbers in the same columns.
    """
    for index, cell in enumerate(row):
        if "\n" not in cell or width < 2:
            continue
        first, *middle, last = (line.rstrip("\r").split(delimiter) for line in cell.split("\n"))
        rows = [row[:index] + first, *(each for each in middle if each != [""]), last + row[index + 1 :]]
        if all(len(each) == width for each in rows):
            unquoted = set(range(width)) - {index, len(last) - 1}
            top, bottom = ({at for at in unquoted if _NUMBER(each[at])} for each in (rows[0], rows[-1]))
            if not (first[0] or last[-1]) or (middle and top and top == bottom):
                raise _swallowing(number, delimiter.join(first), f"makes one cell of {len(rows)} rows")


def _swallowing(number: int, text: str, fault: str) -> InvalidError:
    place = f"before {quoted(text.strip())}" if text.strip() else "at its end"
    message = f"Row {number}: the quote {place} {fault}. Remove it, or if it is a ditto mark, write out the value."
    return unreadable(message, row=number)
