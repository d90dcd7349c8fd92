"""From a draft and its guesses to finished columns, with their summaries and notes."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson

from pricefit.errors import InvalidError, quoted
from pricefit.schemas.common import Note
from pricefit.schemas.datasets import Column
from pricefit.tables.cells import NO_LEVEL, Reading
from pricefit.tables.conversion import Levels, Values
from pricefit.tables.draft import Draft
from pricefit.tables.guessing import Guess
from pricefit.tables.storage import StoredColumn, levels_path


@dataclass(frozen=True)
class Finisher:
    """Converts the text that waits in a draft. Threads may each take a column."""

    draft: Draft
    folder: Path

    def column(self, slot: int, name: str, guess: Guess) -> tuple[StoredColumn, list[Note]]:
        reading, distinct, notes = guess.reading, None, list(guess.notes)
        if reading.type == "category" and guess.type == "id":
            self._store_ids(slot)
        elif reading.type == "category":
            distinct = self._store_levels(slot, name, reading, notes)
        elif not self.draft.is_plain(slot):
            reading = self._store_values(slot, name, reading, notes)
        count, total, low, high = self.draft.totals(slot)
        ranged = count > 0 and guess.type in ("number", "date")
        summary = Column(
            name=name,
            type=guess.type,
            missing=self.draft.rows - count,
            mean=total / count if ranged and guess.type == "number" and math.isfinite(total) else None,
            min=reading.show(low) if ranged else None,
            max=reading.show(high) if ranged else None,
            distinct=distinct,
        )
        return StoredColumn(slot=slot, summary=summary, reading=reading, unsure=guess.unsure), notes

    def _store_levels(self, slot: int, name: str, reading: Reading, notes: list[Note]) -> int:
        levels = Levels(reading)
        for piece in self.draft.pieces(slot, plain_too=True):
            self.draft.replace(piece.group, slot, levels.convert(piece))
        labels = levels.labels()
        levels_path(self.folder, slot).write_bytes(orjson.dumps(labels))
        if merged := levels.merged():
            shown = ", ".join(f"{quoted(rare)} as {quoted(usual)}" for rare, usual in merged[:3])
            message = f"Column {quoted(name)} spells some levels in several ways. Read {shown}."
            notes.append(Note(code="levels_merged", message=message, column=name))
        return len(labels)

    def _store_ids(self, slot: int) -> None:
        """Each cell gets a label of its own, since a dictionary of ids would grow with the file."""
        count = 0
        with levels_path(self.folder, slot).open("wb") as file:
            file.write(b"[")
            for piece in self.draft.pieces(slot, plain_too=True):
                ids = piece.cells.str.strip_chars()
                present = ids.is_not_null() & ~ids.str.to_lowercase().is_in(NO_LEVEL)
                self.draft.replace(
                    piece.group, slot, np.where(present, count + np.cumsum(present.to_numpy()) - 1, np.nan)
                )
                if labels := ids.filter(present).to_list():
                    file.write(b"," * bool(count) + orjson.dumps(labels)[1:-1])
                count += len(labels)
            file.write(b"]")

    def _store_values(self, slot: int, name: str, reading: Reading, notes: list[Note]) -> Reading:
        values = Values(reading)
        for piece in self.draft.pieces(slot, plain_too=reading.type == "date"):
            self.draft.replace(piece.group, slot, values.convert(piece))
        if values.strays.count and not self.draft.totals(slot)[0]:
            message = f"Column {quoted(name)} holds no {reading.type}s: {values.strays}."
            raise InvalidError(message, "unreadable_column", column=name)
        if values.strays.count:
            message = f"Column {quoted(name)}: read as missing, not being {reading.type}s: {values.strays}."
            notes.append(Note(code="stray_cells", message=message, column=name))
        return reading.model_copy(update={"strays": values.stray_kinds})
