"""A request's JSON rows or columns become `Rows`, or an error that names the row and the field."""

import json
import math
import struct
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from operator import getitem, itemgetter
from typing import Any

import numpy as np

from pricefit.errors import InvalidError, did_you_mean, listed, quoted
from pricefit.model.fields import MISSING, UNSEEN, Field, Fields, Flags, Floats, Integers, Rows, UnseenLabels
from pricefit.schemas.datasets import Cell
from pricefit.tables.parse.cells import name_key

Instance = dict[str, Any]
Names = tuple[str, ...]
PLAIN_NUMBERS = {int, float}
FEW_CELLS = 100
LONGEST_CELL = 32_767
"""As in a spreadsheet."""
LEFT_OUT = float("nan")
"""Takes the place of a field that a row does not name. JSON has no NaN, so no request can hold it."""


class InstanceReader:
    """Rows with the table's own names, JSON numbers and known levels are read in bulk, and others cell by cell."""

    def __init__(self, fields: Fields) -> None:
        self.numeric, self.categorical = fields.numeric, fields.categorical
        self._features = [field.name for field in fields.features]
        self._known = frozenset(self._features + fields.unused)
        self._spellings = {name_key(name): name for name in self._known}
        self._numbers_of, self._labels_of = _getter(self.numeric), _getter(self.categorical)
        self._dates = [j for j, field in enumerate(self.numeric) if field.reading.type == "date"]
        self._names, self._nothing = fields.names, dict.fromkeys(self._features, LEFT_OUT)
        gaps: dict[object, int] = {None: MISSING, LEFT_OUT: MISSING}
        self._exact_codes = [
            gaps | {level: code for code, level in enumerate(field.levels) if field.counts[code]}
            for field in self.categorical
        ]

    def read(self, instances: Sequence[Any]) -> tuple[Rows, Flags | None]:
        """Returns the rows, and which of `Fields.names` each left out. That is None if all rows are complete."""
        count, left_out = len(instances), None
        try:
            numbers, labels = self._cells(instances)
        except KeyError, TypeError:
            respelt: dict[Names, Names] = {}
            renamed = [self._renamed(each, row, respelt) for row, each in enumerate(instances)]
            numbers, labels = self._cells([self._nothing | each for each in renamed])
            absent = {given: self._absent(names) for given, names in respelt.items()}
            left_out = np.array([absent[tuple(each)] for each in instances])
        return Rows(self._numbers(numbers, count), *self._codes(labels, count)), left_out

    def read_columns(self, columns: dict[str, list[Any]]) -> tuple[Rows, Flags | None]:
        """As `read`, for columns of one length."""
        count, left_out = len(next(iter(columns.values()))), None
        if not self._known >= columns.keys() >= set(self._features):
            columns = self._renamed(columns, 0, {})
            left_out = np.tile(self._absent(columns), (count, 1))
            columns = dict.fromkeys(self._features, [LEFT_OUT] * count) | columns
        unseen_labels = UnseenLabels()
        numbers, codes = np.empty((len(self.numeric), count)), np.empty((len(self.categorical), count), np.intp)
        for j, field in enumerate(self.numeric):
            numbers[j] = _number_column(field, columns[field.name])
        for j, field in enumerate(self.categorical):
            codes[j] = self._code_column(j, columns[field.name], unseen_labels)
        return Rows(numbers.T, codes.T, unseen_labels), left_out

    def faults(self, instances: Sequence[Any]) -> dict[int, InvalidError]:
        """The error of each row that `read` would refuse, by the row's index. Each error calls its row 0."""
        faults, renamed, respelt = {}, [], dict[Names, Names]()
        for row, instance in enumerate(instances):
            try:
                renamed.append(self._renamed(instance, 0, respelt))
            except InvalidError as fault:
                faults[row] = fault
                renamed.append({})
        for field in (*self.numeric, *self.categorical):
            cells = [each.get(field.name) for each in renamed]
            if not _first_fault(field, cells):
                continue
            for row, cell in enumerate(cells):
                if found := _first_fault(field, [cell]):
                    faults.setdefault(row, found)
        return faults

    def _absent(self, names: Iterable[str]) -> Flags:
        given = set(names)
        return np.array([name not in given for name in self._names])

    def _cells(self, instances: Sequence[Instance]) -> tuple[list[Any], list[Any]]:
        """The numeric and the categorical cells, row after row. Raises KeyError for any inexact name."""
        numbers = list(chain.from_iterable(map(self._numbers_of, instances)))
        labels = list(chain.from_iterable(map(self._labels_of, instances)))
        has_extras = sum(map(len, instances)) > len(numbers) + len(labels)
        if has_extras and not all(map(self._known.issuperset, instances)):
            raise KeyError
        return numbers, labels

    def _renamed(self, instance: object, row: int, respelt: dict[Names, Names]) -> Instance:
        if not isinstance(instance, dict):
            raise InvalidError(
                f"Row {row} must be an object of fields by name, such as {{{quoted(self._features[0])}: …}}.",
                "invalid_row",
                row=row,
            )
        given = tuple(instance)
        if given not in respelt:
            respelt[given] = self._table_names(given, row)
        return instance if respelt[given] == given else dict(zip(respelt[given], instance.values(), strict=True))

    def _table_names(self, given: Names, row: int) -> Names:
        names: dict[str, None] = {}
        for field in given:
            name = field if field in self._known else self._spellings.get(name_key(field))
            if name is None:
                message = f"Row {row}: the table had no column {quoted(field)}. {did_you_mean(field, self._features)}"
                raise InvalidError(message, "unknown_field", row=row, field=field)
            if name in names:
                raise InvalidError(f"Row {row} gives {quoted(name)} twice.", "duplicate_field", row=row, field=name)
            names[name] = None
        if self._nothing.keys().isdisjoint(names):
            message = f"Row {row} has none of the model's fields. Send one or more of {listed(self._features, 20)}."
            raise InvalidError(message, "missing_field", row=row, field=self._features[0])
        return tuple(names)

    def _numbers(self, cells: list[Any], count: int) -> Floats:
        width, plain = len(self.numeric), cells.copy() if self._dates else cells
        for j in self._dates:
            plain[j::width] = _read_column(self.numeric[j], cells[j::width])
        if (numbers := _plain_numbers(plain)) is None:
            numbers = _plain_numbers([math.nan if cell is None else cell for cell in plain])
        if numbers is not None:
            return numbers.reshape(count, width)
        return np.stack([_number_column(field, cells[j::width]) for j, field in enumerate(self.numeric)], axis=1)

    def _codes(self, cells: list[Any], count: int) -> tuple[Integers, UnseenLabels]:
        width, unseen_labels = len(self.categorical), UnseenLabels()
        try:
            codes = list(map(getitem, self._exact_codes * count, cells, strict=True))
        except KeyError, TypeError:
            codes = [0] * len(cells)
            for j in range(width):
                codes[j::width] = self._code_column(j, cells[j::width], unseen_labels)
        return np.array(codes, np.intp).reshape(count, width), unseen_labels

    def _code_column(self, j: int, cells: list[Any], unseen_labels: UnseenLabels) -> list[int]:
        """Adds the column's unseen labels to `unseen_labels`."""
        with suppress(KeyError, TypeError):
            return list(map(self._exact_codes[j].__getitem__, cells))
        field = self.categorical[j]
        labels = _read_column(field, cells)
        code_of = {label: field.code(label) for label in set(labels)}
        if UNSEEN in code_of.values():
            unseen_labels |= {(row, j): str(label) for row, label in enumerate(labels) if code_of[label] == UNSEEN}
        return list(map(code_of.__getitem__, labels))


