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
from pricefit.tables.body import Body, ends_in_sums
from pricefit.tables.cells import Reading, name_key
from pricefit.tables.draft import Draft, plain_type
from pricefit.tables.evidence import Brief, Evidence, find_convention
from pricefit.tables.finishing import Finisher
from pricefit.tables.formats import open_grid
from pricefit.tables.grid import Grid, PlainTypes, Upload
from pricefit.tables.guessing import Guess, guess_column
from pricefit.tables.layout import Layout, find_layout, no_rows
from pricefit.tables.numerals import Mark
from pricefit.tables.spill import Spill
from pricefit.tables.storage import CELLS, DIGEST, MANIFEST, CellFile, Manifest
from pricefit.tables.table import Table
from pricefit.tables.threads import in_order

_SAMPLE_CELLS = 30_000  # shared among the columns that need a sample


def read_table(
    source: Path, folder: Path, options: ReadOptions, settings: Settings, like: Mapping[str, Reading] | None = None
) -> Table:
    """Stores the table in `source` in the empty `folder`, with working files beside `source`. Blocks.

    The columns in `like`, by name key, take its types, and it settles what the file leaves ambiguous.
    Raises InvalidError or TooLargeError.
    """
    with TemporaryDirectory(dir=source.parent) as scratch:
        TableFile.open(Upload(source, Path(scratch), options, settings)).store(folder, like or {})
    write_digests(folder, DIGEST)
    return Table(folder)


@dataclass(frozen=True)
class TableFile:
    """An upload whose format and layout are known."""

    upload: Upload
    grid: Grid
    layout: Layout

    @classmethod
    def open(cls, upload: Upload) -> "TableFile":
        grid = open_grid(upload)
        return cls(upload, grid, find_layout(grid, upload))

    def store(self, folder: Path, like: Mapping[str, Reading]) -> Body:
        """Returns the body, which knows the rows that were stored. With `like`, the rows are items to be priced."""
        body = self._store(folder, like, sys.maxsize)
        if not self.grid.names and ends_in_sums(table := Table(folder), needs_label=bool(like)):
            return self._store(folder, like, table.rows - 1)
        return body

    def _store(self, folder: Path, like: Mapping[str, Reading], limit: int) -> Body:
        briefs = self._briefs(like)
        plain, body = self._plain_types(briefs), Body(self.grid, self.layout, keep_doubtful=bool(like))
        with (folder / CELLS).open("w+b") as cells, (self.upload.scratch / "spill").open("w+b") as spill:
            draft = Draft(CellFile(cells, len(briefs)), Spill(spill), plain)
            for frame in body.frames(plain, limit):
                draft.append(frame)
            if not draft.rows:
                raise no_rows()
            finisher, guesses = Finisher(draft, folder), self._guesses(draft, briefs, plain)
            names = self.layout.names
            finished = [*in_order(lambda slot: finisher.column(slot, names[slot], guesses[slot]), range(len(names)))]
        columns = [column for column, _ in finished]
        notes = [*self.grid.notes, *self.layout.notes, *body.notes, *(note for _, own in finished for note in own)]
        # A delimiter at the end of each line makes a column with no name and no cells.
        kept = [each for each in columns if self.layout.header[each.slot] or draft.has_cells(each.slot)]
        groups = [stop - start for start, stop in pairwise(draft.cells.starts)]
        manifest = Manifest(slots=len(columns), groups=groups, columns=kept, notes=notes)
        (folder / MANIFEST).write_text(manifest.model_dump_json(), encoding="utf-8")
        return body

    def _briefs(self, like: Mapping[str, Reading]) -> list[Brief]:
        names, header = self.layout.names, self.layout.header
        types = _asked_types(self.upload.options.types, names)
        return [
            Brief(name, slot == 0 and any(header) and not header[0], types.get(key), like.get(key))
            for slot, (name, key) in enumerate(zip(names, map(name_key, names), strict=True))
        ]

    def _plain_types(self, briefs: list[Brief]) -> PlainTypes:
        columns = enumerate(zip(*self.layout.head, strict=True))
        types = {slot: plain_type(cells) for slot, cells in columns if briefs[slot].may_be_plain}
        allowed = (pl.Int64,) if self.upload.options.decimal == "," else (pl.Int64, pl.Float64)
        return {slot: dtype for slot, dtype in types.items() if dtype is not None and dtype in allowed}

    def _guesses(self, draft: Draft, briefs: list[Brief], plain: PlainTypes) -> list[Guess]:
        slots = [slot for slot in range(len(briefs)) if not draft.is_plain(slot)]
        size = min(5000, max(200, _SAMPLE_CELLS // max(1, len(slots))))
        evidence = {slot: Evidence(briefs[slot], draft.sample(slot, size), self.grid.typed) for slot in slots}
        floats = sum(dtype == pl.Float64 and not self.grid.typed for dtype in plain.values())
        convention = find_convention([*evidence.values()], floats, self.grid.usual_decimal, self.upload.options)
        guesses = {slot: guess_column(each, convention) for slot, each in evidence.items()}
        amounts = {mark: Guess("number", Reading(type="number", decimal=mark)) for mark in get_args(Mark)}
        return [
            guesses.get(slot) or amounts["." if plain[slot] == pl.Float64 else convention.decimal]
            for slot in range(len(briefs))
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
