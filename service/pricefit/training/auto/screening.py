"""A first judgement of the prices: an exact line, prices that cannot be real, and whether to fit logarithms."""

from dataclasses import replace

import numpy as np

from pricefit.model.fields import Flags, Floats
from pricefit.model.link import Link
from pricefit.schemas.common import Note
from pricefit.training.auto.pilot import Pilot
from pricefit.training.factor import factorise
from pricefit.training.reduction import Gram, Orthogonal
from pricefit.training.slots import lay_out
from pricefit.training.split import sample_of
from pricefit.training.survey import Survey

SAMPLE = 4_000
EXACT = 1e-6
"""A line that leaves less than this share of the variance is exact, but for rounding."""
FEWEST_TO_SCREEN, TIMES_OFF, SPREADS_OFF = 8, 20, 6
ROUNDS = 2


def is_exact_line(survey: Survey) -> bool:
    """With rows to spare that could have said otherwise, or so few that nothing else could be learned."""
    design = lay_out(survey.fields, len(survey.target)).design
    rows, places = sample_of(survey, None, max(SAMPLE, 2 * design.width))
    reducer = Orthogonal(design) if design.width < 100 else Gram(design)
    reducer.add(rows, survey.target[places])
    summary = reducer.summary()
    factor, variance = factorise(summary), summary.spread[-1] ** 2
    rank = len(factor.kept)
    is_tested = len(rows) > rank + 1 or rank <= 1 or (rank <= 20 and len(survey.target) >= 2 * len(rows))
    usual = _spread(survey.target[places]) ** 2 or variance  # one absurd price would make any residual look small
    return bool(variance == 0) or (is_tested and variance - factor.projection @ factor.projection <= EXACT * usual)


def real_prices(survey: Survey) -> Flags:
    """Which rows to keep: not transfers for nothing, nor prices many times off what their rows suggest."""
    prices = survey.target
    positive = prices > 0
    if positive.sum() < FEWEST_TO_SCREEN or not (positive.all() or _zero_is_no_price(prices)):
        return np.ones(len(prices), bool)
    rows, places = sample_of(survey, positive, SAMPLE)
    pilot = Pilot.fit(survey.fields, rows, np.log(prices[places]), may_warp=True, rounds=ROUNDS)
    # A level with one row fits that row whatever its price, so it cannot vouch for it.
    is_lone = pilot.design.is_slot & (pilot.means * len(rows) < 1.5)
    pilot = replace(pilot, tuned=replace(pilot.tuned, weights=np.where(is_lone, 0, pilot.weights)))
    limit = max(np.log(TIMES_OFF), SPREADS_OFF * _spread(pilot.residuals))
    everywhere = np.concatenate([pilot.predict(rows) for rows, _ in survey.batches()])
    kept: Flags = positive & (np.abs(np.log(np.where(positive, prices, 1)) - everywhere) < limit)
    return kept


def _zero_is_no_price(prices: Floats) -> bool:
    """Unlike in gains and losses, or in counts, where zero is just the next step down."""
    positive = prices[prices > 0]
    steps = np.diff(np.unique(positive))
    is_mostly_positive = 2 * len(positive) >= len(prices) and np.sum(prices < 0) <= max(2, len(prices) / 100)
    return bool(is_mostly_positive and len(steps) and np.quantile(positive, 0.05) > 2.5 * np.median(steps))


def set_aside_note(survey: Survey) -> list[Note]:
    if survey.kept.all():
        return []
    prices = survey.all_targets[~survey.kept]
    listed = ", ".join(f"{price:,.10g}" for price in list(dict.fromkeys(prices.tolist()))[:5])
    message = (
        f"Rows whose price is not above zero, or is over {TIMES_OFF} times off what the rest suggest, were left out "
        f'of the fit and the metrics: {len(prices):,}, with prices such as {listed}. Kind "linear" keeps every row.'
    )
    return [Note(code="outliers", message=message, column=survey.fields.target.name)]


def link_for(survey: Survey, is_exact: bool) -> Link:
    """Logarithms, unless plain prices predict clearly better. Positive prices get a floor either way."""
    lowest = survey.fields.target.low
    plain = Link(floor=lowest / 100 if lowest > 0 else None)
    if is_exact or lowest <= 0:
        return plain
    rows, places = sample_of(survey, None, SAMPLE)
    prices = survey.target[places]
    typical = np.exp(np.log(prices).mean())  # a log error times this is in the price's units (Box and Cox)
    in_logs = Pilot.fit(survey.fields, rows, np.log(prices), may_warp=True, rounds=ROUNDS).tuned.error
    in_prices = Pilot.fit(survey.fields, rows, prices / typical, may_warp=False, rounds=ROUNDS).tuned.error
    link = plain if in_prices < 0.9 * in_logs else Link(log=True)
    return link.model_copy(update={"ceiling": _ceiling(survey.target)})


def ceiling_note(survey: Survey, link: Link) -> list[Note]:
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
