"""Reads an uploaded file into a stored table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast, get_args

import orjson
import polars as pl

from pricefit.errors import InvalidError, did_you_mean, quoted
from pricefit.schemas.common import Note
from pricefit.schemas.datasets import Column, ColumnType, ReadOptions
from pricefit.settings import Settings
from pricefit.tables.body import Body
from pricefit.tables.cells import Reading, name_key
from pricefit.tables.conversion import Levels, Values
from pricefit.tables.draft import Draft, plain_type
from pricefit.tables.formats import open_grid
from pricefit.tables.grid import Grid, PlainTypes, Upload
from pricefit.tables.guessing import Brief, Evidence, Guess, find_convention, guess_column
from pricefit.tables.layout import Layout, find_layout, no_rows
from pricefit.tables.numerals import Mark
from pricefit.tables.storage import CELLS, MANIFEST, CellFile, Manifest, StoredColumn, levels_path
from pricefit.tables.table import Table

_SAMPLE_CELLS = 100_000  # shared among the columns that need a sample


def read_table(
    source: Path,
    folder: Path,
    options: ReadOptions,
    settings: Settings,
    like: Mapping[str, Reading] | None = None,
) -> Table:
    """Stores the table in `source` in the empty `folder`, with working files beside `source`. Blocks.

    The columns in `like`, by name key, take its types, and it settles what the file leaves ambiguous.
    Raises InvalidError or TooLargeError.
    """
    with TemporaryDirectory(dir=source.parent) as scratch:
        return TableFile.open(Upload(source, Path(scratch), options, settings)).store(folder, like or {})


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

    def store(self, folder: Path, like: Mapping[str, Reading]) -> Table:
        briefs = self._briefs(like)
        plain, body = self._plain_types(briefs), Body(self.grid, self.layout)
        with (folder / CELLS).open("w+b") as file:
            draft = Draft(CellFile(file, len(briefs)), self.upload.scratch, plain)
            for frame in body.frames(plain):
                draft.append(frame)
            if not draft.rows:
                raise no_rows()
            notes = [*self.grid.notes, *self.layout.notes, *body.notes]
            finisher = _Finisher(draft, folder, notes)
            guesses = self._guesses(draft, briefs, plain)
            columns = [finisher.column(slot, briefs[slot].name, guess) for slot, guess in enumerate(guesses)]
        # A delimiter at the end of each line makes a column with no name and no cells.
        kept = [each for each in columns if self.layout.header[each.slot] or draft.has_cells(each.slot)]
        groups = [stop - start for start, stop in pairwise(draft.cells.starts)]
        manifest = Manifest(slots=len(columns), groups=groups, columns=kept, notes=notes)
        (folder / MANIFEST).write_text(manifest.model_dump_json(), encoding="utf-8")
        return Table(folder)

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
        evidence = {slot: Evidence(briefs[slot], draft.sample(slot, size)) for slot in slots}
        # A typed number says nothing of how the file's text is written.
        floats = sum(dtype == pl.Float64 and not self.grid.typed for dtype in plain.values())
        convention = find_convention(list(evidence.values()), self.grid.usual_decimal, floats)
        options = self.upload.options
        if options.decimal:
            convention = replace(convention, decimal=options.decimal, decimal_given=True)
        if options.day_first is not None:
            convention = replace(convention, day_first=options.day_first, day_first_given=True)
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


@dataclass(frozen=True)
class _Finisher:
    """Converts the text that waits in a draft, one column at a time, and adds to the table's notes."""

    draft: Draft
    folder: Path
    notes: list[Note]

    def column(self, slot: int, name: str, guess: Guess) -> StoredColumn:
        self.notes.extend(guess.notes)
        reading, distinct = guess.reading, None
        if reading.type == "category":
            distinct = self._store_levels(slot, name, reading)
        elif not self.draft.is_plain(slot):
            reading = self._store_values(slot, name, reading)
        count, total, low, high = self.draft.totals(slot)
        ranged = count > 0 and guess.type in ("number", "date")
        summary = Column(
            name=name,
            type=guess.type,
            missing=self.draft.rows - count,
            mean=total / count if ranged and guess.type == "number" and math.isfinite(total) else None,
            min=reading.show(low) if ranged else None,
            max=reading.show(high) if ranged else None,
            distinct=distinct if guess.type == "category" else None,
        )
        return StoredColumn(slot=slot, summary=summary, reading=reading, unsure=guess.unsure)

    def _store_levels(self, slot: int, name: str, reading: Reading) -> int:
        levels = Levels(reading)
        for piece in self.draft.pieces(slot, plain_too=True):
            self.draft.replace(piece.group, slot, levels.convert(piece))
        labels = levels.labels()
        levels_path(self.folder, slot).write_bytes(orjson.dumps(labels))
        if merged := levels.merged():
            shown = ", ".join(f"{quoted(rare)} as {quoted(usual)}" for rare, usual in merged[:3])
            message = f"Column {quoted(name)} spells some levels in several ways. Read {shown}."
            self.notes.append(Note(code="levels_merged", message=message, column=name))
        return len(labels)

    def _store_values(self, slot: int, name: str, reading: Reading) -> Reading:
        values = Values(reading)
        for piece in self.draft.pieces(slot, plain_too=reading.type == "date"):
            self.draft.replace(piece.group, slot, values.convert(piece))
        if values.strays.count:
            message = f"Column {quoted(name)}: read as missing, not being {reading.type}s: {values.strays}."
            self.notes.append(Note(code="stray_cells", message=message, column=name))
        return reading.model_copy(update={"strays": values.stray_kinds})
