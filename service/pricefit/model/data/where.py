"""A job's `where`: which of a table's rows are trained on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_

import numpy as np

from pricefit.errors import InvalidError, did_you_mean, quoted
from pricefit.model.fields import Fields, Flags, Floats, Integers
from pricefit.schemas.jobs import Condition
from pricefit.tables.parse.cells import level_key, name_key
from pricefit.tables.table import Chunk, Table


@dataclass(frozen=True)
class _Test:
    """One column's condition, in terms of the numbers that `Table.values` returns."""

    name: str
    among: Floats | None
    not_among: Floats
    low: float | None
    high: float | None

    def passed(self, values: Floats) -> Flags:
        passed = ~_is_among(values, self.not_among)
        if self.among is not None:
            passed &= _is_among(values, self.among)
        if self.low is not None:
            passed &= values >= self.low
        if self.high is not None:
            passed &= values <= self.high
        return passed


class FilteredTable(Table):
    """A table in which the rows that fail `where` have a missing target, so that training and scoring skip them."""

    def __init__(self, table: Table, target: str, where: Mapping[str, Condition], checks_levels: bool = True) -> None:
        """With `checks_levels`, a condition that names a level that the table lacks is refused as a typo."""
        vars(self).update(vars(table))
        self.unfiltered, self._target = table, table.column(target).name
        self._tests = [_test(table, name, condition, checks_levels) for name, condition in where.items()]

    def passed(self, span: range | None = None) -> Flags:
        """Returns whether each row meets every condition, for the whole table or only for the rows in `span`."""
        return reduce(and_, (test.passed(self.unfiltered.values(test.name, span)) for test in self._tests))

    def chunks(
        self, numeric: Sequence[str], categorical: Sequence[str], size: int = 16384, span: range | None = None
    ) -> Iterator[Chunk]:
        start = span.start if span else 0
        for chunk in self.unfiltered.chunks(numeric, categorical, size, span):
            rows = range(start, start := start + len(chunk.numbers))
            if self._target in numeric:
                chunk.numbers[~self.passed(rows), numeric.index(self._target)] = np.nan
            if self._target in categorical:
                chunk.codes[~self.passed(rows), categorical.index(self._target)] = -1
            yield chunk


def like_training(table: Table, target: str, where: Mapping[str, Condition]) -> FilteredTable | None:
    """Filters a table of later sales by a version's `where`. Returns None if no condition applies or no row passes.

    Conditions on dates are dropped, since they chose the training period and not a kind of sale.
    """
    undated = {name_key(column.name) for column in table.columns if column.type != "date"}
    kept = {name: condition for name, condition in where.items() if name_key(name) in undated}
    filtered = FilteredTable(table, target, kept, checks_levels=False) if kept else None
    return filtered if filtered and filtered.passed().any() else None


def rows_with_target(table: Table, fields: Fields) -> Integers:
    """Returns the table's indices of the rows that have a target, which are the rows that `Sales` yields."""
    return np.flatnonzero(~np.isnan(table.values(fields.target.name)))


def _is_among(values: Floats, listed: Floats) -> Flags:
    return np.isin(values, listed) | (np.isnan(values) & np.isnan(listed).any())


def _test(table: Table, name: str, condition: Condition, checks_levels: bool) -> _Test:
    name, reading = table.column(name).name, table.reading(name)
    levels = table.levels(name) if reading.type == "category" else None
    codes = {level_key(level): code for code, level in enumerate(levels or ())}

    def refusal(fault: str) -> InvalidError:
        return InvalidError(f"where: column {quoted(name)} {fault}", "invalid_value", column=name)

    def read(cell: object) -> float:
        try:
            value = reading.read(cell)
        except ValueError as fault:
            raise refusal(f"cannot be {quoted(cell)}, which {fault}.") from None
        if value is None or levels is None:
            return np.nan if value is None else float(value)
        if checks_levels and level_key(str(value)) not in codes:
            raise refusal(f"has no level {quoted(value)}. {did_you_mean(str(value), levels[:1_000])}")
        return codes.get(level_key(str(value)), -1)

    if levels is not None and (condition.min is not None or condition.max is not None):
        raise refusal('holds text, so it takes "in" and "not_in", but not "min" or "max".')
    among = None if condition.among is None else np.array([*map(read, condition.among)], float)
    low, high = (None if each is None else read(each) for each in (condition.min, condition.max))
    if high is not None and reading.type == "date" and high % 1 == 0:
        high = float(np.nextafter(high + 1, high))  # a day includes its hours
    return _Test(name, among, np.array([*map(read, condition.not_in)], float), low, high)
