"""Reads an uploaded file into a stored table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast, get_args

from pricefit.errors import InvalidError, did_you_mean, quoted
from pricefit.schemas.common import Note
from pricefit.schemas.datasets import ColumnType, ReadOptions
from pricefit.settings import Settings
from pricefit.store.digests import write_digests
from pricefit.tables.convert.draft import Draft
from pricefit.tables.convert.finish import Finisher
from pricefit.tables.convert.plain import missing_word, plain_type
from pricefit.tables.convert.spill import Spill
from pricefit.tables.formats.detect import open_grid
from pricefit.tables.formats.grid import Grid, PlainTypes, SourceFile
from pricefit.tables.infer.samples import ColumnHints, ColumnSample, InferredType, infer_locale
from pricefit.tables.infer.types import infer_type
from pricefit.tables.layout.body import Body
from pricefit.tables.layout.header import TableLayout, find_layout, no_rows
from pricefit.tables.layout.totals import are_subtotals, ends_in_sums
from pricefit.tables.notes import column_note
from pricefit.tables.parse.cells import ColumnParser, name_key
from pricefit.tables.parse.numerals import Mark
from pricefit.tables.stored.files import CELLS, DIGEST, MANIFEST, CellFile, TableManifest
from pricefit.tables.table import Table
from pricefit.tables.threads import in_order

_SAMPLE_CELLS = 30_000  # shared among the columns that need a sample


def read_table(
    source: Path,
    folder: Path,
    options: ReadOptions,
    settings: Settings,
    like: Mapping[str, ColumnParser] | None = None,
    inherited_types: Sequence[str] = (),
) -> Table:
    """Reads the table in `source` into the empty `folder`. Working files go beside `source`.

    `like` holds a model's parsers by name key. Those columns take the model's types, and its way of reading anything
    that the file leaves ambiguous. `source` may still be arriving: see `formats.growing`.

    Raises InvalidError or TooLargeError.
    """
    with TemporaryDirectory(dir=source.parent) as scratch:
        TableFile.open(SourceFile(source, Path(scratch), options, settings, inherited_types)).store(folder, like or {})
    write_digests(folder, DIGEST)
    return Table(folder)


@dataclass(frozen=True)
class TableFile:
    """An upload whose format and layout are known."""

    source: SourceFile
    grid: Grid
    layout: TableLayout

    @classmethod
    def open(cls, source: SourceFile) -> TableFile:
        grid = open_grid(source)
        return cls(source, grid, find_layout(grid, source))

    def store(self, folder: Path, like: Mapping[str, ColumnParser]) -> Body:
        """Writes the table to `folder`. Returns its Body, which can give the same rows again as text.

        A `like` that is not empty means that the rows are to be priced. If some rows turn out to be the sums of others,
        the file is read again without them.
        """
        totals: list[int] = []
        body = self._store(folder, like, totals)
        if body.possible_totals and not like and are_subtotals(Table(folder), [*body.possible_totals.values()]):
            totals += body.possible_totals
            body = self._store(folder, like, totals)
        if not self.grid.names and ends_in_sums(Table(folder), needs_label=bool(like)):
            body = self._store(folder, like, [*totals, body.last_row])
        return body

    def _store(self, folder: Path, like: Mapping[str, ColumnParser], totals: list[int]) -> Body:
        hints = self._hints(like)
        plain = self._plain_types(hints, pricing=bool(like))
        body = Body(self.grid, self.layout, pricing=bool(like), totals=totals)
        with (folder / CELLS).open("w+b") as cells, (self.source.scratch / "spill").open("w+b") as spill:
            draft = Draft(CellFile(cells, len(hints)), Spill(spill), plain)
            for frame in body.frames(plain):
                draft.append(frame)
            if not draft.rows:
                raise no_rows()
            finisher, types = Finisher(draft, folder), self._infer_types(draft, hints, plain)
            names = self.layout.names
            finished = [*in_order(lambda slot: finisher.column(slot, names[slot], types[slot]), range(len(names)))]
        columns = [column for column, _ in finished]
        notes = [*self.grid.notes, *self.layout.notes, *body.notes, *self._formula_notes()]
        notes += (note for _, own in finished for note in own)
        # A delimiter at the end of each line makes a column with no name and no cells.
        kept = [each for each in columns if self.layout.header[each.slot] or draft.has_cells(each.slot)]
        groups = [stop - start for start, stop in pairwise(draft.cells.starts)]
        manifest = TableManifest(slots=len(columns), groups=groups, columns=kept, notes=notes)
        (folder / MANIFEST).write_text(manifest.model_dump_json(), encoding="utf-8")
        return body

    def _hints(self, like: Mapping[str, ColumnParser]) -> list[ColumnHints]:
        names, header = self.layout.names, self.layout.header
        types = _asked_types(self.source.options.types, names, self.source.inherited_types)
        has_na = missing_word(self.layout) == "NA"
        return [
            ColumnHints(name, slot == 0 and any(header) and not header[0], types.get(key), like.get(key), has_na)
            for slot, (name, key) in enumerate(zip(names, map(name_key, names), strict=True))
        ]

    def _plain_types(self, hints: list[ColumnHints], pricing: bool) -> PlainTypes:
        """The columns that Polars can parse as numbers.

        In a file to be priced, NA is kept as text. Otherwise a row of only NA would be skipped as blank.
        """
        missing = "" if pricing else missing_word(self.layout)
        types = {
            slot: plain_type(cells, self.source.options.decimal, self.grid.usual_decimal, missing)
            for slot, cells in enumerate(zip(*self.layout.head, strict=True))
            if hints[slot].may_be_plain(cells)
        }
        return {slot: each for slot, each in types.items() if each}

    def _formula_notes(self) -> list[Note]:
        finding = (
            "has formulas that were never calculated, read as missing: {}. Open and save the file in a spreadsheet"
        )
        return [
            column_note(name, "uncalculated_formulas", finding.format(self.grid.uncalculated[slot]))
            for slot, name in enumerate(self.layout.names)
            if slot in self.grid.uncalculated
        ]

    def _infer_types(self, draft: Draft, hints: list[ColumnHints], plain: PlainTypes) -> list[InferredType]:
        slots = [slot for slot in range(len(hints)) if not draft.is_plain(slot)]
        size = min(5000, max(200, _SAMPLE_CELLS // max(1, len(slots))))
        samples = {slot: ColumnSample(hints[slot], draft.sample(slot, size), self.grid.typed) for slot in slots}
        marks = [
            each.decimal for each in plain.values() if each.decimal == "," or (each.decimal and not self.grid.typed)
        ]
        locale = infer_locale([*samples.values()], marks, self.grid.usual_decimal, self.source.options)
        types = {slot: infer_type(each, locale) for slot, each in samples.items()}
        amounts = {mark: InferredType("number", ColumnParser(type="number", decimal=mark)) for mark in get_args(Mark)}
        return [types.get(slot) or amounts[plain[slot].decimal or locale.decimal] for slot in range(len(hints))]


def _asked_types(requests: list[str], names: list[str], inherited: Sequence[str]) -> dict[str, ColumnType]:
    """Parses options of the form "column:type" into types by name key."""
    types = {}
    for request in (*inherited, *requests):
        name, _, kind = request.rpartition(":")
        if not name or kind.strip() not in get_args(ColumnType):
            choices = ", ".join(get_args(ColumnType))
            raise InvalidError(f"types has {quoted(request)}. Write column:type, with one of {choices}.")
        if name_key(name) not in map(name_key, names) and request not in inherited:
            message = f"types names {quoted(name)}, which is not a column. {did_you_mean(name, names)}"
            raise InvalidError(message, "unknown_column", column=name)
        types[name_key(name)] = cast(ColumnType, kind.strip())
    return types
