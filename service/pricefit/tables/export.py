"""A user's file handed back as CSV with columns added, as `/predict/file` does."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from pricefit.schemas.common import Note
from pricefit.schemas.datasets import Cell, ReadOptions
from pricefit.settings import Settings
from pricefit.tables.body import Body
from pricefit.tables.cells import Reading, name_key
from pricefit.tables.grid import PADDED, Upload
from pricefit.tables.reading import TableFile
from pricefit.tables.table import Table

Rows = list[dict[str, Cell]]

_BATCH_CELLS = 100_000
_FORMULA = re.compile(r"[\t\r]|\s*[-=+@＝＋－＠]").match
_SIGNED_NUMBER = re.compile(r"\s*[-+][$€£]?[\d.,\s]*([eE][-+]?\d+)?[%€]?").fullmatch


def annotate(
    source: Path,
    options: ReadOptions,
    settings: Settings,
    like: Mapping[str, Reading],
    add: Callable[[Rows], Mapping[str, Sequence[Cell]]],
    out: Path,
) -> list[Note]:
    """Writes the rows of `source` to `out`, each followed by its cells of the columns that `add` returns.

    `add` gets batches of rows that `like`, by name key, reads rightly however the file spells them.
    A cell that could not be read reaches it as text. `out` is UTF-8 with the mark that Excel looks for.
    Returns the notes on how the file was read.
    """
    with TemporaryDirectory(dir=source.parent) as scratch, out.open("w", encoding="utf-8-sig", newline="") as file:
        original = TableFile.open(Upload(source, Path(scratch), options, settings))
        table = original.store(Path(scratch), like)
        names, writer, done = [column.name for column in table.columns], csv.writer(file), 0
        for written in _as_written(original, table):
            rows = table.page(done, len(written))
            for row, cells in zip(rows, written, strict=True):
                row.update((name, cell) for name, cell in zip(names, cells, strict=True) if row[name] is None)
            added = add(rows)
            if not done:
                writer.writerow(map(_inert, [*_making_way(names, added), *added]))
            for cells, *more in zip(written, *added.values(), strict=True):
                writer.writerow(map(_inert, [*cells, *more]))
            done += len(written)
    return table.notes


def _as_written(original: TableFile, table: Table) -> Iterator[list[tuple[str | None, ...]]]:
    """Batches of the table's rows as the file has them."""
    slots = {name: str(slot) for slot, name in enumerate(original.layout.names)}
    cells = pl.col([slots[column.name] for column in table.columns])
    if original.grid.typed:
        cells = cells.str.replace(PADDED, "${1}")
    body = Body(original.grid, original.layout)
    for frame in body.frames({}, table.rows):
        body.refuse_long_rows()  # a sale must not vanish from a priced file
        for batch in frame.select(cells).iter_slices(max(1, _BATCH_CELLS // len(slots))):
            yield batch.rows()


def _making_way(names: list[str], added: Mapping[str, object]) -> Iterator[str]:
    """The added columns keep their names, so that a file which was priced before can be priced again."""
    reserved = set(map(name_key, added))
    taken = reserved.union(map(name_key, names))
    for name in names:
        if name_key(name) in reserved:
            while name_key(name) in taken:
                name += "_original"
        yield name


def _inert(cell: Cell) -> Cell:
    """An apostrophe keeps a spreadsheet from running the text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA(cell) and not _SIGNED_NUMBER(cell) else cell
