"""A version's prices and ranges, for complete rows and for rows with only some facts."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from pricefit.errors import InvalidError
from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.fields import Flags, Floats, Integers, Rows
from pricefit.model.predictor import Predictor
from pricefit.model.saved import TrainingRows
from pricefit.model.uncertainty.market import Market
from pricefit.model.uncertainty.ranges import Described, Ranges

if TYPE_CHECKING:
    from pricefit.model.partial.models import PartialModels

USUAL_INTERVAL = 0.9
FEWEST_GAPS = 10
"""With fewer gaps in training, what was learned of a gap is those few rows' noise."""
OFTEN_NEW = 0.05
"""If this share of the rows had a level of their own, as names and addresses do, a new level is nothing unusual."""


class RowModel(Protocol):
    """A model for rows of which the same fields are known."""

    @property
    def ranges(self) -> Ranges | None: ...

    def outputs(self, rows: Rows) -> Floats: ...


class Estimator:
    """Chooses the `RowModel` for a row. For complete rows, that is the estimator itself."""

    def __init__(self, predictor: Predictor, training: TrainingRows) -> None:
        self.predictor, self.training, self.outputs = predictor, training, predictor.outputs
        fields, sample, described = predictor.fields, training.sample, None
        if sample:
            held_out = np.flatnonzero(sample.held_out >= 0)
            everything = np.arange(len(fields.features))
            described = Described(fields, everything, sample.rows.take(held_out), sample.held_out[held_out])
        every = [*fields.numeric, *fields.categorical]
        self.has_learned_gaps = np.array(
            [each.missing >= FEWEST_GAPS and each.reading.type != "date" for each in every]
        )
        """For each field, whether a blank is a value of its own, such as "no garage"."""
        singles = np.array([each.counts.count(1) for each in every])
        self.is_often_new = singles >= max(FEWEST_GAPS, OFTEN_NEW * len(training.seen))
        self.prices_new_levels = self.is_often_new | (singles >= 2 * FEWEST_GAPS) | (sample is None)
        """For each field, whether the model for complete rows saw enough rare levels to price a new one.

        An older version has no other model.
        """
        actual = None if fields.classes else predictor.link.outputs(training.actual)
        self.ranges = None if actual is None else Ranges(training.outputs[:, 0], actual, described)

    @cached_property
    def partial(self) -> PartialModels:
        """The models for a few facts. They are imported only here, since importing SciPy would slow a restart."""
        from pricefit.model.partial.models import PartialModels

        assert self.training.sample
        return PartialModels(self.predictor, self.training, self.training.sample)

    def model_for(self, facts: Integers, before_fitting: Callable[[], None]) -> RowModel:
        """The model for rows that have these `Fact`s. If it must be fitted, `before_fitting` is called first."""
        if "partial" not in vars(self):
            before_fitting()
        return self.partial.model_for(facts, before_fitting)

    @cached_property
    def covered(self) -> Flags | None:
        """Whether each held-out price was inside its 90% range, which is set without it."""
        return self.ranges.covered(USUAL_INTERVAL) if self.ranges else None

    @cached_property
    def market(self) -> Market:
        sample, time = self.training.sample, self.predictor.fields.time_place
        if sample is None or time is None or self.predictor.fields.classes:
            raise InvalidError("This version has no time column, or does not predict prices.", "no_time_column")
        return Market.of(self.predictor, sample, time)

    def margins(self, years: Floats, interval: float, before_fitting: Callable[[], None]) -> Floats:
        """How far the market may have moved, as a share of each price."""
        if "market" not in vars(self):
            before_fitting()
        margins: Floats = self.market.margin(years, interval)
        return margins

    def ends(self, outputs: Any, below: Any, above: Any, margins: Any, xp: Any = NUMPY_OPS) -> tuple[Any, Any]:
        """The prices at the ends of the ranges that have these offsets and, unless None, the market's margins."""
        link = self.predictor.link
        if margins is not None:
            # In plain prices, a rise and a fall by the same factor are of unlike sizes.
            size = xp.abs(outputs)
            down, up = (margins, margins) if link.log else (size * (1 - xp.exp(-margins)), size * (xp.exp(margins) - 1))
            below, above = -xp.sqrt(below * below + down * down), xp.sqrt(above * above + up * up)
        low, high = link.prices(outputs + below, xp), link.prices(outputs + above, xp)
        if self.predictor.fields.target.low > 0 and not link.log:
            low = xp.maximum(low, xp.minimum(link.prices(outputs, xp), 0.0))
        return low, high


def alike_rows(facts: Integers) -> list[Integers]:
    """The places of the rows that have each different set of facts."""
    if not np.count_nonzero(facts != facts[0]):
        return [np.arange(len(facts))]
    places: dict[bytes, list[int]] = {}
    for row, own in enumerate(facts):
        places.setdefault(own.tobytes(), []).append(row)
    return [np.array(each) for each in places.values()]
