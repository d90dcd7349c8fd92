"""Reads an uploaded file into a stored table."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast, get_args

import polars as pl

from pricefit.errors import InvalidError, did_you_mean, quoted
from pricefit.schemas.datasets import ColumnType, ReadOptions
from pricefit.settings import Settings
from pricefit.store.digests import write_digests
from pricefit.tables.convert.draft import Draft, plain_type
from pricefit.tables.convert.finish import Finisher
from pricefit.tables.convert.spill import Spill
from pricefit.tables.formats.detect import open_grid
from pricefit.tables.formats.grid import Grid, PlainTypes, SourceFile
from pricefit.tables.infer.samples import ColumnHints, ColumnSample, infer_locale
from pricefit.tables.infer.types import InferredType, infer_type
from pricefit.tables.layout.body import Body, ends_in_sums
from pricefit.tables.layout.header import TableLayout, find_layout, no_rows
from pricefit.tables.parse.cells import ColumnParser, name_key
from pricefit.tables.parse.numerals import Mark
from pricefit.tables.stored.files import CELLS, DIGEST, MANIFEST, CellFile, TableManifest
from pricefit.tables.table import Table
from pricefit.tables.threads import in_order

_SAMPLE_CELLS = 30_000  # shared among the columns that need a sample


def read_table(
    source: Path, folder: Path, options: ReadOptions, settings: Settings, like: Mapping[str, ColumnParser] | None = None
) -> Table:
    """Stores the table in `source` in the empty `folder`, with working files beside `source`. Blocks.

    The columns in `like`, by name key, take its types, and it settles what the file leaves ambiguous.
    Raises InvalidError or TooLargeError.
    """
    with TemporaryDirectory(dir=source.parent) as scratch:
        TableFile.open(SourceFile(source, Path(scratch), options, settings)).store(folder, like or {})
    write_digests(folder, DIGEST)
    return Table(folder)


@dataclass(frozen=True)
class TableFile:
    """An upload whose format and layout are known."""

    upload: SourceFile
    grid: Grid
    layout: TableLayout

    @classmethod
    def open(cls, upload: SourceFile) -> "TableFile":
        grid = open_grid(upload)
        return cls(upload, grid, find_layout(grid, upload))

    def store(self, folder: Path, like: Mapping[str, ColumnParser]) -> Body:
        """Returns the body, which knows the rows that were stored. With `like`, the rows are items to be priced."""
        body = self._store(folder, like, sys.maxsize)
        if not self.grid.names and ends_in_sums(table := Table(folder), needs_label=bool(like)):
            return self._store(folder, like, table.rows - 1)
        return body

    def _store(self, folder: Path, like: Mapping[str, ColumnParser], limit: int) -> Body:
        hints = self._hints(like)
        plain, body = self._plain_types(hints), Body(self.grid, self.layout, keep_doubtful=bool(like))
        with (folder / CELLS).open("w+b") as cells, (self.upload.scratch / "spill").open("w+b") as spill:
            draft = Draft(CellFile(cells, len(hints)), Spill(spill), plain)
            for frame in body.frames(plain, limit):
                draft.append(frame)
            if not draft.rows:
                raise no_rows()
            finisher, types = Finisher(draft, folder), self._infer_types(draft, hints, plain)
            names = self.layout.names
            finished = [*in_order(lambda slot: finisher.column(slot, names[slot], types[slot]), range(len(names)))]
        columns = [column for column, _ in finished]
        notes = [*self.grid.notes, *self.layout.notes, *body.notes, *(note for _, own in finished for note in own)]
        # A delimiter at the end of each line makes a column with no name and no cells.
        kept = [each for each in columns if self.layout.header[each.slot] or draft.has_cells(each.slot)]
        groups = [stop - start for start, stop in pairwise(draft.cells.starts)]
        manifest = TableManifest(slots=len(columns), groups=groups, columns=kept, notes=notes)
        (folder / MANIFEST).write_text(manifest.model_dump_json(), encoding="utf-8")
        return body

    def _hints(self, like: Mapping[str, ColumnParser]) -> list[ColumnHints]:
        names, header = self.layout.names, self.layout.header
        types = _asked_types(self.upload.options.types, names)
        return [
            ColumnHints(name, slot == 0 and any(header) and not header[0], types.get(key), like.get(key))
            for slot, (name, key) in enumerate(zip(names, map(name_key, names), strict=True))
        ]

    def _plain_types(self, hints: list[ColumnHints]) -> PlainTypes:
        columns = enumerate(zip(*self.layout.head, strict=True))
        types = {slot: plain_type(cells) for slot, cells in columns if hints[slot].may_be_plain}
        allowed = (pl.Int64,) if self.upload.options.decimal == "," else (pl.Int64, pl.Float64)
        return {slot: dtype for slot, dtype in types.items() if dtype is not None and dtype in allowed}

    def _infer_types(self, draft: Draft, hints: list[ColumnHints], plain: PlainTypes) -> list[InferredType]:
        slots = [slot for slot in range(len(hints)) if not draft.is_plain(slot)]
        size = min(5000, max(200, _SAMPLE_CELLS // max(1, len(slots))))
        samples = {slot: ColumnSample(hints[slot], draft.sample(slot, size), self.grid.typed) for slot in slots}
        floats = sum(dtype == pl.Float64 and not self.grid.typed for dtype in plain.values())
        locale = infer_locale([*samples.values()], floats, self.grid.usual_decimal, self.upload.options)
        types = {slot: infer_type(each, locale) for slot, each in samples.items()}
        amounts = {mark: InferredType("number", ColumnParser(type="number", decimal=mark)) for mark in get_args(Mark)}
        return [
            types.get(slot) or amounts["." if plain[slot] == pl.Float64 else locale.decimal]
            for slot in range(len(hints))
        ]


def _asked_types(requests: list[str], names: list[str]) -> dict[str, ColumnType]:
    """By name key."""
    types = {}
    for request in requests:
        name, _, kind = request.rpartition(":")
        if not name or kind.strip() not in get_args(ColumnType):
            choices = ", ".join(get_args(ColumnType))
            raise InvalidError(f"types has {quoted(request)}. Write column:type, with one of {choices}.")
        if name_key(name) not in map(name_key, names):
            message = f"types names {quoted(name)}, which is not a column. {did_you_mean(name, names)}"
            raise InvalidError(message, "unknown_column", column=name)
        types[name_key(name)] = cast(ColumnType, kind.strip())
    return types
