"""Whether the quotes in delimited text follow RFC 4180, and whether one has swallowed rows of the table."""

import csv
import re

import numpy as np
import polars as pl

from pricefit.errors import InvalidError, quoted
from pricefit.tables.formats.grid import Row, unreadable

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


def needs_checking(frame: pl.DataFrame, delimiter: str) -> bool:
    """Whether any row could fail `check_row`."""
    suspects = [pl.lit(False)]
    for index, (name, dtype) in enumerate(frame.schema.items()):
        if dtype == pl.String:
            first_line = pl.col(name).filter(pl.col(name).str.contains("\n", literal=True)).str.extract("^(.*)")
            ends_row = first_line.str.count_matches(delimiter, literal=True) == frame.width - 1 - index
            suspects += ends_row.any(), pl.col(name).str.starts_with(delimiter).any()
    return bool(frame.select(pl.any_horizontal(suspects)).item())


def check_row(row: Row, number: int, delimiter: str, width: int) -> None:
    """Refuses a row in which two stray quotes, such as ditto marks, have made one cell of all between them.

    Such a cell splits into lines of the table's width. Unlike prose, those have numbers in the same columns.
    """
    for index, cell in enumerate(row):
        if width < 2 or not ("\n" in cell or cell.startswith(delimiter)):
            continue
        lines = [line.rstrip("\r").split(delimiter) for line in cell.split("\n")]
        are_dittos = not (lines[0][0].strip() or lines[-1][-1].strip())
        unquoted = set(range(width)) - {index, len(lines[-1]) - 1}
        lines[0] = row[:index] + lines[0]
        lines[-1] = lines[-1] + row[index + 1 :]
        rows = [lines[0], *(each for each in lines[1:-1] if each != [""]), lines[-1]][: len(lines)]
        if all(len(each) == width for each in rows):
            top, bottom = ({at for at in unquoted if _NUMBER(each[at])} for each in (rows[0], rows[-1]))
            if are_dittos or (len(rows) > 2 and top and top == bottom):
                joined = f"{len(rows)} rows" if len(rows) > 1 else "several"
                raise _swallowing(number, cell.partition("\n")[0], f"makes one cell of {joined}")


def _swallowing(number: int, text: str, fault: str) -> InvalidError:
    place = f"before {quoted(text.strip())}" if text.strip() else "at its end"
    message = f"Row {number}: the quote {place} {fault}. Remove it, or if it is a ditto mark, write out the value."
    return unreadable(message, row=number)
