"""What every format is opened as: rows of cells, with no opinion yet on headers or types."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, time
from pathlib import Path
from typing import Protocol

import polars as pl

from pricefit.errors import InvalidError, TooLargeError
from pricefit.schemas.common import Note
from pricefit.schemas.datasets import ReadOptions
from pricefit.settings import Settings
from pricefit.tables.parse.cells import number_text
from pricefit.tables.parse.numerals import Mark

Row = list[str]
PlainTypes = Mapping[int, pl.DataType]
"""By position, the columns that are expected to hold only plain numbers: Int64 or Float64."""

HEAD_ROWS = 200
OVERFLOW = "overflow"


class Frames(Protocol):
    def __call__(self, skip: int, width: int, plain: PlainTypes) -> Iterator[pl.DataFrame]:
        """Every row after the first `skip`, blank ones too, in batches of bounded size.

        Columns are named "0" to `width - 1` and hold text, but those in `plain` may come as numbers.
        A batch with rows that are too long has their further cells in a column named OVERFLOW.
        """


@dataclass(frozen=True)
class Grid:
    head: list[Row]
    """The first rows."""
    frames: Frames
    names: Row | None = None
    """For formats that name their columns apart from the rows."""
    typed: bool = False
    """Whether the cells' text comes from `to_text`."""
    usual_decimal: Mark = "."
    """The decimal mark that such a file has if its cells do not say."""
    notes: list[Note] = field(default_factory=list)


@dataclass(frozen=True)
class SourceFile:
    path: Path
    scratch: Path
    """An empty folder for working files."""
    options: ReadOptions
    settings: Settings
    wrappers: int = 0
    """The number of archives that `path` was taken out of."""

    def check_size(self, unpacked_bytes: int) -> None:
        if unpacked_bytes > (limit := self.settings.max_upload_bytes):
            raise TooLargeError(
                f"Once unpacked, the file is over the limit of {limit:,} bytes. "
                "Split it into several tables, or raise PRICEFIT_MAX_UPLOAD_BYTES."
            )

    def check_width(self, columns: int) -> None:
        if columns > (limit := self.settings.max_columns):
            raise TooLargeError(
                f"The table has more than the limit of {limit:,} columns. Remove some, or raise PRICEFIT_MAX_COLUMNS."
            )


def unreadable(message: str, **details: object) -> InvalidError:
    return InvalidError(message, "unreadable_file", **details)


_LIKE_THOUSANDS = r"-?[1-9]\d{0,2}\.\d{3}"
_NEEDS_PADDING = re.compile(_LIKE_THOUSANDS).fullmatch
PADDED = f"^({_LIKE_THOUSANDS})0$"


def to_text(value: object) -> str:
    """A typed cell as text that means the same in every locale: 1.234 is padded to "1.2340"."""
    if isinstance(value, float):
        text = number_text(value)
        return text + "0" if text[-4:-3] == "." and _NEEDS_PADDING(text) else text
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else str(value)


def series_to_text(cells: pl.Series) -> pl.Series:
    """`to_text` for a whole column."""
    text = cells.cast(pl.String)
    if cells.dtype.is_float():
        return text.str.strip_suffix(".0").str.replace(f"^({_LIKE_THOUSANDS})$", "${1}0")
    return text