def _number_column(field: Field, cells: list[Any]) -> Floats:
    numbers = _plain_numbers(cells) if field.reading.type == "number" else None
    return np.array(_read_column(field, cells), float) if numbers is None else numbers  # None becomes NaN


def _plain_numbers(cells: list[Any]) -> Floats | None:
    """The cells as an array if all are JSON numbers, or else None. `struct` is faster than NumPy at this."""
    numbers = np.empty(len(cells))
    try:
        struct.Struct(f"{len(cells)}d").pack_into(numbers.data, 0, *cells)
    except struct.error:
        return None
    # `struct` also takes booleans, which become 0 or 1.
    may_hold_booleans = len(cells) < FEW_CELLS or np.count_nonzero(numbers == numbers.astype(bool))
    return None if may_hold_booleans and not PLAIN_NUMBERS.issuperset(map(type, cells)) else numbers


def _read_column(field: Field, cells: list[Any]) -> list[Cell]:
    """Each cell as the table's own were read. A text that repeats is read once."""
    values: list[Cell] = []
    texts: dict[str, Cell] = {}
    try:
        for cell in cells:
            if type(cell) is not str:
                values.append(None if cell is LEFT_OUT else field.reading.read(cell))
            elif len(cell) > LONGEST_CELL and cell not in field.levels:
                raise ValueError(f"is longer than {LONGEST_CELL:,} characters")
            else:
                values.append(texts[cell] if cell in texts else texts.setdefault(cell, _read_text(field, cell)))
    except ValueError as fault:
        row, cell = len(values), cells[len(values)]
        shown = quoted(cell if isinstance(cell, str | list | dict) else json.dumps(cell))
        message = f"Field {quoted(field.name)}, row {row}: {shown} {fault}."
        raise InvalidError(message, "invalid_value", row=row, field=field.name, value=shown[1:-1]) from None
    return values


def _first_fault(field: Field, cells: list[Any]) -> InvalidError | None:
    try:
        (_read_column if field.is_category else _number_column)(field, cells)
    except InvalidError as fault:
        return fault.with_traceback(None)
    return None


def _read_text(field: Field, text: str) -> Cell:
    is_today = field.reading.type == "date" and text.strip().casefold() == "today"
    return field.reading.read(datetime.now(UTC).date().isoformat() if is_today else text)


def _getter(fields: Sequence[Field]) -> Callable[[Instance], tuple[Any, ...]]:
    """`itemgetter`, which gives a tuple only for two names or more."""
    names = [field.name for field in fields]
    return itemgetter(*names) if len(names) > 1 else lambda instance: tuple([instance[name] for name in names])
