"""A first judgement of the prices: an exact line, prices that cannot be real, and whether to fit logarithms."""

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
"""A line that leaves less than this share of the variance is exact, but for rounding."""
FEWEST_TO_SCREEN, TIMES_OFF, SPREADS_OFF = 8, 20, 6
SMALL_TABLE = 100
"""With fewer rows, one typo bends the whole fit, so a smaller miss is enough to set a lone price aside."""
ROUNDS = 2


@dataclass(frozen=True)
class Screening:
    profile: Profile
    """Of the rows whose prices can be real."""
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
    """One sample of a profile's rows, and the quick fits to it that the judgements share."""

    def __init__(self, profile: Profile, chooser: FeatureChooser) -> None:
        self.profile, self.chooser = profile, chooser
        self.plain = plain_encoder(profile.fields, one_hot_for(profile.fields, len(profile.target)))
        self.rows, self.places = sample_of(profile, None, max(SAMPLE, 2 * self.plain.width))
        self.prices = profile.target[self.places]

    def keeping(self, rows: Flags) -> "_SampleFits":
        if rows.all():
            return self
        kept = self.profile.kept.copy()
        kept[self.profile.kept] = rows
        return _SampleFits(self.profile.keeping(kept), self.chooser)

    @cached_property
    def is_exact_line(self) -> bool:
        """With rows to spare that could have said otherwise, or so few that nothing else could be learned."""
        accumulator = QRAccumulator(self.plain) if self.plain.width < 100 else GramAccumulator(self.plain)
        accumulator.add(self.rows, self.prices)
        statistics = accumulator.statistics()
        factor = factorise(statistics, Penalty(np.zeros(self.plain.width)), self.plain.is_reference)
        rank, count, variance = len(factor.kept), len(self.rows), statistics.spread[-1] ** 2
        is_tested = count > rank + 1 or rank <= 1 or (rank <= 20 and len(self.profile.target) >= 2 * count)
        usual = _spread(self.prices) ** 2 or variance  # one absurd price would make any residual look small
        return bool(variance == 0 or (is_tested and factor.unexplained**2 <= EXACT * usual))

    def placeholders(self) -> Flags:
        """The suspect prices that a fit to all the others shows to be far off, unless their rows account for them."""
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
        """Which of the profile's prices, all positive, are not many times off what their rows suggest."""
        return self.distances(self.profile) < max(np.log(TIMES_OFF), SPREADS_OFF * _spread(self._in_logs.residuals))

    def distances(self, profile: Profile) -> Floats:
        """How far each log price is from what this sample suggests for its row.

        A row with ten times the amount of any sampled one may well cost ten times as much, so that is allowed for.
        """
        pilot = self._in_logs
        # A level with one row fits that row whatever its price, so it cannot vouch for it.
        is_lone = pilot.features.encoder.is_sparse & (pilot.means * len(self.rows) < 1.5)
        pilot = replace(pilot, tuned=replace(pilot.tuned, weights=np.where(is_lone, 0, pilot.weights)))
        low, high = np.fmin.reduce(self.rows.numbers), np.fmax.reduce(self.rows.numbers)
        distances = np.empty(len(profile.target))
        for rows, span in profile.batches():
            with np.errstate(all="ignore"):
                beyond = np.abs(np.log(rows.numbers / rows.numbers.clip(low, high)))
            allowance = np.where(np.isfinite(beyond), beyond, 0).max(axis=1, initial=0)
            distances[span] = np.abs(np.log(profile.target[span]) - pilot.predict(rows)) - allowance
        return distances

    def _can_tell_apart(self, group: Flags) -> bool:
        """Whether the columns say which rows are in the group, as they do of a luxury make or an item's list price."""
        is_member = group[self.places].astype(float)
        if is_member.sum() < 3:
            return False
        return PilotFit.of(self._in_logs.features, self.rows, is_member).tuned.error < float(is_member.var()) / 2

    def link(self) -> Link:
        """Logarithms, unless plain prices predict clearly better. Positive prices get a floor either way."""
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
    """The highest price, if far more rows have it than have any price near it."""
    values, counts = np.unique(prices, return_counts=True)
    is_capped = len(values) > 50 and counts[-1] > max(10, len(prices) / 100, 5 * counts[-20:-1].max())
    return float(values[-1]) if is_capped else None


def _spread(values: Floats) -> float:
    """A standard deviation that wild values cannot update."""
    return float(np.quantile(np.abs(values - np.median(values)), 0.8)) / 1.28
