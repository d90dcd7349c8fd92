"""The stored tables that make up a Table, and how their columns are joined. Most Tables have one part."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, reduce
from pathlib import Path
from typing import cast

import numpy as np
import orjson

from pricefit.errors import DamagedDatasetError, InvalidError, quoted
from pricefit.schemas import remedies
from pricefit.schemas.common import Note
from pricefit.schemas.datasets import Cell, Column
from pricefit.store.digests import is_intact
from pricefit.tables.parse.cells import ColumnParser, level_key, name_key, number_text
from pricefit.tables.stored.files import (
    CELL,
    CELLS,
    DIGEST,
    MANIFEST,
    CellFile,
    Floats,
    StoredColumn,
    TableManifest,
    levels_path,
)
from pricefit.tables.tolerance import are_few


class Part:
    """One stored table, read from its folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._labels: dict[int, list[str]] = {}
        with self._damage_named():
            self.manifest = TableManifest.model_validate_json((folder / MANIFEST).read_bytes())
            self.rows = sum(self.manifest.groups)
            if (folder / CELLS).stat().st_size != self.rows * self.manifest.slots * CELL.itemsize:
                raise EOFError
        self.columns = {name_key(column.summary.name): column for column in self.manifest.columns}

    def verify(self) -> None:
        """Reads every byte. A table from store format 0002 has no digests, and is checked against its summaries."""
        if self.manifest.format == 1:
            is_sound = all(map(self._matches_summary, self.manifest.columns))
        else:
            is_sound = is_intact(self._folder, DIGEST)
        if not is_sound:
            raise DamagedDatasetError(self._folder.name)

    def read(self, slots: Sequence[int], start: int, stop: int) -> Floats:
        """Shape (slots, rows)."""
        with self._damage_named(), (self._folder / CELLS).open("rb") as file:
            return CellFile(file, self.manifest.slots, self.manifest.groups).read(slots, start, stop)

    def whole(self, column: StoredColumn) -> Floats:
        values: Floats = self.read([column.slot], 0, self.rows)[0]
        return values

    def labels(self, column: StoredColumn) -> list[str]:
        if column.slot not in self._labels:
            with self._damage_named():
                self._labels[column.slot] = orjson.loads(levels_path(self._folder, column.slot).read_bytes())
        return self._labels[column.slot]

    def show(self, column: StoredColumn, values: Floats) -> list[Cell]:
        """Stored cells as JSON shows them."""
        cells, present = np.full(len(values), None), ~np.isnan(values)
        if column.summary.type == "number":
            cells[present] = values[present]
        else:
            distinct, places = np.unique(values[present], return_inverse=True)
            cells[present] = np.array(self._shown(column, distinct.tolist()), object)[places]
        return cast(list[Cell], cells.tolist())

    def _matches_summary(self, column: StoredColumn) -> bool:
        cells, summary = self.whole(column), column.summary
        values = cells[~np.isnan(cells)]
        if len(cells) - len(values) != summary.missing:
            return False
        if column.parser.type == "category":
            return np.array_equal(np.unique(values), np.arange(len(self.labels(column))))
        if summary.min is None:
            return True
        with self._damage_named():
            ends = tuple(map(column.parser.show, (values.min(), values.max())))
        is_mean_kept = summary.mean is None or abs(values.mean() - summary.mean) <= 1e-9 * np.abs(values).mean()
        return bool(is_mean_kept) and ends == (summary.min, summary.max)

    @contextmanager
    def _damage_named(self) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, EOFError, ValueError, OverflowError) as fault:
            raise DamagedDatasetError(self._folder.name) from fault

    def _shown(self, column: StoredColumn, values: list[float]) -> list[Cell]:
        if column.parser.type == "category":
            labels = self.labels(column)
            return [labels[int(code)] for code in values]
        return [int(value) if column.summary.type == "id" else column.parser.show(value) for value in values]


Recoding = tuple[Floats, Floats]
"""A part's distinct stored values, ascending, and what each becomes in the joined column."""


