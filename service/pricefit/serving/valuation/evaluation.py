"""Scores versions on rows that they were not trained on."""

from dataclasses import dataclass

import numpy as np

from pricefit.errors import InvalidError
from pricefit.model.comparison import FEWEST_ROWS, dispersion, times_worse
from pricefit.model.data.sales import Fingerprints, Sales, places_among
from pricefit.model.data.where import like_training, rows_with_target
from pricefit.model.estimator import USUAL_INTERVAL
from pricefit.model.fields import Flags, Floats
from pricefit.schemas.models import Evaluation, HeldOut, Holdout, Rival
from pricefit.serving.pricer import Pricer
from pricefit.serving.registry import Loaded
from pricefit.serving.valuation.report import Outcomes, grouping, held_out_outcomes
from pricefit.tables.parse.cells import name_key
from pricefit.tables.table import Table

HOLDOUT_SAMPLE = 1_000
MOST_GROUPS = 1_000
LOST_COVERAGE, LARGEST_BIAS, TIMES_THE_ERROR = 0.05, 0.1, 1.5


@dataclass(frozen=True)
class _Scored:
    """One version's predictions for some rows of a table, with those rows' fingerprints."""

    fingerprints: Fingerprints
    outcomes: Outcomes


def evaluate(loaded: Loaded, table: Table, against: Loaded | None = None, by: str | None = None) -> Evaluation:
    """Scores the version on the table's rows that it was not trained on.

    With `against`, both versions are scored on the rows that neither was trained on.
    """
    pricer, rival = loaded.pricer, against.pricer if against else None
    fields, options = pricer.predictor.fields, loaded.stored.version.options
    if rival and not is_comparable(pricer, rival):
        raise InvalidError("against must be a version with the same target.", "not_comparable", field="against")
    if not fields.classes:
        table.read_as_amounts(fields.target.name)
    filtered = like_training(table, fields.target.name, options.where) if options.where else None
    table = filtered or table
    pricers, by = [pricer, rival] if rival else [pricer], by and table.column(by).name
    scored = [_score(each, table) for each in pricers]
    places = [places_among(ours.fingerprints, each.training.seen) for ours, each in zip(scored, pricers, strict=True)]
    is_new = np.max(places, axis=0) < 0
    ours, *theirs = (each.outcomes.take(is_new) for each in scored)
    groups = grouping(table, by, rows_with_target(table, fields)[is_new])[:MOST_GROUPS] if by else None
    verdict, message = _verdict(ours, held_out_outcomes(pricer))
    if filtered and (failed := np.count_nonzero(~filtered.passed())):
        message += f" Rows left out by the version's where: {failed:,}."
    return Evaluation(
        verdict=verdict,
        message=message,
        groups=groups and [ours.take(places).group(name) for name, places in groups],
        metrics=ours.group("").metrics,
        rows_seen=np.count_nonzero(~is_new),
        against=Rival(version=against.stored.version.version, metrics=theirs[0].group("").metrics) if against else None,
    )


def _verdict(new: Outcomes, old: Outcomes) -> tuple[str, str]:
    """Returns the verdict and its message, from the outcomes on new sales and on the rows held out in training.

    A version is stale if the new sales show, beyond chance, that its prices or its ranges are no longer right.
    """
    count, faults = len(new.actual), []
    if count < FEWEST_ROWS:
        return "too_few_rows", f"Only {count} of these rows are new to the version. It takes {FEWEST_ROWS} to tell."
    if new.predicted.ndim == 1 and np.mean(is_positive := (new.actual > 0) & (new.predicted > 0)) > 0.9:
        logs = np.log(new.predicted[is_positive] / new.actual[is_positive])
        bias, spread = np.median(logs), np.ptp(np.quantile(logs, [0.25, 0.75])) / 1.349
        if abs(bias) > max(LARGEST_BIAS, 3 * 1.253 * spread / np.sqrt(count)):
            faults.append(f"its prices are {abs(np.expm1(bias)):.0%} too {'high' if bias > 0 else 'low'}")
    if new.covered is not None and new.covered.mean() < USUAL_INTERVAL - LOST_COVERAGE:
        # The ranges were themselves calibrated on a sample, so both sample sizes add to the variance.
        variance = USUAL_INTERVAL * (1 - USUAL_INTERVAL) * (1 / count + 1 / len(old.actual))
        if USUAL_INTERVAL - new.covered.mean() > 3 * np.sqrt(variance):
            faults.append(f"its 90% ranges hold only {new.covered.mean():.0%}")
    now, before = (dispersion(each.actual, each.predicted) for each in (new, old))
    if ratio := times_worse(now, before, TIMES_THE_ERROR, paired=False):
        faults.append(f"it errs {ratio:.2g} times as much as it did in training")
    if faults:
        return "stale", f"On {count:,} new rows, {' and '.join(faults)}. Train on newer sales."
    held = "" if new.covered is None else f" Its 90% ranges hold {new.covered.mean():.0%}."
    return "holds", f"On {count:,} new rows, the version is about as good as it was in training.{held}"


