"""The model for one set of known fields.

A price is the sum of three parts: a ridge regression on the known fields, the mean error of that regression among the
most similar stored sales, and a step towards the version's own price for the row, with the unknown fields filled in
from those sales. Held-out rows decide how much the last two count, and give the range.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import optimize

from pricefit.model.comparison import errors
from pricefit.model.fields import UNSEEN, Fact, Flags, Floats, Integers, Rows
from pricefit.model.partial.additive import AdditiveModel, fit_additive
from pricefit.model.partial.columns import SampleColumns
from pricefit.model.partial.imputation import Imputer
from pricefit.model.partial.neighbours import FAR, Nearest, Neighbours
from pricefit.model.predictor import Predictor
from pricefit.model.saved import Sample, TrainingRows
from pricefit.model.uncertainty.ranges import Described, Ranges

MOST_FIELDS, MOST_MODELS = 10, 48
CALIBRATION_ROWS, FEWEST_CALIBRATION_ROWS = 600, 200
LARGE_SAMPLE, MANY_LEVELS, LEAST_STEP = 5_000, 200, 0.05


@dataclass(frozen=True)
class PartialModel:
    predictor: Predictor
    stored: Rows
    is_unknown: Flags
    additive: AdditiveModel
    neighbours: Neighbours
    residuals: Floats
    shares: Floats = field(default_factory=lambda: np.zeros(3))
    """The weights of the near neighbours' mean error, the far ones', and the step to the version's own price."""
    imputer: Imputer | None = None
    ranges: Ranges | None = None
    typical_error: float | None = None
    """The median of |estimate/price − 1| on held-out rows."""

    def outputs(self, rows: Rows) -> Floats:
        """As `Predictor.outputs`."""
        outputs, points = self.additive.apply(rows)
        if self.predictor.fields.classes:
            return self._mean_class_outputs(rows, self.neighbours.of(points))
        if self.shares.any():
            nearest, additive = self.neighbours.of(points), outputs
            outputs = additive + nearest.means(self.residuals) @ self.shares[:2]
            if self.imputer and self.shares[2]:
                own = self.predictor.outputs(self.imputer.completed(rows, nearest))[:, 0]
                outputs += self.shares[2] * (own - additive)
        return outputs[:, None]

    def _mean_class_outputs(self, rows: Rows, nearest: Nearest) -> Floats:
        """The logarithms of the mean probabilities, over each neighbour's values for the unknown fields."""
        (count, each), width = nearest.places.shape, rows.numbers.shape[1]
        theirs = self.stored.take(nearest.places.ravel())
        numbers = np.where(self.is_unknown[:width], theirs.numbers, rows.numbers.repeat(each, axis=0))
        codes = np.where(self.is_unknown[width:], theirs.codes, rows.codes.repeat(each, axis=0))
        shares = self.predictor.predict(Rows(numbers, codes)).reshape(count, each, -1).mean(axis=1)
        logs: Floats = np.log(shares.clip(1e-300))
        return logs


