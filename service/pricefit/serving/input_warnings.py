"""Warnings about rows that are unlike the training rows, and what fills their gaps."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from pricefit.errors import quoted
from pricefit.model.features.words import Words
from pricefit.model.fields import MISSING, UNSEEN, Field, Rows
from pricefit.model.predictor import Predictor

MARGIN = 0.2
"""A number is out of range once it is this fraction of the training range beyond it."""
FEWEST_GAPS = 10
"""With fewer gaps in training, what was learned of a gap is those few rows' noise."""


class InputWarnings(NamedTuple):
    by_row: dict[int, list[dict[str, str]]]
    """Notes, ready for JSON, by row."""
    unranged: set[int]
    """Rows that lack a field which hardly any training row did, so that no range would hold."""


NO_WARNINGS = InputWarnings({}, set())


class Inspector:
    def __init__(self, predictor: Predictor) -> None:
        fields = predictor.fields
        self._worded = {int(words.field) for words in predictor.encoder.blocks_of(Words)}
        self.numeric, self.categorical = fields.numeric, fields.categorical
        self._low, self._high = np.array([_usual_range(field) for field in self.numeric]).reshape(-1, 2).T.copy()
        self._fills = np.array([_fill(field) for field in self.numeric], float)
        self._gap_codes = np.array(
            [UNSEEN if field.missing < FEWEST_GAPS else MISSING for field in self.categorical], int
        )

    def fill(self, rows: Rows) -> None:
        """Fills in place the gaps that the model has not learned."""
        np.copyto(rows.numbers, self._fills, where=np.isnan(rows.numbers))
        np.copyto(rows.codes, self._gap_codes, where=rows.codes == MISSING)

    def inspect(self, rows: Rows) -> InputWarnings:
        """Finds the warned about the rows, and then fills them."""
        usual = (self._low <= rows.numbers) & (rows.numbers <= self._high)
        if np.count_nonzero(usual) == usual.size and (not rows.codes.size or rows.codes.min() >= 0):
            return NO_WARNINGS
        warnings, unranged = warned = InputWarnings(defaultdict(list), set())
        for row, j in np.argwhere(~usual).tolist():
            field, value = self.numeric[j], rows.numbers[row, j]
            if np.isnan(value) and field.missing < FEWEST_GAPS:
                unranged.add(row)
            warnings[row].append(_missing(field) if np.isnan(value) else _out_of_range(field, value))
        for row, j in np.argwhere(rows.codes < 0).tolist():
            field, is_missing = self.categorical[j], rows.codes[row, j] == MISSING
            if is_missing and field.missing < FEWEST_GAPS:
                unranged.add(row)
            warnings[row].append(
                _missing(field) if is_missing else _unseen(field, rows.unseen_labels[row, j], j in self._worded)
            )
        self.fill(rows)
        return warned


def _usual_range(field: Field) -> tuple[float, float]:
    """An amount that was always positive is unusual well before it reaches zero."""
    margin = MARGIN * (field.high - field.low)
    floor = field.low / 2 if field.low >= 0 and field.reading.type == "number" else -np.inf
    return max(field.low - margin, floor), field.high + margin


def _fill(field: Field) -> float:
    if field.reading.type == "date":
        return field.high
    return field.median if field.missing < FEWEST_GAPS else np.nan


def _missing(field: Field) -> dict[str, str]:
    if field.reading.type == "date":
        remedy = f"the latest date, {field.reading.show(field.high)}, was used"
    elif field.missing >= FEWEST_GAPS:
        remedy = "it was priced like the training rows that lacked it"
    else:
        remedy = "it was priced as the average level" if field.is_category else "the median was used"
    return _note("missing_value", field, f"is missing, so {remedy}")


def _out_of_range(field: Field, value: float) -> dict[str, str]:
    shown, low, high = (str(field.reading.show(each)).removesuffix(".0") for each in (value, field.low, field.high))
    return _note("out_of_range", field, f"is {shown}, well outside the training rows' {low} to {high}")


def _unseen(field: Field, label: str, is_worded: bool) -> dict[str, str]:
    remedy = "by its known words" if is_worded else "as the average level"
    return _note("unseen_category", field, f"was never {quoted(label)} in training, so it was priced {remedy}")


def _note(code: str, field: Field, clause: str) -> dict[str, str]:
    return {"code": code, "message": f"{quoted(field.name)} {clause}.", "column": field.name}
