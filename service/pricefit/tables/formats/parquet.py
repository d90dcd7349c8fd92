"""Parquet. Its numbers never pass through text unless they turn out to be labels."""

from collections.abc import Iterator

import polars as pl

from pricefit.errors import quoted
from pricefit.schemas.common import Note
from pricefit.tables.formats.grid import HEAD_ROWS, Grid, PlainTypes, SourceFile, series_to_text

_BATCH_CELLS = 4_000_000


def open_parquet(source: SourceFile) -> Grid:
    table = pl.scan_parquet(source.path, glob=False)
    schema = table.collect_schema()
    source.check_width(len(schema))
    rows = table.select(pl.len()).collect().item()
    source.check_size(rows * len(schema))  # no text could hold a cell in less than a byte
    skipped = [name for name, dtype in schema.items() if dtype.is_nested() or dtype == pl.Binary]
    names = [name for name in schema if name not in skipped]
    table = table.select(
        _simple(pl.nth(schema.names().index(name)), schema[name]).alias(str(index)) for index, name in enumerate(names)
    )

    def frames(skip: int, width: int, plain: PlainTypes) -> Iterator[pl.DataFrame]:
        size = _BATCH_CELLS // width
        for start in range(skip, rows, size):
            frame = table.slice(start, size).collect()
            yield pl.DataFrame(cells if int(cells.name) in plain else series_to_text(cells) for cells in frame)

    head = [series_to_text(cells).fill_null("").to_list() for cells in table.head(HEAD_ROWS).collect()]
    notes = [
        Note(code="column_skipped", message=f"Column {quoted(name)} was left out: its cells are not single values.")
        for name in skipped
    ]
    return Grid([list(row) for row in zip(*head, strict=True)], frames, names, typed=True, notes=notes)


def _simple(cells: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """As integers, float64 or text."""
    if dtype.is_integer():
        return cells
    if dtype.is_numeric():
        return cells.cast(pl.Float64)
    return cells.dt.total_seconds() if dtype == pl.Duration else cells.cast(pl.String)
