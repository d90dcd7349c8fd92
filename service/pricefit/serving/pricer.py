"""One loaded version: rows in, prices out."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np

from pricefit.errors import InvalidError
from pricefit.model.explanation import contributions
from pricefit.model.fields import Floats, Rows
from pricefit.model.ranges import Ranges
from pricefit.model.saved import SavedVersion, TrainingRows
from pricefit.schemas.datasets import TableColumns
from pricefit.schemas.predictions import PredictOptions
from pricefit.serving.input_warnings import InputWarnings, Inspector
from pricefit.serving.instances import InstanceReader

Prediction = dict[str, Any]
"""In the shape of `schemas.predictions.Prediction`, without the cost of building one."""

DEFAULTS = PredictOptions()
EXPLAINED_ROWS = 128


class Pricer:
    """Never changes once made, so threads share it, and a request that holds it outlives its deletion."""

    def __init__(
        self,
        saved: SavedVersion,
        observe: Callable[[int, InputWarnings], None] = lambda *_: None,
        accepted: TableColumns | None = None,
    ) -> None:
        """`observe` is told how many rows each call priced, and of the warnings about them.

        Requests may also carry the `accepted` columns of the model's other versions.
        """
        self.saved, self.predictor, self._observe = saved, saved.predictor(), observe
        fields = self.predictor.fields
        self._reader, self._inspector = InstanceReader(fields.accepting(accepted or [])), Inspector(self.predictor)
        self.weights: int = sum(layer.weights.size for layer in self.predictor.layers)
        self.example = self._reader.read([fields.example])
        if not fields.classes:
            rows = saved.rows()
            ranges = Ranges(rows.outputs[:, 0], self.predictor.link.outputs(rows.actual))
            self._offsets = lru_cache(maxsize=8)(ranges.offsets)

    def training_rows(self) -> TrainingRows:
        self.saved.verify()
        return self.saved.rows()

    def price(
        self, instances: Sequence[Any], options: PredictOptions = DEFAULTS, check: Callable[[], None] = lambda: None
    ) -> list[Prediction]:
        """`check` is called now and then during long work, and stops it by raising."""
        rows = self._reader.read(instances)
        warned = self._inspector.inspect(rows)
        if options.strict and warned.by_row:
            raise _refusal(warned)
        with np.errstate(all="ignore"):
            outputs = self.predictor.outputs(rows)
            results = _finite(self.predictor.results(outputs))
            if self.predictor.fields.classes:
                predictions = self._labels(results)
            else:
                predictions = self._prices(results, outputs[:, 0], options.interval)
            if options.explain:
                for start, piece in zip(count(0, EXPLAINED_ROWS), rows.pieces(EXPLAINED_ROWS)):
                    check()
                    span = slice(start, start + EXPLAINED_ROWS)
                    self._explain(piece, results[span], predictions[span])
        for row, notes in warned.by_row.items():
            predictions[row]["warnings"] = notes
        for row in warned.unranged:
            predictions[row].update(low=None, high=None)
        self._observe(len(rows), warned)
        return predictions

    def values(self, cells: list[Any] | dict[str, list[Any]]) -> tuple[Floats | list[str], InputWarnings]:
        """The bare price or label of each row. `cells` holds rows, or columns of one length."""
        rows = self._reader.read_columns(cells) if isinstance(cells, dict) else self._reader.read(cells)
        warned, classes = self._inspector.inspect(rows), self.predictor.fields.classes
        with np.errstate(all="ignore"):
            results = _finite(self.predictor.predict(rows))
        self._observe(len(rows), warned)
        return [classes[code] for code in results.argmax(axis=1)] if classes else np.ascontiguousarray(results), warned

    def predict(self, rows: Rows) -> Floats:
        """For a table's rows, whose gaps are filled as a request's would be."""
        self._inspector.fill(rows)
        with np.errstate(all="ignore"):
            return self.predictor.predict(rows)

    def _prices(self, prices: Floats, outputs: Floats, interval: float) -> list[Prediction]:
        offsets, values = self._offsets(interval), prices.tolist()
        if offsets is None:
            return [{"value": value, "low": None, "high": None, "warnings": ()} for value in values]
        lows, highs = map(self.predictor.link.prices, offsets.ends(outputs))
        if self.predictor.fields.target.low > 0:
            lows = np.maximum(lows, np.minimum(prices, 0))
        return [
            {"value": value, "low": low, "high": high, "warnings": ()}
            for value, low, high in zip(values, lows.tolist(), highs.tolist(), strict=True)
        ]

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

    def _explain(self, rows: Rows, results: Floats, predictions: list[Prediction]) -> None:
        """For classes, what is explained is the probability of the row's label."""
        fields = self.predictor.fields

        def explained(mixed: Rows) -> Floats:
            """`mixed` is whole copies of the rows."""
            found = self.predictor.predict(mixed)
            return (
                found[np.arange(len(mixed)), np.resize(results.argmax(axis=1), len(mixed))] if fields.classes else found
            )

        baselines, shares = contributions(explained, rows, self.example)
        for prediction, baseline, row in zip(predictions, baselines.tolist(), shares.tolist(), strict=True):
            prediction.update(baseline=baseline, contributions=dict(zip(fields.names, row, strict=True)))


def _finite(values: Floats) -> Floats:
    finite = np.isfinite(values)
    if np.count_nonzero(finite) < finite.size:
        row = int(np.argwhere(~finite)[0, 0])
        raise InvalidError(f"Row {row} holds a number so large that its result is not finite.", "not_finite", row=row)
    return values


def _refusal(warned: InputWarnings) -> InvalidError:
    row = min(warned.by_row)
    note = warned.by_row[row][0]
    message = f"Row {row} is refused, since strict is set. Without it: {note['message']}"
    return InvalidError(message, note["code"], row=row, field=note["column"])
