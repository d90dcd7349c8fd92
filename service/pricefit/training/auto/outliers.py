"""Screens the prices before training: checks for an exact line, sets outliers aside, and chooses the link."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pricefit.model.fields import Flags, Floats
from pricefit.model.link import Link
from pricefit.schemas import remedies
from pricefit.schemas.common import Note
from pricefit.training.auto.additive import FeatureChooser
from pricefit.training.auto.pilot import PilotFit
from pricefit.training.auto.placeholders import suspect_groups, zero_is_no_price
from pricefit.training.data.levels import one_hot_for, plain_encoder
from pricefit.training.data.profile import Profile
from pricefit.training.data.split import sample_of
from pricefit.training.linalg.accumulators import GramAccumulator, QRAccumulator
from pricefit.training.linalg.factor import factorise
from pricefit.training.linalg.penalty import Penalty

SAMPLE = 4_000
EXACT = 1e-6
"""A linear fit that leaves less than this share of the variance unexplained is exact, apart from rounding."""
FEWEST_TO_SCREEN, TIMES_OFF, SPREADS_OFF = 8, 20, 6
SMALL_TABLE = 100
"""With fewer rows, one typo distorts the whole fit, so a smaller error is enough to set a single price aside."""
ROUNDS = 2


@dataclass(frozen=True)
class Screening:
    profile: Profile
    """The profile without the rows that were set aside."""
    is_exact_line: bool
    link: Link
    notes: list[Note]


def screen(profile: Profile, chooser: FeatureChooser) -> Screening:
    fits, positive = _SampleFits(profile, chooser), profile.target > 0
    if (positive.all() or zero_is_no_price(profile.target)) and not fits.is_exact_line:
        fits = fits.keeping(positive)
        fits = fits.keeping(~fits.placeholders())
        if len(fits.profile.target) >= FEWEST_TO_SCREEN:
            fits = fits.keeping(fits.plausible())
    link = fits.link()
    notes = _set_aside_note(fits.profile) + _ceiling_note(fits.profile, link)
    return Screening(fits.profile, fits.is_exact_line, link, notes)


class _SampleFits:
    """One sample of a profile's rows, and the quick fits to it that the checks share."""

    def __init__(self, profile: Profile, chooser: FeatureChooser) -> None:
        self.profile, self.chooser = profile, chooser
        self.plain = plain_encoder(profile.fields, one_hot_for(profile.fields, len(profile.target)))
        self.rows, self.places = sample_of(profile, None, max(SAMPLE, 2 * self.plain.width))
        self.prices = profile.target[self.places]

    def keeping(self, rows: Flags) -> _SampleFits:
        if rows.all():
            return self
        kept = self.profile.kept.copy()
        kept[self.profile.kept] = rows
        return _SampleFits(self.profile.keeping(kept), self.chooser)

    @cached_property
    def is_exact_line(self) -> bool:
        """Whether a plain linear model fits the sample exactly.

        That counts only if there are more rows than weights, or the model is too small for it to be overfitting.
        """
        accumulator = QRAccumulator(self.plain) if self.plain.width < 100 else GramAccumulator(self.plain)
        accumulator.add(self.rows, self.prices)
        statistics = accumulator.statistics()
        factor = factorise(statistics, Penalty(np.zeros(self.plain.width)), self.plain.is_reference)
        rank, count, variance = len(factor.kept), len(self.rows), statistics.spread[-1] ** 2
        is_tested = count > rank + 1 or rank <= 1 or (rank <= 20 and len(self.profile.target) >= 2 * count)
        usual = _spread(self.prices) ** 2 or variance  # one absurd price would make any residual look small
        return bool(variance == 0 or (is_tested and factor.unexplained**2 <= EXACT * usual))

    def placeholders(self) -> Flags:
        """Flags the suspect prices that are far from a fit to the other rows, unless their features explain them."""
        prices = self.profile.target
        found = np.zeros(len(prices), bool)
        if not (groups := suspect_groups(prices)):
            return found
        others = self.keeping(~np.any(groups, axis=0))
        off, spread = others.distances(self.profile), _spread(others._in_logs.residuals)
        for group in groups:
            is_one_value = np.count_nonzero(group) >= 3 and not np.ptp(prices[group])
            times = 2 if is_one_value else 4 if len(prices) < SMALL_TABLE else TIMES_OFF
            limit = max(np.log(times), (4 if is_one_value else SPREADS_OFF) * spread)
            if (distance := np.median(off[group])) > min(limit, np.log(200)):
                found |= group & ((is_one_value and distance > np.log(1_000)) or not self._can_tell_apart(group))
        return found

    def plausible(self) -> Flags:
        """Flags the prices that are not many times above or below their predictions. All must be positive."""
        return self.distances(self.profile) < max(np.log(TIMES_OFF), SPREADS_OFF * _spread(self._in_logs.residuals))

    def distances(self, profile: Profile) -> Floats:
        """Returns the absolute error of each of the profile's log prices, under the fit to this sample.

        A row with ten times the amount of any sampled one may well cost ten times as much, so that is subtracted.
        """
        pilot = self._in_logs
        # A level with one row fits that row whatever its price, so its weight would hide an outlier.
        is_singleton = pilot.features.encoder.is_sparse & (pilot.means * len(self.rows) < 1.5)
        pilot = replace(pilot, tuned=replace(pilot.tuned, weights=np.where(is_singleton, 0, pilot.weights)))
        low, high = np.fmin.reduce(self.rows.numbers), np.fmax.reduce(self.rows.numbers)
        distances = np.empty(len(profile.target))
        for rows, span in profile.batches():
            with np.errstate(all="ignore"):
                beyond = np.abs(np.log(rows.numbers / rows.numbers.clip(low, high)))
            allowance = np.where(np.isfinite(beyond), beyond, 0).max(axis=1, initial=0)
            distances[span] = np.abs(np.log(profile.target[span]) - pilot.predict(rows)) - allowance
        return distances

    def _can_tell_apart(self, group: Flags) -> bool:
        """Whether the features predict which rows are in the group, as they do for a luxury make or a list price."""
        is_member = group[self.places].astype(float)
        if is_member.sum() < 3:
            return False
        return PilotFit.of(self._in_logs.features, self.rows, is_member).tuned.error < float(is_member.var()) / 2

    def link(self) -> Link:
        """Chooses log prices, unless plain prices predict clearly better. Either keeps positive prices positive."""
        lowest = self.profile.fields.target.low
        plain = Link(floor=lowest / 100 if lowest > 0 else None)
        if self.is_exact_line or lowest <= 0:
            return plain
        typical = np.exp(self._in_logs.target.mean())  # a log error times this is in the price's units (Box and Cox)
        features = self.chooser.features(self.rows, self._in_logs.target, may_warp=False)
        in_prices = PilotFit.of(features, self.rows, self.prices / typical, ROUNDS)
        link = plain if in_prices.tuned.error < 0.9 * self._in_logs.tuned.error else Link(log=True)
        return link.model_copy(update={"ceiling": _ceiling(self.profile.target)})

    @cached_property
    def _in_logs(self) -> PilotFit:
        logs = np.log(self.prices)
        return PilotFit.of(self.chooser.features(self.rows, logs, may_warp=True), self.rows, logs, ROUNDS)


