"""From a draft and its inferred types to finished columns, with their summaries and notes."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import orjson

from pricefit.errors import InvalidError, quoted
from pricefit.schemas import remedies
from pricefit.schemas.common import Note
from pricefit.schemas.datasets import Column
from pricefit.tables.convert.converters import LevelConverter, ValueConverter
from pricefit.tables.convert.draft import Draft
from pricefit.tables.infer.dates import SWAPPABLE
from pricefit.tables.infer.samples import InferredType
from pricefit.tables.notes import column_note
from pricefit.tables.parse.cells import NO_LEVEL, ColumnParser
from pricefit.tables.stored.files import StoredColumn, levels_path


@dataclass(frozen=True)
class Finisher:
    """Converts a draft's text to each column's type. Several threads may each convert a column."""

    draft: Draft
    folder: Path

    def column(self, slot: int, name: str, inferred: InferredType) -> tuple[StoredColumn, list[Note]]:
        parser, distinct, notes = inferred.parser, None, list(inferred.notes)
        if parser.type == "category" and inferred.type == "id":
            self._store_ids(slot)
        elif parser.type == "category":
            distinct = self._store_levels(slot, name, parser, notes)
        elif not self.draft.is_plain(slot):
            parser = self._store_values(slot, name, inferred, notes)
        count, total, low, high = self.draft.totals(slot)
        ranged = count > 0 and inferred.type in ("number", "date")
        summary = Column(
            name=name,
            type=inferred.type,
            missing=self.draft.rows - count,
            mean=total / count if ranged and inferred.type == "number" and math.isfinite(total) else None,
            min=parser.show(low) if ranged else None,
            max=parser.show(high) if ranged else None,
            distinct=distinct,
        )
        return StoredColumn(slot=slot, summary=summary, parser=parser, unsure=inferred.unsure), notes

    def _store_levels(self, slot: int, name: str, parser: ColumnParser, notes: list[Note]) -> int:
        levels = LevelConverter(parser)
        for batch in self.draft.batches(slot, plain_too=True):
            self.draft.replace(batch.group, slot, levels.convert(batch))
        labels = levels.labels()
        levels_path(self.folder, slot).write_bytes(orjson.dumps(labels))
        if merged := levels.merged():
            shown = ", ".join(f"{quoted(rare)} as {quoted(usual)}" for rare, usual in merged[:3])
            notes.append(column_note(name, "levels_merged", f"spells some levels in several ways. Read {shown}"))
        return len(labels)

    def _store_ids(self, slot: int) -> None:
        """Each cell gets a label of its own, since a dictionary of ids would grow with the file."""
        count = 0
        with levels_path(self.folder, slot).open("wb") as file:
            file.write(b"[")
            for batch in self.draft.batches(slot, plain_too=True):
                ids = batch.cells.str.strip_chars()
                present = ids.is_not_null() & ~ids.str.to_lowercase().is_in(NO_LEVEL)
                self.draft.replace(
                    batch.group, slot, np.where(present, count + np.cumsum(present.to_numpy()) - 1, np.nan)
                )
                if labels := ids.filter(present).to_list():
                    file.write(b"," * bool(count) + orjson.dumps(labels)[1:-1])
                count += len(labels)
            file.write(b"]")

    def _store_values(self, slot: int, name: str, inferred: InferredType, notes: list[Note]) -> ColumnParser:
        parser = inferred.parser
        values = ValueConverter(parser)
        for batch in self.draft.batches(slot, plain_too=parser.type == "date"):
            if inferred.swap_dates:
                batch = replace(batch, cells=batch.cells.str.replace(SWAPPABLE, "${1}-${3}-${2}"))
            self.draft.replace(batch.group, slot, values.convert(batch))
        if values.bad_cells.count and not self.draft.totals(slot)[0]:
            message = f"Column {quoted(name)} holds no {parser.type}s: {values.bad_cells}."
            raise InvalidError(message, "unreadable_column", column=name)
        if values.bad_cells.count:
            message = f"Column {quoted(name)}: read as missing, not being {parser.type}s: {values.bad_cells}."
            if parser.type == "number" and values.has_recurring_word:
                advice = remedies.retype(message, "To keep the words as values", name, "category")
                notes.append(advice.note("stray_cells", name))
            else:
                notes.append(Note(code="stray_cells", message=message, column=name))
        return parser.model_copy(update={"bad_patterns": values.bad_patterns})