def errors_on_unseen_rows(new: Pricer, live: Pricer, table: Table) -> tuple[Floats, Floats]:
    """Returns the new and the live version's `dispersion`, on the rows of `table` that the new version held out.

    The live version may have been trained on some of those rows. If it held such a row out too, its held-out prediction
    is used. Otherwise the row is left out.
    """
    ours, theirs = new.training, live.training
    places = places_among(ours.seen, ours.held_out)
    scored = _score(live, table, places >= 0)
    held_out, then = places_among(scored.fingerprints, theirs.held_out), scored.outcomes.predicted
    then[held_out >= 0] = live.predictor.results(theirs.outputs[held_out[held_out >= 0]])
    fair = (held_out >= 0) | (places_among(scored.fingerprints, theirs.seen) < 0)
    now, actual = new.predictor.results(ours.outputs[places[places >= 0]]), scored.outcomes.actual[fair]
    return dispersion(actual, now[fair]), dispersion(actual, then[fair])


def is_comparable(one: Pricer, other: Pricer) -> bool:
    first, second = one.predictor.fields, other.predictor.fields
    return name_key(first.target.name) == name_key(second.target.name) and first.classes == second.classes


def holdout(pricer: Pricer) -> Holdout:
    rows, classes = pricer.training, pricer.predictor.fields.classes
    sample = np.argsort(rows.held_out, kind="stable")[:: len(rows.held_out) // HOLDOUT_SAMPLE + 1]
    with np.errstate(all="ignore"):
        actual, predicted = rows.actual[sample], pricer.predictor.results(rows.outputs[sample])
    if classes:
        actual, predicted = np.array(classes)[actual.astype(int)], np.array(classes)[predicted.argmax(axis=1)]
    pairs = zip(actual.tolist(), predicted.tolist(), strict=True)
    return Holdout(holdout=[HeldOut(actual=a, predicted=p) for a, p in pairs if classes or np.isfinite(p)])


def _score(pricer: Pricer, table: Table, chosen: Flags | None = None) -> _Scored:
    """Prices every row that has a target, or only the `chosen` among them."""
    sales, start, pieces = Sales(table, pricer.predictor.fields), 0, []
    for batch in sales.batches():
        span = slice(start, start := start + len(batch.target))
        taken = np.arange(len(batch.target)) if chosen is None else np.flatnonzero(chosen[span])
        estimates = pricer.estimate(batch.rows.take(taken), USUAL_INTERVAL)
        pieces.append((sales.fingerprints(batch)[taken], batch.target[taken], *estimates))
    if not pieces:
        raise InvalidError("No row of that table has a target.", "no_rows")
    fingerprints, actual, predicted, low, high = map(np.concatenate, zip(*pieces, strict=True))
    slack = 1e-9 * np.abs(actual)  # an exact line's errors are all rounding
    covered = None if np.isnan(low).all() else (low - slack <= actual) & (actual <= high + slack)
    return _Scored(fingerprints, Outcomes(actual, predicted, covered, pricer.predictor.fields.target.mean))
