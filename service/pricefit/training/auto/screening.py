"""A first judgement of the prices: an exact line, prices that cannot be real, and whether to fit logarithms."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pricefit.model.fields import Flags, Floats
from pricefit.model.link import Link
from pricefit.schemas.common import Note
from pricefit.training.auto.additive import Additive
from pricefit.training.auto.curves import curves_for
from pricefit.training.auto.pilot import Pilot
from pricefit.training.auto.placeholders import suspect_groups, zero_is_no_price
from pricefit.training.factor import factorise
from pricefit.training.prior import Prior
from pricefit.training.reduction import Gram, Orthogonal
from pricefit.training.slots import lay_out
from pricefit.training.split import sample_of
from pricefit.training.survey import Survey

SAMPLE = 4_000
EXACT = 1e-6
"""A line that leaves less than this share of the variance is exact, but for rounding."""
FEWEST_TO_SCREEN, TIMES_OFF, SPREADS_OFF = 8, 20, 6
ROUNDS = 2


@dataclass(frozen=True)
class Screened:
    survey: Survey
    """Of the rows whose prices can be real."""
    is_exact_line: bool
    link: Link
    notes: list[Note]


def screen(survey: Survey, additive: Additive) -> Screened:
    glance, positive = _Glance(survey, additive), survey.target > 0
    if (positive.all() or zero_is_no_price(survey.target)) and not glance.is_exact_line:
        glance = glance.keeping(positive)
        glance = glance.keeping(~glance.placeholders())
        if len(glance.survey.target) >= FEWEST_TO_SCREEN:
            glance = glance.keeping(glance.plausible())
    link = glance.link()
    notes = _set_aside_note(glance.survey) + _ceiling_note(glance.survey, link)
    return Screened(glance.survey, glance.is_exact_line, link, notes)


class _Glance:
    """One sample of a survey's rows, and the quick fits to it that the judgements share."""

    def __init__(self, survey: Survey, additive: Additive) -> None:
        self.survey, self.additive = survey, additive
        self.plain = lay_out(survey.fields, len(survey.target)).design
        self.rows, self.places = sample_of(survey, None, max(SAMPLE, 2 * self.plain.width))
        self.prices = survey.target[self.places]

    def keeping(self, rows: Flags) -> "_Glance":
        if rows.all():
            return self
        kept = self.survey.kept.copy()
        kept[self.survey.kept] = rows
        return _Glance(self.survey.keeping(kept), self.additive)

    @cached_property
    def is_exact_line(self) -> bool:
        """With rows to spare that could have said otherwise, or so few that nothing else could be learned."""
        reducer = Orthogonal(self.plain) if self.plain.width < 100 else Gram(self.plain)
        reducer.add(self.rows, self.prices)
        summary = reducer.summary()
        factor = factorise(summary, Prior(np.zeros(self.plain.width)), self.plain.is_reference)
        rank, count, variance = len(factor.kept), len(self.rows), summary.spread[-1] ** 2
        is_tested = count > rank + 1 or rank <= 1 or (rank <= 20 and len(self.survey.target) >= 2 * count)
        usual = _spread(self.prices) ** 2 or variance  # one absurd price would make any residual look small
        return bool(variance == 0 or (is_tested and factor.unexplained**2 <= EXACT * usual))

    def placeholders(self) -> Flags:
        """The suspect prices that a fit to all the others shows to be far off, unless their rows account for them."""
        prices = self.survey.target
        found = np.zeros(len(prices), bool)
        if not (groups := suspect_groups(prices)):
            return found
        others = self.keeping(~np.any(groups, axis=0))
        off, spread = others.distances(self.survey), _spread(others._in_logs.residuals)
        for group in groups:
            is_one_value = np.count_nonzero(group) >= 3 and not np.ptp(prices[group])
            limit = max(np.log(2), 4 * spread) if is_one_value else max(np.log(4), SPREADS_OFF * spread)
            if (distance := np.median(off[group])) > min(limit, np.log(200)):
                found |= group & ((is_one_value and distance > np.log(1_000)) or not self._can_tell_apart(group))
        return found

    def plausible(self) -> Flags:
        """Which of the survey's prices, all positive, are not many times off what their rows suggest."""
        return self.distances(self.survey) < max(np.log(TIMES_OFF), SPREADS_OFF * _spread(self._in_logs.residuals))

    def distances(self, survey: Survey) -> Floats:
        """How far each log price is from what this sample suggests for its row.

        A row with ten times the amount of any sampled one may well cost ten times as much, so that is allowed for.
        """
        pilot = self._in_logs
        # A level with one row fits that row whatever its price, so it cannot vouch for it.
        is_lone = pilot.design.is_slot & (pilot.means * len(self.rows) < 1.5)
        pilot = replace(pilot, tuned=replace(pilot.tuned, weights=np.where(is_lone, 0, pilot.weights)))
        low, high = np.fmin.reduce(self.rows.numbers), np.fmax.reduce(self.rows.numbers)
        distances = np.empty(len(survey.target))
        for rows, span in survey.batches():
            with np.errstate(all="ignore"):
                beyond = np.abs(np.log(rows.numbers / rows.numbers.clip(low, high)))
            allowance = np.where(np.isfinite(beyond), beyond, 0).max(axis=1, initial=0)
            distances[span] = np.abs(np.log(survey.target[span]) - pilot.predict(rows)) - allowance
        return distances

    def _can_tell_apart(self, group: Flags) -> bool:
        """Whether the columns say which rows are in the group, as they do of a dear make or an item's list price."""
        is_member = group[self.places].astype(float)
        if is_member.sum() < 3:
            return False
        return Pilot.fit(self._in_logs.design, self.rows, is_member).tuned.error < float(is_member.var()) / 2

    def link(self) -> Link:
        """Logarithms, unless plain prices predict clearly better. Positive prices get a floor either way."""
        lowest = self.survey.fields.target.low
        plain = Link(floor=lowest / 100 if lowest > 0 else None)
        if self.is_exact_line or lowest <= 0:
            return plain
        design = self._in_logs.design
        design = replace(design, curves=curves_for(design.filled(self.rows), [False] * len(design.fills)))
        typical = np.exp(self._in_logs.target.mean())  # a log error times this is in the price's units (Box and Cox)
        in_prices = Pilot.fit(design, self.rows, self.prices / typical, ROUNDS)
        link = plain if in_prices.tuned.error < 0.9 * self._in_logs.tuned.error else Link(log=True)
        return link.model_copy(update={"ceiling": _ceiling(self.survey.target)})

    @cached_property
    def _in_logs(self) -> Pilot:
        design = self.additive.design(self.rows, may_warp=True)
        return Pilot.fit(design, self.rows, np.log(self.prices), ROUNDS)