class PartialModels:
    """Fits a model for each set of facts when it is first asked for, and keeps the most recent ones."""

    def __init__(self, predictor: Predictor, training: TrainingRows, sample: Sample) -> None:
        self._predictor, self._training, self._sample = predictor, training, sample
        self._models: dict[bytes, PartialModel] = {}
        self._lock = threading.Lock()

    def model_for(self, facts: Integers, before_fitting: Callable[[], None] = lambda: None) -> PartialModel:
        """`facts` holds a `Fact` for each field, as int8."""
        if (model := self._models.get(key := facts.tobytes())) is None:
            before_fitting()
            model = self._fit(facts)
        with self._lock:
            self._models[key] = self._models.pop(key, model)
            if len(self._models) > MOST_MODELS:
                del self._models[next(iter(self._models))]
        return model

    def _fit(self, facts: Integers) -> PartialModel:
        columns, y, is_unknown = self._columns, self._columns.y, facts != Fact.KNOWN
        known = sorted(np.flatnonzero(~is_unknown).tolist(), key=lambda j: -columns.share_explained(j))
        new = [j for j in np.flatnonzero(facts == Fact.NEW).tolist() if self._sets_items_apart(j)]
        folds = self._folds_by_level(max(new, key=columns.share_explained)) if new else self._folds
        fields = dict.fromkeys(known[:MOST_FIELDS], True) | dict.fromkeys(new, False)
        additive, outputs, points = fit_additive(columns, fields, folds)
        residuals, neighbours = y - outputs, Neighbours(points, np.arange(len(y)))
        model = PartialModel(self._predictor, columns.rows, is_unknown, additive, neighbours, residuals)
        if columns.fields.classes or not np.ptp(folds):
            return model

        # Each row to calibrate on finds its neighbours in the other folds.
        places = np.arange(len(y))[: 2 * CALIBRATION_ROWS] if new else self._calibration_rows
        rows, parts = columns.rows.take(places), np.zeros((len(places), 3))
        uses_own = not new and self._version_knows_more(known)
        imputer = Imputer.of(columns.fields, columns.rows, is_unknown) if uses_own else None
        for fold in np.unique(folds[places]):
            own = np.flatnonzero(folds[places] == fold)
            nearest = Neighbours(points, np.flatnonzero(folds != fold)).of(points[places[own]])
            parts[own, :2] = nearest.means(residuals) * (len(y) >= 2 * FAR)
            if imputer:
                completed = self._predictor.outputs(imputer.completed(rows.take(own), nearest))[:, 0]
                parts[own, 2] = completed + self._optimism[own] - outputs[places[own]]
        shares = _best_shares(parts, residuals[places])
        estimates = outputs[places] + parts @ shares
        described = Described(columns.fields, np.array(known[:MOST_FIELDS], int), rows, np.arange(len(places)))
        ranges = Ranges(estimates, y[places], described) if len(self._training.actual) else None
        error = float(np.median(errors(self._sample.target[places], self._predictor.link.prices(estimates))))
        return replace(model, shares=shares, imputer=imputer, ranges=ranges, typical_error=error)

    def _version_knows_more(self, known: list[int]) -> bool:
        """Whether to use the full model's price too: if most fields are known, or the sample lacks many levels."""
        fields, is_sampled = self._predictor.fields, 2 * len(self._sample.target) < len(self._training.seen)
        levels = [len(fields.categorical[j - len(fields.numeric)].levels) for j in known if j >= len(fields.numeric)]
        return 2 * len(known) > len(fields.features) or (is_sampled and max(levels, default=0) > MANY_LEVELS)

    def _sets_items_apart(self, field: int) -> bool:
        """Whether a new level means a new sort of item, as a new car model does. A new roof material does not."""
        counts = np.bincount(self._codes(field))
        is_varied = np.count_nonzero(counts) >= 5 and counts.max() < counts.sum() / 2
        return bool(is_varied and self._columns.share_explained(field) > 0.1)

    def _folds_by_level(self, field: int) -> Integers:
        """Each level is left out whole, so that its rows are priced as a new level's would be."""
        codes = self._codes(field)
        return np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes] % 5

    def _codes(self, field: int) -> Integers:
        return self._sample.rows.codes[:, field - len(self._predictor.fields.numeric)] - UNSEEN

    @cached_property
    def _columns(self) -> SampleColumns:
        """For classes, the regression only finds neighbours, and its target is the logits' main component."""
        y, fields = self._sample.target, self._predictor.fields
        if not fields.classes:
            return SampleColumns(fields, self._sample.rows, self._predictor.link.outputs(y), self._predictor.location)
        outputs = self._predictor.outputs(self._sample.rows)
        return SampleColumns(
            fields, self._sample.rows, outputs @ np.linalg.eigh(np.atleast_2d(np.cov(outputs.T)))[1][:, -1], []
        )

    @cached_property
    def _folds(self) -> Integers:
        """The rows of one sale share a fold. In a large sample, the held-out rows are all in the first."""
        ranks = np.unique(self._sample.groups, return_inverse=True)[1]
        if len(ranks) < LARGE_SAMPLE:
            return ranks % 5
        return np.where(self._sample.held_out >= 0, 0, ranks % 3)

    @cached_property
    def _calibration_rows(self) -> Integers:
        """Rows that the version held out, and others only if those are too few."""
        is_seen = self._sample.held_out < 0
        order = np.argsort(is_seen, kind="stable")
        return order[: np.clip(np.count_nonzero(~is_seen), FEWEST_CALIBRATION_ROWS, CALIBRATION_ROWS)]

    @cached_property
    def _optimism(self) -> Floats:
        """For each calibration row, its held-out output minus its served one, which was trained on that row."""
        held_out = self._sample.held_out[self._calibration_rows]
        if not len(self._training.outputs):
            return np.zeros(len(held_out))
        served = self._predictor.outputs(self._sample.rows.take(self._calibration_rows))[:, 0]
        return np.where(held_out >= 0, self._training.outputs[held_out, 0] - served, 0)


def _best_shares(parts: Floats, residuals: Floats) -> Floats:
    """The parts' weights, by least squares within 0 and 1. A tiny one becomes 0, so that its part is skipped."""
    unit, limit = residuals.std() or 1, 3 * residuals.std()
    weights = np.sqrt(np.minimum(1, limit / np.abs(residuals).clip(1e-300))) / unit
    prior = np.diag([1, 1, 0.1])  # draws the shares towards 0, where the rows say little
    x, y = np.vstack([np.nan_to_num(parts) * weights[:, None], prior]), np.append(residuals * weights, np.zeros(3))
    shares: Floats = optimize.lsq_linear(x, y, (0, 1), "bvls").x
    return np.where(shares < LEAST_STEP, 0, shares)
