"""Stored tables, read back: one, or several with the same columns as if they were one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pricefit.errors import InvalidError, did_you_mean, quoted
from pricefit.schemas.common import Note
from pricefit.schemas.datasets import Cell, Column
from pricefit.tables.infer.amounts import parser_of_amounts
from pricefit.tables.parse.cells import ColumnParser, name_key
from pricefit.tables.stored.files import Floats
from pricefit.tables.stored.parts import JoinedColumn, Part, join_columns


@dataclass(frozen=True)
class Chunk:
    numbers: Floats
    """(n, p), column-major and writable. NaN is missing; dates are days since 1970-01-01."""
    codes: NDArray[np.int32]
    """(n, q) indexes into `Table.levels(name)`; -1 is missing."""


class Table:
    """The rows of one or more stored tables. It holds no file open between calls, so threads may share it."""

    def __init__(self, *folders: Path) -> None:
        self._parts = [Part(folder) for folder in folders]
        self._columns = join_columns(self._parts)
        self.rows: int = sum(part.rows for part in self._parts)
        self.notes: list[Note] = [
            *(note for part in self._parts for note in part.manifest.notes),
            *(note for column in self._columns.values() for note in column.notes),
        ]

    @property
    def columns(self) -> list[Column]:
        return [column.summary for column in self._columns.values()]

    def verify(self) -> None:
        """Reads every stored byte, and raises DamagedDatasetError if any has changed."""
        for part in self._parts:
            part.verify()

    def read_as_amounts(self, name: str) -> None:
        """If the column mixes amounts with text, reads it from now on as numbers, with the text missing."""
        column = self._find(name)
        is_mixed = column.parser.type == "category" and not column.parser.postcode
        if is_mixed and (parser := parser_of_amounts(column.name, column.levels)):
            self._columns[name_key(name)] = JoinedColumn(self._parts, name_key(name), parser)

    def unreadable(self, name: str) -> int:
        """How many of the column's cells were stored as text, and are now read as missing."""
        return self._find(name).unreadable

    def column(self, name: str) -> Column:
        return self._find(name).summary

    def reading(self, name: str) -> ColumnParser:
        return self._find(name).parser

    def levels(self, name: str) -> list[str]:
        """The labels of a column that is read as a category, in order of first appearance."""
        return self._find(name).levels

    def chunks(
        self, numeric: Sequence[str], categorical: Sequence[str], size: int = 16384, span: range | None = None
    ) -> Iterator[Chunk]:
        """Every row, or those of `span`, in file order, `size` at a time; only the last chunk is shorter."""
        numbers, categories = list(map(self._find, numeric)), list(map(self._find, categorical))
        span = range(self.rows) if span is None else span
        for start in span[::size]:
            stop = min(start + size, span.stop)
            codes = np.fmax(self._cells(categories, start, stop), -1).astype(np.int32)
            yield Chunk(self._cells(numbers, start, stop).T, codes.T)

    def values(self, name: str, span: range | None = None) -> Floats:
        """One column as floats: numbers, days or levels' codes, with NaN for missing values."""
        if self.reading(name).type != "category":
            return np.concatenate([chunk.numbers[:, 0] for chunk in self.chunks([name], [], span=span)])
        codes = np.concatenate([chunk.codes[:, 0] for chunk in self.chunks([], [name], span=span)])
        return np.where(codes < 0, np.nan, codes)

    def page(self, offset: int, limit: int) -> list[dict[str, Cell]]:
        """Rows as JSON shows them."""
        names, rows = [column.name for column in self._columns.values()], list[dict[str, Cell]]()
        for index, start, stop in self._spans(offset, offset + limit):
            part, stored = self._parts[index], [column.stored[index] for column in self._columns.values()]
            shown = map(part.show, stored, part.read([each.slot for each in stored], start, stop), strict=True)
            rows += (dict(zip(names, row, strict=True)) for row in zip(*shown, strict=True))
        return rows

    def _find(self, name: str) -> JoinedColumn:
        if column := self._columns.get(name_key(name)):
            return column
        advice = did_you_mean(name, (column.name for column in self._columns.values()))
        raise InvalidError(f"The table has no column {quoted(name)}. {advice}", "unknown_column", column=name)

    def _spans(self, start: int, stop: int) -> Iterator[tuple[int, int, int]]:
        """Each part that holds some of these rows, with their start and stop within it."""
        for index, part in enumerate(self._parts):
            if max(start, 0) < min(stop, part.rows):
                yield index, max(start, 0), min(stop, part.rows)
            start, stop = start - part.rows, stop - part.rows

    def _cells(self, columns: Sequence[JoinedColumn], start: int, stop: int) -> Floats:
        """Rows `start` to `stop` of these columns, with shape (columns, rows)."""
        blocks = []
        for index, first, end in self._spans(start, stop):
            blocks.append(self._parts[index].read([column.stored[index].slot for column in columns], first, end))
            for column, values in zip(columns, blocks[-1], strict=True):
                column.recode(index, values)
        return blocks[0] if len(blocks) == 1 else np.hstack(blocks)
