"""Metrics for groups of rows, and the IAAO's standards for ratio studies."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pricefit.errors import InvalidError
from pricefit.model.data.sales import places_among
from pricefit.model.data.where import rows_with_target
from pricefit.model.fields import Flags, Floats, Integers
from pricefit.model.metrics import measure
from pricefit.schemas.common import Note
from pricefit.schemas.models import Group, PriceMetrics
from pricefit.serving.pricer import Pricer
from pricefit.tables.parse.cells import number_text
from pricefit.tables.table import Table

BANDS, FEW_VALUES, MONTHLY_DAYS = 10, 20, 3 * 366
FEWEST_TO_FLAG, STANDARD_ERRORS = 30, 2
STANDARDS = {
    "median_ratio": ("The median ratio", 0.9, 1.1),
    "cod": ("The COD", 0, 15),
    "prd": ("The PRD", 0.98, 1.03),
    "prb": ("The PRB", -0.05, 0.05),
}
"""Each statistic's label and limits, from the IAAO's Standard on Ratio Studies (2013).

The COD's limits are those for homes of mixed age and type.
"""

Grouping = list[tuple[str, Integers]]


@dataclass(frozen=True)
class Outcomes:
    """The predicted and the actual prices or classes of some sales."""

    actual: Floats
    predicted: Floats
    covered: Flags | None
    """Whether each price was inside its 90% range."""
    constant: float
    """The baseline's prediction for every row."""

    def take(self, places: Integers | Flags) -> Outcomes:
        covered = None if self.covered is None else self.covered[places]
        return Outcomes(self.actual[places], self.predicted[places], covered, self.constant)

    def group(self, name: str) -> Group:
        metrics = measure(self.actual, self.predicted, self.constant, self.covered)
        return Group(
            name=name, metrics=metrics, flags=[*_flags(self, metrics)] if isinstance(metrics, PriceMetrics) else []
        )


def held_out_outcomes(pricer: Pricer) -> Outcomes:
    rows, predictor = pricer.training, pricer.predictor
    with np.errstate(all="ignore"):
        return Outcomes(
            rows.actual, predictor.results(rows.outputs), pricer.estimator.covered, predictor.fields.target.mean
        )


def by_value(pricer: Pricer) -> tuple[Outcomes, Grouping]:
    """Groups the held-out rows by class, or into ten bands of value.

    The value is the mean of estimate and price, since bands of either alone would show a bias that is not there.
    """
    outcomes, classes = held_out_outcomes(pricer), pricer.predictor.fields.classes
    if classes:
        return outcomes, [(classes[int(code)], places) for code, places in _by_distinct_value(outcomes.actual)]
    values = (outcomes.actual + outcomes.predicted) / 2
    bands = (band for band in np.array_split(np.argsort(values, kind="stable"), BANDS) if len(band))
    return outcomes, [(_span(values[band]), band) for band in bands]


def by_column(pricer: Pricer, table: Table, name: str) -> tuple[Outcomes, Grouping]:
    """Groups the held-out rows by a column of `table`, which must be the one that the version was trained on."""
    places = places_among(pricer.training.seen, pricer.training.held_out)
    rows = rows_with_target(table, pricer.predictor.fields)[places >= 0]
    return held_out_outcomes(pricer).take(places[places >= 0]), grouping(table, name, rows)


def grouping(table: Table, name: str, rows: Integers) -> Grouping:
    """Groups those rows of the table by a column, and returns each group's name and its indices in `rows`.

    A category is grouped by level, the largest first, and a date by month or year. A number is grouped by value, or
    into ten bands if it has many values.
    """
    if table.column(name).type == "id":
        raise InvalidError(f"by: {table.column(name).name} is an id, so each group would be one row.", column=name)
    values, type = table.values(name)[rows], table.reading(name).type
    known = values[~np.isnan(values)]
    if type == "category":
        levels = table.levels(name)
        found = [
            (levels[int(code)], places)
            for code, places in sorted(_by_distinct_value(values), key=lambda each: -len(each[1]))
        ]
    elif type == "date" and len(known):
        periods = np.nan_to_num(values).astype("M8[D]").astype("M8[M]" if np.ptp(known) < MONTHLY_DAYS else "M8[Y]")
        found = [
            (str(periods[places[0]]), places) for _, places in _by_distinct_value(periods.astype(float) + 0 * values)
        ]
    elif len(np.unique(known)) <= FEW_VALUES:
        found = [(number_text(value), places) for value, places in _by_distinct_value(values)]
    else:
        bands = np.searchsorted(np.quantile(known, np.arange(1, BANDS) / BANDS), values, "left") + 0 * values
        found = [(_span(values[places]), places) for _, places in _by_distinct_value(bands)]
    return found + [("(missing)", np.flatnonzero(np.isnan(values)))] * (len(known) < len(values))


def _by_distinct_value(values: Floats) -> Iterator[tuple[float, Integers]]:
    """Yields each distinct value other than NaN, in ascending order, with the indices that hold it."""
    order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    distinct, starts = np.unique(values[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)


def _span(values: Floats) -> str:
    low, high = (f"{each:,.0f}" if abs(each) >= 1_000 else f"{each:.4g}" for each in (values.min(), values.max()))
    return low if low == high else f"{low} to {high}"


def _flags(outcomes: Outcomes, metrics: PriceMetrics) -> Iterator[Note]:
    """Yields a note for each statistic that is outside its standard by more than chance allows."""
    sold = outcomes.take(outcomes.actual > 0)
    if len(sold.actual) < FEWEST_TO_FLAG:
        return
    with np.errstate(all="ignore"):
        deviations = _deviations(sold.actual, sold.predicted)
    for name, (label, low, high) in STANDARDS.items():
        value, margin = getattr(metrics, name), STANDARD_ERRORS * deviations[name] / np.sqrt(len(sold.actual))
        if value is not None and (value < low - margin or value > high + margin):
            yield Note(code=name, message=f"{label} is {value:.3g}, outside the standard of {low:g} to {high:g}.")


def _deviations(price: Floats, estimate: Floats) -> dict[str, float]:
    """Returns each statistic's standard error times √n, by the delta method."""
    ratio = estimate / price
    median, weighted = np.median(ratio), estimate.sum() / price.sum()
    value = np.log2((estimate / median + price) / 2)
    value -= value.mean()
    return {
        "median_ratio": 1.253 * np.ptp(np.quantile(ratio, [0.25, 0.75])) / 1.349,
        "cod": 100 * np.std(np.abs(ratio - median)) / median,
        "prd": np.std(ratio - ratio.mean() / weighted * (estimate - weighted * price) / price.mean()) / weighted,
        "prb": np.std(value * (ratio / median - 1)) / value.var(),
    }