class JoinedColumn:
    """One column across every part.

    It has the type that it has in the part with the most values, and the other parts' cells are converted to that.
    """

    def __init__(self, parts: Sequence[Part], key: str, parser: ColumnParser | None = None) -> None:
        """A `parser` of numbers overrides the stored type. Labels that it cannot read then count as missing."""
        self._parts = parts
        self.stored = [part.columns[key] for part in parts]
        self.name = self.stored[0].summary.name
        self.notes: list[Note] = []
        self._counts = [part.rows - each.summary.missing for part, each in zip(parts, self.stored, strict=True)]
        ranked = sorted(zip(self._counts, self.stored, strict=True), key=lambda pair: -pair[0])
        self._filled = [each for count, each in ranked if count] or self.stored[:1]
        self.parser = parser or self._joint_parser()
        self._recodings: dict[int, Recoding] = {}
        # An id's labels are stored row by row, so they need uniting even within one part.
        self._as_stored = len(parts) == 1 and self.stored[0].summary.type != "id" and not parser
        self.unreadable = 0 if self.parser.type == "category" else self._read_labels_as_values()
        """Cells of text that count as missing."""
        if self.unreadable and not parser:
            self._note_unreadable()

    @cached_property
    def summary(self) -> Column:
        if len(self.stored) == 1 and self.stored[0].parser.type == self.parser.type:
            return self.stored[0].summary
        missing = sum(part.rows for part in self._parts) - sum(self._counts)
        # A few rows can be all distinct by chance, so the fullest part decides what is an id.
        if self._filled[0].summary.type == "id":
            return Column(name=self.name, type="id", missing=missing)
        if self.parser.type == "category":
            return Column(name=self.name, type="category", missing=missing, distinct=len(self.levels))
        summaries = list(map(self._summary_in, range(len(self._parts))))
        counts = [part.rows - each.missing for part, each in zip(self._parts, summaries, strict=True)]
        column = Column(name=self.name, type=self.parser.type, missing=sum(each.missing for each in summaries))
        if not (filled := [(count, each) for count, each in zip(counts, summaries, strict=True) if count]):
            return column
        shares = [count / sum(counts) * each.mean for count, each in filled if each.mean is not None]
        # Dates sort rightly as text.
        ends = sorted(end for _, each in filled for end in (each.min, each.max) if end is not None)
        mean = sum(shares) if len(shares) == len(filled) else None
        return column.model_copy(update={"mean": mean, "min": ends[0], "max": ends[-1]})

    @property
    def levels(self) -> list[str]:
        return self._joined_levels[0]

    def recode(self, part: int, values: Floats) -> None:
        """Turns cells of that part into the joined column's, in place."""
        if self._as_stored:
            return
        recodings = self._joined_levels[1] if self.parser.type == "category" else self._recodings
        if part in recodings:
            old, new = recodings[part]
            values[:] = np.append(new, np.nan)[np.searchsorted(old, values)]  # NaN sorts last

    def _summary_in(self, part: int) -> Column:
        """The summary of one part's numbers or dates. Its cells are read only if it stored them as another type."""
        if (stored := self.stored[part].summary).type == self.parser.type:
            return stored
        values = self._values(part)
        present = values[~np.isnan(values)]
        column = Column(name=self.name, type=self.parser.type, missing=len(values) - len(present))
        if not len(present):
            return column
        mean = float(present.mean()) if self.parser.type == "number" else None
        ends = {"min": self.parser.show(present.min()), "max": self.parser.show(present.max())}
        return column.model_copy(update={"mean": mean, **ends})

    def _values(self, part: int) -> Floats:
        values = self._parts[part].whole(self.stored[part])
        self.recode(part, values)
        return values

    def _joint_parser(self) -> ColumnParser:
        if len(self._filled) == 1:
            return self._filled[0].parser
        lead = min(self._filled, key=lambda each: (not each.parser.postcode, each.unsure)).parser
        alike = [each for each in self._filled if each.parser.type == lead.type]
        if {"number", "date"} <= {each.parser.type for each in self._filled}:
            raise self._mismatch("holds numbers in one table and dates in another", types=[f"{self.name}:date"])
        for option in ("decimal", "day_first"):
            if any(each.unsure and getattr(each.parser, option) != getattr(lead, option) for each in alike):
                fault = "was read by a guess in one table that another contradicts"
                raise self._mismatch(fault, **{option: getattr(lead, option)})
        joint = {}
        for field in ("currency", "unit"):
            used = sorted({getattr(each.parser, field) for each in alike} - {""})
            if len(used) > 1:
                raise self._mismatch(f"is in {used[0]} in one table and in {used[1]} in another")
            joint[field] = "".join(used)
        return reduce(ColumnParser.accepting, (each.parser for each in alike), lead).model_copy(update=joint)

    def _read_labels_as_values(self) -> int:
        """Recodes the parts that were stored as categories. Returns how many of their cells could not be read."""
        lost = 0
        for index, (part, stored) in enumerate(zip(self._parts, self.stored, strict=True)):
            if stored.parser.type == "category":
                labels = part.labels(stored)
                values = np.full(len(labels), np.nan)
                for code, label in enumerate(labels):
                    with suppress(ValueError):
                        values[code] = self.parser.read(label)
                self._recodings[index] = np.arange(len(labels), dtype=float), values
                lost += int(np.isnan(self._values(index)).sum()) - stored.summary.missing
        return lost

    def _note_unreadable(self) -> None:
        if not are_few(self.unreadable, sum(self._counts)):
            fault = f"holds {self.parser.type}s in one table and text in another"
            raise self._mismatch(fault, types=[f"{self.name}:category"])
        message = f"Column {quoted(self.name)}: read as missing, not being {self.parser.type}s: {self.unreadable:,}."
        self.notes.append(Note(code="stray_cells", message=message, column=self.name))

    @cached_property
    def _joined_levels(self) -> tuple[list[str], dict[int, Recoding]]:
        """The levels of all parts as one list, and for each part the recoding of its codes to that list's."""
        if self._as_stored:
            return self._parts[0].labels(self.stored[0]), {}
        levels: dict[str, tuple[int, str]] = {}
        recodings = {}
        for index, (part, stored) in enumerate(zip(self._parts, self.stored, strict=True)):
            old, texts = _distinct_texts(part, stored)
            labels = [str(self.parser.read(text) or text) for text in texts]
            codes = [levels.setdefault(level_key(label), (len(levels), label))[0] for label in labels]
            recodings[index] = old, np.array(codes, float)
        return [label for _, label in levels.values()], recodings

    def _mismatch(self, fault: str, **options: object) -> InvalidError:
        """`options` are read options that would make the tables agree."""
        finding = f"Column {quoted(self.name)} {fault}."
        if options:
            return remedies.reread(finding, "To read them alike", **options).invalid("tables_differ", column=self.name)
        return InvalidError(f"{finding} Convert one of them.", "tables_differ", column=self.name)


def _distinct_texts(part: Part, column: StoredColumn) -> tuple[Floats, list[str]]:
    """A column's distinct stored values, ascending, and the text of each."""
    if column.parser.type == "category":
        labels = part.labels(column)
        return np.arange(len(labels), dtype=float), labels
    values = np.unique(part.whole(column))
    values = values[~np.isnan(values)]
    shown = map(column.parser.show, values)
    return values, [each if isinstance(each, str) else number_text(each) for each in shown]


def join_columns(parts: Sequence[Part]) -> dict[str, JoinedColumn]:
    """By name key, in the first part's order."""
    first = parts[0].columns
    for number, part in enumerate(parts[1:], 2):
        for key in sorted(first.keys() ^ part.columns.keys()):
            name = (first | part.columns)[key].summary.name
            has, lacks = (1, number) if key in first else (number, 1)
            raise InvalidError(
                f"Table {has} in the list has a column {quoted(name)}, but table {lacks} does not. "
                "Tables that are used together need the same columns.",
                "tables_differ",
                column=name,
            )
    return {key: JoinedColumn(parts, key) for key in first}
