"""What is known of each row of a request, and what should worry the caller."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from pricefit.errors import InvalidError, listed, quoted
from pricefit.model.estimator import Estimator
from pricefit.model.features.calendar import YEAR
from pricefit.model.features.words import Words
from pricefit.model.fields import MISSING, UNSEEN, Fact, Field, Flags, Floats, Integers, Rows

STALE_DAYS = 120
TOO_OLD = "This version was trained before a price could be given from only some of its fields."

Warnings = dict[int, list[dict[str, Any]]]
"""Notes, ready for JSON, by row."""


class Inspection(NamedTuple):
    warnings: Warnings
    facts: Integers | None = None
    """(n, fields): a `Fact` of each, unless all are known."""
    given: Flags | None = None
    """(n, fields): which were sent and used, unless all were."""
    years: Floats | None = None
    """(n,): how long after the last sale each row is priced, unless none is after it."""


USUAL = Inspection({})


class Inspector:
    def __init__(self, estimator: Estimator) -> None:
        predictor, rows, self._estimator = estimator.predictor, len(estimator.training.seen), estimator
        self.fields, self._time = predictor.fields, predictor.fields.time_place
        self._knows_rows = estimator.training.sample is not None
        """Whether it can price from some of its fields. An older version fills the others in."""
        self._all, numeric = [*self.fields.numeric, *self.fields.categorical], self.fields.numeric
        self._words = {int(each.field) + len(numeric): each for each in predictor.encoder.blocks_of(Words)}
        self._low, self._high = np.array([_usual_range(field, rows) for field in numeric]).reshape(-1, 2).T.copy()
        if self._time is not None:
            self._high[self._time] = numeric[self._time].usual_extremes[1]
        self._gap_notes = [self._gap_note(j) for j in range(len(self._all))]
        self._left_out_note = lru_cache(maxsize=256)(self._note_on_left_out)

    def inspect(self, rows: Rows, left_out: Flags | None = None, strict: bool = False) -> Inspection:
        """Fills in, in place, a time that was not given. With `strict`, every new level gets a warning."""
        is_usual = (self._low <= rows.numbers) & (rows.numbers <= self._high)
        if np.count_nonzero(is_usual) == is_usual.size and (not rows.codes.size or rows.codes.min() >= 0):
            return USUAL
        warnings: Warnings = defaultdict(list)
        width, is_gap = rows.numbers.shape[1], np.concatenate([np.isnan(rows.numbers), rows.codes == MISSING], axis=1)
        left_out = np.zeros_like(is_gap) if left_out is None else left_out
        is_null, is_unknown, years = is_gap & ~left_out, is_gap & (left_out | ~self._estimator.has_learned_gaps), None
        given = ~is_unknown
        if (time := self._time) is not None:
            is_null[:, time] = is_unknown[:, time] = left_out[:, time] = False
            years = self._inspect_time(rows.numbers[:, time], warnings)
        for row in np.flatnonzero(left_out.any(axis=1)).tolist():
            warnings[row].append(note := self._left_out_note(left_out[row].tobytes()))
            if not self._knows_rows:
                message = (
                    f"Row {row} lacks {quoted(note['columns'][0])}. {TOO_OLD} Train it again, or send every field."
                )
                raise InvalidError(message, "missing_field", row=row, field=note["columns"][0])
        for j, places in _by_column(is_null):
            for row in places:
                warnings[row].append(self._gap_notes[j])
        is_high = rows.numbers > self._high
        if time is not None:
            is_high[:, time] = False
        for j, places in _by_column((rows.numbers < self._low) | is_high):
            _warn(warnings, places, rows.numbers[places, j].tolist(), partial(_out_of_range, self._all[j]))
        facts = is_unknown.astype(np.int8)
        for j, places in _by_column(rows.codes == UNSEEN):
            if not self._estimator.prices_new_levels[width + j]:
                facts[places, width + j] = Fact.NEW
            labels = [rows.unseen_labels[row, j] for row in places]
            _warn(warnings, places, labels, partial(self._unseen_note, width + j, strict))
        return Inspection(warnings, facts if np.count_nonzero(facts) else None, given, years)

    def filled(self, rows: Rows, facts: Integers) -> Rows:
        """For an older version: with the median, the latest date or the average level for what is unknown."""
        fills = [field.high if field.reading.type == "date" else field.median for field in self.fields.numeric]
        numbers, codes = np.split(facts == Fact.UNKNOWN, [len(fills)])
        return Rows(np.where(numbers, fills, rows.numbers), np.where(codes, UNSEEN, rows.codes), rows.unseen_labels)

    def _inspect_time(self, days: Floats, warnings: Warnings) -> Floats | None:
        field = self._all[self._time or 0]
        last = field.usual_extremes[1]
        np.copyto(days, last, where=np.isnan(days))
        if not np.count_nonzero(days > last):
            return None
        stale = np.flatnonzero(days > last + STALE_DAYS)
        _warn(warnings, stale.tolist(), days[stale].tolist(), partial(_stale, field))
        years: Floats = np.maximum(days - last, 0) / YEAR
        return years

    def _note_on_left_out(self, flags: bytes) -> dict[str, Any]:
        names = [field.name for field, is_left_out in zip(self._all, flags, strict=True) if is_left_out]
        return {"code": "fields_left_out", "message": f"Priced without {listed(names, 5)}.", "columns": names}

    def _gap_note(self, j: int) -> dict[str, Any]:
        field = self._all[j]
        if self._estimator.has_learned_gaps[j]:
            outcome = "it was priced like the training rows that lacked it"
        elif self._knows_rows:
            outcome = "it was priced from the other facts"
        else:
            used = (
                "the latest date"
                if field.reading.type == "date"
                else "the average level"
                if field.is_category
                else "the median"
            )
            outcome = f"{used} was used. Train this model again for a price from the other facts"
        return _note("missing_value", field, f"is missing, so {outcome}")

    def _unseen_note(self, j: int, strict: bool, label: str) -> dict[str, Any] | None:
        """A new name is no cause for worry where most names are new, unless none of its words is known either."""
        words = self._words.get(j)
        is_usual = self._knows_rows and self._estimator.is_often_new[j]
        if is_usual and not strict and not (words and words.is_thorough and not words.columns_of(label)):
            return None
        how = "from the other facts and its known words" if words else "from the other facts"
        how = how if self._knows_rows or words else "as the average level"
        return _note("unseen_category", self._all[j], f"was never {quoted(label)} in training, so it was priced {how}")


def _by_column(flags: Flags) -> list[tuple[int, list[int]]]:
    """Each column that has a flag set, with those rows."""
    columns = np.flatnonzero(flags.any(axis=0)).tolist() if np.count_nonzero(flags) else []
    return [(j, np.flatnonzero(flags[:, j]).tolist()) for j in columns]


def _warn(
    warnings: Warnings, rows: list[int], values: list[Any], note_on: Callable[[Any], dict[str, Any] | None]
) -> None:
    """Rows of the same value share one note."""
    notes = {value: note_on(value) for value in set(values)}
    for row, value in zip(rows, values, strict=True):
        if note := notes[value]:
            warnings[row].append(note)


def _usual_range(field: Field, rows: int) -> tuple[float, float]:
    """A little beyond the training rows', and more if they were few. A positive amount is unusual well before zero."""
    low, high = field.usual_extremes
    margin = min(0.2, 0.05 + 3 / rows) * (high - low)
    floor = low / 2 if low >= 0 and field.reading.type == "number" else -np.inf
    return max(low - margin, floor), high + margin


def _stale(field: Field, days: float) -> dict[str, Any]:
    last = field.usual_extremes[1]
    months = (days - last) / YEAR * 12
    since = f"{months:.0f} months" if months < 24 else f"{months / 12:.0f} years"
    clause = f"is {since} after the last sale, {field.reading.show(last)}, so the price may be out of date"
    return _note("stale_model", field, f"{clause} and its range is wider. Train on newer sales")


def _out_of_range(field: Field, value: float) -> dict[str, Any]:
    shown, low, high = (str(field.reading.show(each)).removesuffix(".0") for each in (value, field.low, field.high))
    if field.low <= value <= field.high:
        return _note("out_of_range", field, f"is {shown}, far from all but a very few of the training rows")
    return _note("out_of_range", field, f"is {shown}, outside the training rows' {low} to {high}")


def _note(code: str, field: Field, clause: str) -> dict[str, Any]:
    return {"code": code, "message": f"{quoted(field.name)} {clause}.", "column": field.name}
