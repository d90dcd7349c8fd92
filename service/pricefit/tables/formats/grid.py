"""What every format is opened as: rows of cells, with no opinion yet on headers or types."""

import re
from collections.abc import Iterator, Mapping, Sequence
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
from pricefit.tables.tolerance import Occurrences

Row = list[str]


@dataclass(frozen=True)
class PlainType:
    """How a column that is expected to hold only plain numbers is written."""

    decimal: Mark | None
    """None for whole numbers."""
    missing: str = ""
    """The word that stands for a gap, such as NA."""
    may_be_code: bool = False
    """Whether the numbers have one width, as postcodes do, so that a leading zero must not be lost."""

    @property
    def dtype(self) -> pl.DataType:
        return pl.Float64() if self.decimal else pl.Int64()


PlainTypes = Mapping[int, PlainType]
"""By the column's position."""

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
    uncalculated: Mapping[int, Occurrences] = field(default_factory=dict)
    """By column, the formulas that have no result, and whose cells are therefore blank."""


@dataclass(frozen=True)
class SourceFile:
    path: Path
    scratch: Path
    """An empty folder for working files."""
    options: ReadOptions
    settings: Settings
    inherited_types: Sequence[str] = ()
    """As `options.types`, from an earlier reading of the file. Those of columns that are gone are ignored."""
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
"""Matches a number that `to_text` padded. Its group is the number as it was."""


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
