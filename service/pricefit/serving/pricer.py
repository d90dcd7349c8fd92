"""One loaded version: rows in, prices out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from pricefit.errors import ForbiddenError, InvalidError
from pricefit.model.estimator import Estimator, RowModel, alike_rows
from pricefit.model.explanation import contributions
from pricefit.model.fields import Flags, Floats, Integers, Rows
from pricefit.model.saved import SavedVersion, TrainingRows
from pricefit.schemas.datasets import TableColumns
from pricefit.schemas.predictions import PredictOptions
from pricefit.serving.facts import Inspection, Inspector, Warnings
from pricefit.serving.instances import InstanceReader
from pricefit.tables.parse.dates import iso_date

Prediction = dict[str, Any]
"""In the shape of `schemas.predictions.Prediction`, without the cost of building one."""

DEFAULTS = PredictOptions()
EXPLAINED_ROWS = 128


@dataclass(frozen=True)
class Effort:
    """What a caller may spend on one call."""

    check: Callable[[], None] = lambda: None
    """Is called before each piece of long work, and stops it by raising."""
    most_sets: int | None = None
    """The most different sets of known fields in one call. Each set may need a model to be fitted."""


UNLIMITED = Effort()


class Estimates(NamedTuple):
    results: Floats
    """(n,) prices, or (n, classes) probabilities."""
    low: Floats
    high: Floats
    """NaN where there is no range."""


class _Group(NamedTuple):
    """Rows of which the same fields are known."""

    places: Integers | slice
    rows: Rows
    model: RowModel
    has_range: bool = True


class Pricer:
    """Threads may share it, since its prices never change. It still works after its version is deleted."""

    def __init__(
        self,
        saved: SavedVersion,
        observe: Callable[[int, Warnings], None] = lambda *_: None,
        accepted: TableColumns | None = None,
    ) -> None:
        """`observe` is told how many rows each call priced, and of the warnings about them.

        Requests may also carry the `accepted` columns of the model's other versions.
        """
        self.predictor, self._observe = saved.predictor(), observe
        self.estimator, fields = Estimator(self.predictor, saved.rows()), self.predictor.fields
        self.reader = InstanceReader(fields.accepting(accepted or []))
        self._inspector = Inspector(self.estimator)
        self.weights: int = sum(layer.weights.size for layer in self.predictor.layers)
        self.example, _ = self.reader.read([fields.example])
        self._date = lru_cache(maxsize=4_096)(iso_date)

    @property
    def training(self) -> TrainingRows:
        return self.estimator.training

    def price(
        self, instances: Sequence[Any], options: PredictOptions = DEFAULTS, effort: Effort = UNLIMITED
    ) -> list[Prediction]:
        if not options.row_errors:
            return self._price(instances, options, effort)
        price = partial(self._price, options=options, effort=effort)
        with suppress(InvalidError):
            return price(instances)
        # Reading is the usual failure, so all the unreadable rows are found before any is priced again.
        faults = self.reader.faults(instances)
        priced = _halving(price, [each for row, each in enumerate(instances) if row not in faults])
        outcomes = (faults.get(row) or next(priced) for row in range(len(instances)))
        return [_failure(each) if isinstance(each, InvalidError) else each for each in outcomes]

    def item(self, instance: object) -> tuple[Rows, RowModel, Integers]:
        """One row as it is priced: its values, its model, and a `Fact` of each field."""
        rows, left_out = self.reader.read([instance])
        inspection = self._inspector.inspect(rows, left_out)
        [group] = self._groups(rows, inspection, UNLIMITED)
        if inspection.facts is None or not group.has_range:  # an older version has filled its gaps in
            return group.rows, group.model, np.zeros(len(self.predictor.fields.names), int)
        return group.rows, group.model, inspection.facts[0]

    def _price(self, instances: Sequence[Any], options: PredictOptions, effort: Effort) -> list[Prediction]:
        rows, left_out = self.reader.read(instances)
        inspection = self._inspector.inspect(rows, left_out, options.strict)
        if options.strict and not options.row_errors:
            _refuse_any(inspection.warnings)
        with np.errstate(all="ignore"):
            groups = self._groups(rows, inspection, effort)
            estimates = self._estimates(groups, inspection, options.interval, effort)
            _require_finite(estimates.results)
            predictions = self._labels(estimates.results) if self.predictor.fields.classes else _prices(estimates)
            if (time := self.predictor.fields.time_place) is not None:
                for prediction, days in zip(predictions, rows.numbers[:, time].tolist(), strict=True):
                    prediction["as_of"] = self._date(days)
            if options.explain:
                self._explain(groups, inspection, estimates.results, predictions, effort)
        for row, notes in inspection.warnings.items():
            predictions[row]["warnings"] = notes
            if options.strict:
                predictions[row] = _failure(_refusal(0, notes))
        self._observe(len(rows), inspection.warnings)
        return predictions

    def values(
        self, cells: list[Any] | dict[str, list[Any]], strict: bool, effort: Effort = UNLIMITED
    ) -> tuple[Floats | list[str], Warnings]:
        """The bare price or label of each row. `cells` holds rows, or columns of one length."""
        rows, left_out = self.reader.read_columns(cells) if isinstance(cells, dict) else self.reader.read(cells)
        inspection, classes = self._inspector.inspect(rows, left_out, strict), self.predictor.fields.classes
        if strict:
            _refuse_any(inspection.warnings)
        with np.errstate(all="ignore"):
            results = self._estimates(self._groups(rows, inspection, effort), inspection, None, effort).results
        _require_finite(results)
        self._observe(len(rows), inspection.warnings)
        values = [classes[code] for code in results.argmax(axis=1)] if classes else np.ascontiguousarray(results)
        return values, inspection.warnings

    def estimate(self, rows: Rows, interval: float | None = None) -> Estimates:
        """Prices a table's rows. Their blanks are treated as a request's nulls are."""
        rows = Rows(rows.numbers.copy(), rows.codes, rows.unseen_labels)
        inspection = self._inspector.inspect(rows)
        with np.errstate(all="ignore"):
            return self._estimates(self._groups(rows, inspection, UNLIMITED), inspection, interval, UNLIMITED)

    def predict(self, rows: Rows) -> Floats:
        return self.estimate(rows).results

    def _groups(self, rows: Rows, inspection: Inspection, effort: Effort) -> list[_Group]:
        if inspection.facts is None:
            return [_Group(slice(None), rows, self.estimator)]
        alike, groups = alike_rows(inspection.facts), []
        if effort.most_sets and len(alike) > effort.most_sets:
            raise ForbiddenError(f"The predict key may send up to {effort.most_sets} different sets of fields a call.")
        for places in alike:
            facts, own = inspection.facts[places[0]], rows if len(alike) == 1 else rows.take(places)
            if not np.count_nonzero(facts):
                groups.append(_Group(places, own, self.estimator))
            elif self.training.sample:
                groups.append(_Group(places, own, self.estimator.model_for(facts, effort.check)))
            else:
                groups.append(_Group(places, self._inspector.filled(own, facts), self.estimator, has_range=False))
        return groups

    def _estimates(
        self, groups: list[_Group], inspection: Inspection, interval: float | None, effort: Effort
    ) -> Estimates:
        """With no `interval`, there are no ranges."""
        pieces = []
        for places, rows, model, has_range in groups:
            outputs = model.outputs(rows)
            if interval and has_range and model.ranges and (offsets := model.ranges.offsets(interval)):
                years, prices = inspection.years, outputs[:, 0]
                margins = None if years is None else self.estimator.margins(years[places], interval, effort.check)
                low, high = self.estimator.ends(prices, *offsets.of(prices, rows), margins)
            else:
                low = high = np.full(len(rows), np.nan)
            pieces.append(Estimates(self.predictor.results(outputs), low, high))
        if len(pieces) == 1:
            return pieces[0]
        order = np.argsort(np.concatenate([np.asarray(group.places) for group in groups]))
        return Estimates._make(np.concatenate(each)[order] for each in zip(*pieces, strict=True))

    def _labels(self, shares: Floats) -> list[Prediction]:
        classes = self.predictor.fields.target.levels
        return [
            {
                "value": classes[code],
                "low": None,
                "high": None,
                "probabilities": dict(zip(classes, row, strict=True)),
                "warnings": (),
            }
            for code, row in zip(shares.argmax(axis=1), shares.tolist(), strict=True)
        ]

    def _explain(
        self,
        groups: list[_Group],
        inspection: Inspection,
        results: Floats,
        predictions: list[Prediction],
        effort: Effort,
    ) -> None:
        names = self.predictor.fields.names
        given = np.ones((len(results), len(names)), bool) if inspection.given is None else inspection.given
        for places, rows, model in _in_pieces(groups, len(results)):
            effort.check()
            explained = partial(self._explained, model, results[places])
            baselines, shares = contributions(explained, rows, self.example, given[places])
            for row, baseline, own in zip(places.tolist(), baselines.tolist(), shares.tolist(), strict=True):
                named = {name: share for name, share, is_given in zip(names, own, given[row], strict=True) if is_given}
                predictions[row].update(baseline=baseline, contributions=named)

    def _explained(self, model: RowModel, results: Floats, mixed: Rows) -> Floats:
        """`mixed` is whole copies of the rows. For classes, what is explained is the probability of the row's label."""
        found = self.predictor.results(model.outputs(mixed))
        return found if found.ndim == 1 else found[np.arange(len(mixed)), np.resize(results.argmax(axis=1), len(mixed))]