def _set_aside_note(survey: Survey) -> list[Note]:
    if survey.kept.all():
        return []
    prices = survey.all_targets[~survey.kept]
    listed = ", ".join(f"{price:,.10g}" for price in list(dict.fromkeys(prices.tolist()))[:5])
    message = (
        "Rows whose price is a placeholder, or many times off what the other rows suggest, were left out "
        f'of the fit and the metrics: {len(prices):,}, with prices such as {listed}. Kind "linear" keeps every row.'
    )
    return [Note(code="outliers", message=message, column=survey.fields.target.name)]


def _ceiling_note(survey: Survey, link: Link) -> list[Note]:
    if link.ceiling is None:
        return []
    message = (
        f"{np.mean(survey.target == link.ceiling):.1%} of the prices are exactly the highest, {link.ceiling:,.10g}, "
        'so the table seems to record dearer ones as that. A prediction of it means "this or more".'
    )
    return [Note(code="capped_prices", message=message, column=survey.fields.target.name)]


def _ceiling(prices: Floats) -> float | None:
    """The highest price, if far more rows have it than have any price near it."""
    values, counts = np.unique(prices, return_counts=True)
    is_capped = len(values) > 50 and counts[-1] > max(10, len(prices) / 100, 5 * counts[-20:-1].max())
    return float(values[-1]) if is_capped else None


def _spread(values: Floats) -> float:
    """A standard deviation that wild values cannot move."""
    return float(np.quantile(np.abs(values - np.median(values)), 0.8)) / 1.28