def _set_aside_note(profile: Profile) -> list[Note]:
    if profile.kept.all():
        return []
    prices = profile.all_targets[~profile.kept]
    listed = ", ".join(f"{price:,.10g}" for price in list(dict.fromkeys(prices.tolist()))[:5])
    message = (
        "Rows whose price is a placeholder, or many times off what the other rows suggest, were left out "
        f"of the fit and the metrics: {len(prices):,}, with prices such as {listed}."
    )
    return [remedies.train(message, "To keep every row", kind="linear").note("outliers", profile.fields.target.name)]


def _ceiling_note(profile: Profile, link: Link) -> list[Note]:
    if link.ceiling is None:
        return []
    message = (
        f"{np.mean(profile.target == link.ceiling):.1%} of the prices are exactly the highest, {link.ceiling:,.10g}, "
        'so the table seems to record higher ones as that. A prediction of it means "this or more".'
    )
    return [Note(code="capped_prices", message=message, column=profile.fields.target.name)]


def _ceiling(prices: Floats) -> float | None:
    """Returns the highest price if it looks like a cap: far more rows have it than have any price near it."""
    values, counts = np.unique(prices, return_counts=True)
    is_capped = len(values) > 50 and counts[-1] > max(10, len(prices) / 100, 5 * counts[-20:-1].max())
    return float(values[-1]) if is_capped else None


def _spread(values: Floats) -> float:
    """Returns a robust estimate of the standard deviation, from the 80th percentile of the absolute deviations."""
    return float(np.quantile(np.abs(values - np.median(values)), 0.8)) / 1.28