def _halving(work: Callable[[list[Any]], list[Prediction]], rows: list[Any]) -> Iterator[Prediction | InvalidError]:
    """Each row's prediction or its own error. Halving the batch finds the rows that fail."""
    try:
        yield from work(rows) if rows else ()
    except InvalidError as error:
        if len(rows) == 1:
            yield error
        else:
            yield from _halving(work, rows[: len(rows) // 2])
            yield from _halving(work, rows[len(rows) // 2 :])


def _failure(error: InvalidError) -> Prediction:
    """The error was of a batch of that row alone, so its row number is taken out."""
    message = str(error).replace(", row 0", "", 1).replace("Row 0", "The row", 1)
    details = {name: value for name, value in error.details.items() if name != "row"}
    reason = {"error": message, "code": error.code, **details}
    return {"value": None, "low": None, "high": None, "warnings": (), "error": reason}


def _in_pieces(groups: list[_Group], count: int) -> Iterator[tuple[Integers, Rows, RowModel]]:
    for group in groups:
        places = np.arange(count)[group.places]
        for number, rows in enumerate(group.rows.pieces(EXPLAINED_ROWS)):
            yield places[number * EXPLAINED_ROWS :][:EXPLAINED_ROWS], rows, group.model


def _prices(estimates: Estimates) -> list[Prediction]:
    """NaN is the only number that differs from itself."""
    return [
        {"value": value, "low": low if low == low else None, "high": high if high == high else None, "warnings": ()}
        for value, low, high in zip(*(each.tolist() for each in estimates), strict=True)
    ]


def _require_finite(values: Floats) -> None:
    finite: Flags = np.isfinite(values)
    if np.count_nonzero(finite) < finite.size:
        row = int(np.argwhere(~finite)[0, 0])
        raise InvalidError(f"Row {row} holds a number so large that its result is not finite.", "not_finite", row=row)


def _refuse_any(warnings: Warnings) -> None:
    if warnings:
        raise _refusal(row := min(warnings), warnings[row])


def _refusal(row: int, notes: list[dict[str, Any]]) -> InvalidError:
    note = next((each for each in notes if "columns" in each), notes[0])
    message = f"Row {row} is refused, since strict is set. Without it: {note['message']}"
    code, field = ("missing_field", note["columns"][0]) if "columns" in note else (note["code"], note["column"])
    return InvalidError(message, code, row=row, field=field)
