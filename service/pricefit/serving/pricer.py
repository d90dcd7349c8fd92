"""One loaded version: rows in, prices out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pricefit.errors import InvalidError
from pricefit.model.fields import Floats, Rows
from pricefit.model.saved import SavedVersion
from pricefit.serving.doubts import Doubts, Warnings
from pricefit.serving.instances import InstanceReader
from pricefit.store.models import Stored


@dataclass(frozen=True)
class Priced:
    values: list[float] | list[str]
    warnings: Warnings
    probabilities: list[dict[str, float]] | None = None

    def predictions(self) -> list[dict[str, Any]]:
        """In the shape of `schemas.predictions.Prediction`, without the cost of building those."""
        rows: list[dict[str, Any]] = [{"value": value, "warnings": ()} for value in self.values]
        for row, notes in self.warnings.items():
            rows[row]["warnings"] = notes
        for prediction, shares in zip(rows, self.probabilities or (), strict=False):
            prediction["probabilities"] = shares
        return rows


class Pricer:
    """Never changes once made, so threads share it, and a request that holds it outlives its deletion."""

    def __init__(self, stored: Stored) -> None:
        self.stored = stored
        self.predictor = SavedVersion(stored.folder).predictor()
        self._reader, self._doubts = InstanceReader(self.predictor.fields), Doubts(self.predictor.fields)

    def price(self, instances: Sequence[Any], first_row: int = 0) -> Priced:
        predicted, warnings = self.predict(self._reader.read(instances, first_row))
        _require_finite(predicted, first_row)
        if classes := self.predictor.fields.classes:
            labels = [classes[code] for code in predicted.argmax(axis=1)]
            return Priced(labels, warnings, [dict(zip(classes, row, strict=True)) for row in predicted.tolist()])
        return Priced(predicted.tolist(), warnings)

    def predict(self, rows: Rows) -> tuple[Floats, Warnings]:
        warnings = self._doubts.settle(rows)
        with np.errstate(all="ignore"):
            return self.predictor.predict(rows), warnings


def _require_finite(predicted: Floats, first_row: int) -> None:
    finite = np.isfinite(predicted)
    if np.count_nonzero(finite) < finite.size:
        row = first_row + int(np.argwhere(~finite)[0, 0])
        raise InvalidError(f"Row {row} holds a number so large that its result is not finite.", "not_finite", row=row)
