"""A user's file handed back as CSV with columns added, as `/predict/file` does."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from pricefit.schemas.common import Note
from pricefit.schemas.datasets import Cell, ReadOptions
from pricefit.settings import Settings
from pricefit.tables.formats.grid import PADDED, SourceFile
from pricefit.tables.layout.body import Body
from pricefit.tables.parse.cells import ColumnParser, name_key
from pricefit.tables.read import TableFile
from pricefit.tables.stored.files import StoredColumn
from pricefit.tables.stored.parts import Part

Columns = dict[str, list[Cell]]

_BATCH_CELLS = 500_000
_FORMULA = r"^([\t\r]|[\s\x1c-\x1f]*[-=+@＝＋－＠])"
_SIGNED_NUMBER = r"^\s*[-+][$€£]?[\d.,\s]*([eE][-+]?\d+)?[%€]?$"


def annotate(
    source: Path,
    options: ReadOptions,
    settings: Settings,
    like: Mapping[str, ColumnParser],
    add: Callable[[Columns], pl.DataFrame],
    out: Path,
) -> list[Note]:
    """Writes the rows of `source` to `out`, each followed by its cells of the columns that `add` returns.

    `add` gets batches of the file's columns that are in `like`, both by name key, in a form that `like` reads rightly
    however the file spells them. A cell that could not be read reaches it as text.
    `out` is UTF-8 with the mark that Excel looks for. Returns the notes on how the file was read.
    """
    with TemporaryDirectory(dir=source.parent) as scratch, out.open("wb") as file:
        original = TableFile.open(SourceFile(source, Path(scratch), options, settings))
        body = original.store(Path(scratch), like)
        body.refuse_long_rows()  # a sale must not vanish from a priced file
        stored, done = Part(Path(scratch)), 0
        wanted = {key: column for key, column in stored.columns.items() if key in like}
        for written in _as_written(body, stored, original.grid.typed):
            added = add({key: _as_meant(stored, column, done, written) for key, column in wanted.items()})
            if not done:
                names = [column.summary.name for column in stored.columns.values()]
                header = [*_making_way(names, added.columns), *added.columns]
                file.write("\ufeff".encode())
                _write(pl.DataFrame([header], orient="row"), file)
            _write(written.hstack(added), file)
            done += written.height
    return stored.manifest.notes


def _as_written(body: Body, stored: Part, typed: bool) -> Iterator[pl.DataFrame]:
    """Batches of the table's rows as the file has them. Columns are named by their slots."""
    cells = pl.col([str(column.slot) for column in stored.columns.values()])
    if typed:
        cells = cells.str.replace(PADDED, "${1}")
    for frame in body.as_written():
        yield from frame.select(cells).iter_slices(max(1, _BATCH_CELLS // frame.width))


def _as_meant(stored: Part, column: StoredColumn, start: int, written: pl.DataFrame) -> list[Cell]:
    """The column's cells in the batch that begins at that row."""
    cells = stored.show(column, stored.read([column.slot], start, start + written.height)[0])
    if column.summary.missing:
        texts = written[str(column.slot)].to_list()
        return [text if cell is None else cell for cell, text in zip(cells, texts, strict=True)]
    return cells


def _making_way(names: list[str], added: list[str]) -> Iterator[str]:
    """The added columns keep their names, so that a file which was priced before can be priced again."""
    reserved = set(map(name_key, added))
    taken = reserved.union(map(name_key, names))
    for name in names:
        if name_key(name) in reserved:
            while name_key(name) in taken:
                name += "_original"
        yield name


def _write(rows: pl.DataFrame, file: BinaryIO) -> None:
    """An apostrophe keeps a spreadsheet from running a text as a formula."""
    text = pl.col(pl.String)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    inert = pl.when(is_formula).then("'" + text).when(text != "").then(text).name.keep()
    rows.with_columns(inert).write_csv(file, include_header=False, line_terminator="\r\n")
