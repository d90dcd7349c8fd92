"""Parquet. Its numbers never pass through text unless they turn out to be labels."""

import json
import os
import re
from collections.abc import Iterator
from datetime import date
from typing import cast

import polars as pl

from pricefit.errors import quoted
from pricefit.tables.formats.grid import HEAD_ROWS, Grid, PlainTypes, SourceFile, series_to_text
from pricefit.tables.notes import file_note

os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"  # or it refuses a file with an offset such as +05:30

_BATCH_CELLS = 4_000_000
_MOST_DIGITS = 38  # of a decimal that Polars can read
_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)")
_PERIODS = {
    "D": (date(1970, 1, 1), 1, "d"),
    "W-SUN": (date(1969, 12, 22), 7, "d"),
    "M": (date(1970, 1, 1), 1, "mo"),
    "Q-DEC": (date(1970, 1, 1), 3, "mo"),
    **dict.fromkeys(["Y-DEC", "A-DEC"], (date(1970, 1, 1), 12, "mo")),
}
"""By pandas' name for a frequency: the start of period 0, and a period's length and unit."""


def open_parquet(source: SourceFile) -> Grid:
    table = pl.scan_parquet(source.path, glob=False)
    schema = table.collect_schema()
    source.check_width(len(schema))
    rows = table.select(pl.len()).collect().item()
    source.check_size(rows * len(schema))  # no text could hold a cell in less than a byte
    columns = {name: _simple(pl.nth(index), dtype) for index, (name, dtype) in enumerate(schema.items())}
    kept = {name: cells for name, cells in columns.items() if cells is not None}
    table = table.select(cells.alias(str(index)) for index, cells in enumerate(kept.values()))

    def frames(skip: int, width: int, plain: PlainTypes) -> Iterator[pl.DataFrame]:
        size = _BATCH_CELLS // width
        for start in range(skip, rows, size):
            frame = table.slice(start, size).collect()
            yield pl.DataFrame([cells if int(cells.name) in plain else series_to_text(cells) for cells in frame])

    head = [series_to_text(cells).fill_null("").to_list() for cells in table.head(HEAD_ROWS).collect()]
    notes = [
        file_note("column_skipped", f"Column {quoted(name)} was left out: its type, {quoted(dtype)}, cannot be read")
        for name, dtype in schema.items()
        if name not in kept
    ]
    return Grid([list(row) for row in zip(*head, strict=True)], frames, [*kept], typed=True, notes=notes)


def _simple(cells: pl.Expr, dtype: pl.DataType) -> pl.Expr | None:
    """As integers, float64 or text; None for a type whose cells are not single values, or that Polars cannot read."""
    if isinstance(dtype, pl.Date | pl.Datetime):  # a database's "infinity" is beyond what Polars can spell
        cells = pl.when(cells.dt.epoch("d").is_between(-(10**6), 3 * 10**6)).then(cells)
    match dtype:
        case pl.BaseExtension() if dtype.ext_name() == "pandas.period":
            return _period_start(cells.ext.storage(), json.loads(dtype.ext_metadata() or "{}").get("freq"))
        case pl.BaseExtension():
            return _simple(cells.ext.storage(), cast(pl.DataType, dtype.ext_storage()))
        case pl.Datetime() if offset := _OFFSET.fullmatch(dtype.time_zone or ""):
            minutes = int(f"{offset[1]}1") * (60 * int(offset[2]) + int(offset[3]))
            utc = cells.to_physical().cast(pl.Datetime(dtype.time_unit))
            return (utc + pl.duration(minutes=minutes)).cast(pl.String)
        case pl.Decimal() if (dtype.precision or 0) > _MOST_DIGITS:
            return None
        case pl.Duration():
            return cells.dt.total_seconds()
    if dtype.is_nested() or dtype == pl.Binary:
        return None
    return cells if dtype.is_integer() else cells.cast(pl.Float64 if dtype.is_numeric() else pl.String)


def _period_start(ordinals: pl.Expr, frequency: str) -> pl.Expr | None:
    if frequency not in _PERIODS:
        return None
    origin, length, unit = _PERIODS[frequency]
    return pl.lit(origin).dt.offset_by((ordinals * length).cast(pl.String) + unit).cast(pl.String)
