"""Whether a new version replaces the live one. It does so by itself only on evidence."""

from contextlib import suppress

import numpy as np

from pricefit.errors import DamagedError, InvalidError, NotFoundError, PricefitError, quoted
from pricefit.jobs.submit import table_of
from pricefit.model.comparison import FEWEST_ROWS, dispersion, errors, times_worse
from pricefit.model.data.sales import Examples, Sales, translated
from pricefit.model.fields import Fields, Floats, Rows
from pricefit.model.saved import SavedVersion
from pricefit.schemas.jobs import JobOptions
from pricefit.schemas.models import Findings
from pricefit.serving.pricer import Pricer
from pricefit.serving.valuation.evaluation import errors_on_unseen_rows
from pricefit.store.models import Stored, Verdict
from pricefit.store.store import Store
from pricefit.tables.parse.cells import name_key
from pricefit.tables.table import Table

COMPARED_ROWS = 5_000
SAME_PRICES = 0.01
"""A version that moves prices by less than this share, on average, needs no other evidence."""
LARGEST_MOVE = 1.4
"""A larger rise or fall of all prices is more often a change of unit than of the market."""
SAME_ROWS_TOLERANCE, OTHER_ROWS_TOLERANCE = 1.05, 1.3
"""How many times the live version's error is acceptable. Other rows may just be harder to price."""


def judge(store: Store, options: JobOptions, new: Findings, draft: SavedVersion, table: Table | None) -> Verdict:
    """Whether the version in `draft` goes live. `table` is the one it was trained on, or None if it was imported."""
    if options.promote != "auto":
        return Verdict(options.promote)
    try:
        stored = store.models.version(options.model, None)
    except NotFoundError:
        return Verdict(True)
    try:
        candidate, live = Pricer(draft), Pricer(SavedVersion(stored.folder))
        reason = (
            _breaks_requests(candidate.predictor.fields, live.predictor.fields)
            or _unconverged(new)
            or _lacks_evidence(candidate, live, table, _rows_of(live, stored, store))
        )
    except DamagedError:
        reason = "the live version is damaged, so the two cannot be compared"
    return Verdict(reason is None, stored.version.version, reason)


def _breaks_requests(new: Fields, live: Fields) -> str | None:
    if name_key(new.target.name) != name_key(live.target.name):
        return f"it predicts {quoted(new.target.name)}, and the live version {quoted(live.target.name)}"
    if new.classes != live.classes:
        return "its classes are not the live version's"
    known = {name_key(field.name): field.reading for field in (*live.features, live.target)}
    if added := [field.name for field in new.features if name_key(field.name) not in known]:
        return f"it needs fields that the live version does not: {', '.join(map(quoted, added[:10]))}"
    for field in (*new.features, new.target):
        for aspect in ("type", "unit", "currency"):
            ours, theirs = getattr(field.reading, aspect), getattr(known[name_key(field.name)], aspect)
            if ours and theirs and ours != theirs:
                return f"the {aspect} of {quoted(field.name)} is {ours} in it, and {theirs} in the live version"
    return None


def _unconverged(new: Findings) -> str | None:
    return "it did not converge" if any(note.code == "not_converged" for note in new.warnings) else None


def _lacks_evidence(candidate: Pricer, live: Pricer, table: Table | None, sample: Examples) -> str | None:
    """Why the candidate cannot be trusted to be as good as the live version, or None if it can.

    `sample` holds rows of the live version's table, and `table` is the candidate's.
    """
    (now, then), latest = (_both_prices(candidate, live, rows) for rows in (sample.rows, _undated(sample.rows, live)))
    move = max(_mean_move(now, then), _mean_move(*latest))
    if move < SAME_PRICES:
        return None
    if not live.predictor.fields.classes and (reason := _moved_too_far(now, then) or _moved_too_far(*latest)):
        return reason
    ours, theirs = _held_out_errors(candidate), _held_out_errors(live)
    if len(ours) < FEWEST_ROWS:
        return f"it moves prices by {move:.0%}, and {len(ours)} held-out rows are too few to show that it is right"
    unseen = (ours[:0], ours[:0])
    with suppress(InvalidError):  # the live version cannot read the new table
        unseen = errors_on_unseen_rows(candidate, live, table) if table else unseen
    if ratio := times_worse(*unseen, SAME_ROWS_TOLERANCE, paired=True):
        return f"on {len(unseen[0]):,} unseen rows, it errs {ratio:.3g} times as much"
    tolerance = OTHER_ROWS_TOLERANCE if len(unseen[0]) >= FEWEST_ROWS else SAME_ROWS_TOLERANCE
    if ratio := times_worse(ours, theirs, tolerance, paired=False):
        return f"on its own held-out rows, it errs {ratio:.3g} times as much as the live version does on its own"
    before = theirs if len(theirs) else dispersion(sample.target, then)
    if ratio := times_worse(dispersion(sample.target, now), before, OTHER_ROWS_TOLERANCE, paired=False):
        return f"on the rows of the live version's table, it errs {ratio:.3g} times as much"
    return None


def _moved_too_far(new: Floats, old: Floats) -> str | None:
    factor = np.median(np.abs(new)) / np.median(np.abs(old))
    if 1 / LARGEST_MOVE <= factor <= LARGEST_MOVE:
        return None
    return f"its prices for the live version's rows are {factor:.3g} times the live version's"


def _both_prices(candidate: Pricer, live: Pricer, rows: Rows) -> tuple[Floats, Floats]:
    return candidate.predict(translated(rows, live.predictor.fields, candidate.predictor.fields)), live.predict(rows)


def _undated(rows: Rows, pricer: Pricer) -> Rows:
    """The rows without their dates of sale. Each version then prices them as of its own last sale."""
    fields = pricer.predictor.fields
    is_date = [field.name == fields.time if fields.time else field.reading.type == "date" for field in fields.numeric]
    return Rows(np.where(is_date, np.nan, rows.numbers), rows.codes.copy())


def _mean_move(new: Floats, old: Floats) -> float:
    """The mean difference between two sets of predictions: as a share of the price, or for classes in probability."""
    return float(np.abs(new - old).sum(axis=1).mean() / 2 if new.ndim == 2 else errors(old, new).mean())


def _held_out_errors(pricer: Pricer) -> Floats:
    rows = pricer.training
    return dispersion(rows.actual, pricer.predictor.results(rows.outputs))


def _rows_of(live: Pricer, stored: Stored, store: Store) -> Examples:
    """The live version's training rows. One from store format 0002 keeps none, so its table or example is used."""
    if sample := live.training.sample:
        chosen = np.arange(0, len(sample.target), len(sample.target) // COMPARED_ROWS + 1)
        return Examples(sample.rows.take(chosen), sample.target[chosen])
    with suppress(PricefitError):
        batch = next(Sales(table_of(store, stored.request), live.predictor.fields).batches())
        return Examples(
            batch.rows.take(real := np.flatnonzero(batch.target >= live.predictor.fields.target.low)),
            batch.target[real],
        )
    return Examples(live.example, np.zeros(1))
