"""The columns that a version knows, and rows of them. A table and a JSON request both become `Rows`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from pricefit.schemas.datasets import Cell, TableColumns
from pricefit.tables.parse.cells import ColumnParser, level_key, name_key

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

MISSING, UNSEEN = -1, -2
"""The codes of a category's cell that is blank, and of one whose level was not seen in training."""
UnseenLabels = dict[tuple[int, int], str]
"""The label of each cell whose code is UNSEEN, by row and categorical field."""


class Fact(IntEnum):
    """What a request says of one field of a row."""

    KNOWN = 0
    UNKNOWN = 1
    NEW = 2
    """A level that was not seen in training, in a field where new levels are rare."""


@dataclass(frozen=True)
class Rows:
    numbers: Floats
    """(n, numeric fields). NaN is missing; dates are days since 1970-01-01."""
    codes: Integers
    """(n, categorical fields): an index into the field's levels, MISSING or UNSEEN."""
    unseen_labels: UnseenLabels = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.numbers)

    def unseen_in(self, field: int) -> dict[str, list[int]]:
        """Returns each unseen label of that categorical field, with the rows that have it."""
        rows: dict[str, list[int]] = {}
        for (row, j), label in self.unseen_labels.items():
            if j == field:
                rows.setdefault(label, []).append(row)
        return rows

    def take(self, chosen: Integers) -> Rows:
        """Returns the rows at the `chosen` indices. An index may repeat only if no row has an unseen level."""
        places = {int(old): new for new, old in enumerate(chosen)} if self.unseen_labels else {}
        unseen_labels = {(places[row], j): label for (row, j), label in self.unseen_labels.items() if row in places}
        # Tables are column-major, where taking along each column is several times faster.
        numbers = self.numbers.T.take(chosen, axis=1).T if self.numbers.flags.fnc else self.numbers[chosen]
        return Rows(numbers, self.codes[chosen], unseen_labels)

    def pieces(self, size: int) -> Iterator[Rows]:
        """Yields consecutive rows, at most `size` at a time."""
        if len(self) <= size:
            yield self
            return
        unseen_labels: list[UnseenLabels] = [{} for _ in range(0, len(self), size)]
        for (row, j), label in self.unseen_labels.items():
            unseen_labels[row // size][row % size, j] = label
        for start, own in zip(range(0, len(self), size), unseen_labels, strict=True):
            yield Rows(self.numbers[start : start + size].copy("K"), self.codes[start : start + size], own)

    @staticmethod
    def stacked(pieces: Sequence[Rows]) -> Rows:
        """Concatenates the pieces. They must have no unseen levels, since those labels are dropped."""
        return Rows(np.vstack([piece.numbers for piece in pieces]), np.vstack([piece.codes for piece in pieces]))


class Field(BaseModel):
    """One column as it was in the rows that a version was trained on."""

    model_config = ConfigDict(frozen=True)

    name: str
    reading: ColumnParser
    missing: int = 0
    low: float = 0
    high: float = 0
    median: float = 0
    usual: tuple[float, float] | None = None
    """The least and the greatest value, ignoring a few extreme outliers. None in format 1."""
    mean: float = 0
    """Set only for the target."""
    levels: list[str] = []
    counts: list[int] = []
    """The number of rows with each level. A level found only in rows with no target has 0, and counts as unseen."""

    @property
    def is_category(self) -> bool:
        return self.reading.type == "category"

    @property
    def usual_extremes(self) -> tuple[float, float]:
        return self.usual or (self.low, self.high)

    @property
    def typical(self) -> Cell:
        """The median or the commonest level, as JSON shows it."""
        return self.levels[int(np.argmax(self.counts))] if self.is_category else self.reading.show(self.median)

    def code(self, label: object) -> int:
        """Returns the code of a category's label, which `reading` has already parsed."""
        return MISSING if label is None else self._codes.get(level_key(str(label)), UNSEEN)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {level_key(level): code for code, level in enumerate(self.levels) if self.counts[code]}


class Fields(BaseModel):
    model_config = ConfigDict(frozen=True)

    features: list[Field]
    target: Field
    """For a classifier, a category whose levels are the classes."""
    unused: list[str] = []
    """The table's other columns, which a request may carry."""
    time: str | None = None
    """The feature that says when each sale took place."""

    directions: dict[str, int] = {}
    """1 for each feature with which the price never falls, and −1 for each with which it never rises."""

    @cached_property
    def signs(self) -> Integers:
        """The entry of `directions` for each of `names`, or 0 if it has none."""
        return np.array([self.directions.get(name, 0) for name in self.names])

    @cached_property
    def time_place(self) -> int | None:
        """The index of the time feature among the numeric fields."""
        return self.names.index(self.time) if self.time else None

    @cached_property
    def numeric(self) -> list[Field]:
        return [feature for feature in self.features if not feature.is_category]

    @cached_property
    def categorical(self) -> list[Field]:
        return [feature for feature in self.features if feature.is_category]

    @cached_property
    def names(self) -> list[str]:
        """The features' names as `Rows` orders them: the numeric ones, then the categorical."""
        return [feature.name for feature in (*self.numeric, *self.categorical)]

    @property
    def classes(self) -> list[str] | None:
        return self.target.levels if self.target.is_category else None

    @property
    def example(self) -> dict[str, Cell]:
        return {feature.name: feature.typical for feature in self.features}

    @property
    def table_columns(self) -> TableColumns:
        features = [each.model_dump(mode="json", include={"name", "reading"}) for each in self.features]
        return [*features, *({"name": name, "reading": None} for name in self.unused)]

    def accepting(self, columns: TableColumns) -> Fields:
        """Returns fields that can also read requests written for other versions, whose `table_columns` are given.

        The result is only for reading requests: it has no `time` and no `directions`.
        """
        features = {name_key(each.name): each for each in self.features}
        for column in reversed(columns):
            if column["reading"] and (field := features.get(key := name_key(column["name"]))):
                features[key] = field.model_copy(
                    update={"reading": field.reading.accepting(ColumnParser(**column["reading"]))}
                )
        others = {name_key(name): name for name in (*(each["name"] for each in columns), *self.unused)}
        unused = [name for key, name in others.items() if key not in features]
        return Fields(features=[*features.values()], target=self.target, unused=unused)
