"""Scores versions on rows that they were not trained on."""

from dataclasses import dataclass

import numpy as np

from pricefit.errors import InvalidError
from pricefit.model.comparison import dispersion
from pricefit.model.fields import Flags, Floats
from pricefit.model.metrics import measure
from pricefit.model.sales import Fingerprints, Sales, places_among
from pricefit.schemas.models import Evaluation, HeldOut, Holdout, Rival
from pricefit.serving.pricer import Pricer
from pricefit.serving.registry import Loaded
from pricefit.tables.parse.cells import name_key
from pricefit.tables.table import Table

HOLDOUT_SAMPLE = 1_000


@dataclass(frozen=True)
class _Scored:
    """One version's view of the chosen rows of a table."""

    fingerprints: Fingerprints
    actual: Floats
    predicted: Floats


def evaluate(pricer: Pricer, table: Table, against: Loaded | None = None) -> Evaluation:
    """With a rival, both are scored on the rows that neither has seen."""
    rival = against.pricer if against else None
    if rival and not is_comparable(pricer, rival):
        raise InvalidError("against must be a version with the same target.", "not_comparable", field="against")
    if not pricer.predictor.fields.classes:
        table.read_as_amounts(pricer.predictor.fields.target.name)
    pricers = [pricer, rival] if rival else [pricer]
    scored = [_score(each, table) for each in pricers]
    seen = np.any(
        [places_among(ours.fingerprints, each.training.seen) >= 0 for ours, each in zip(scored, pricers, strict=True)],
        0,
    )
    means = [each.predictor.fields.target.mean for each in pricers]
    metrics = [
        measure(each.actual[~seen], each.predicted[~seen], mean) for each, mean in zip(scored, means, strict=True)
    ]
    other = Rival(version=against.stored.version.version, metrics=metrics[1]) if against else None
    return Evaluation(metrics=metrics[0], rows_seen=np.count_nonzero(seen), against=other)


def errors_on_unseen_rows(new: Pricer, live: Pricer, table: Table) -> tuple[Floats, Floats]:
    """Each one's `dispersion` on the new version's held-out rows of its own table.

    The live version's served weights may have seen some of those. If it held such a row out too, its prediction
    from then is used, and otherwise the row is left out.
    """
    ours, theirs = new.training, live.training
    places = places_among(ours.seen, ours.held_out)
    scored = _score(live, table, places >= 0)
    held_out = places_among(scored.fingerprints, theirs.held_out)
    scored.predicted[held_out >= 0] = live.predictor.results(theirs.outputs[held_out[held_out >= 0]])
    fair = (held_out >= 0) | (places_among(scored.fingerprints, theirs.seen) < 0)
    predicted, actual = new.predictor.results(ours.outputs[places[places >= 0]]), scored.actual[fair]
    return dispersion(actual, predicted[fair]), dispersion(actual, scored.predicted[fair])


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
    """Every row that has a target, or the `chosen` among them."""
    sales, start, pieces = Sales(table, pricer.predictor.fields), 0, []
    for batch in sales.batches():
        span = slice(start, start := start + len(batch.target))
        taken = np.arange(len(batch.target)) if chosen is None else np.flatnonzero(chosen[span])
        pieces.append((sales.fingerprints(batch)[taken], batch.target[taken], pricer.predict(batch.rows.take(taken))))
    if not pieces:
        raise InvalidError("No row of that table has a target.", "no_rows")
    return _Scored(*map(np.concatenate, zip(*pieces, strict=True)))
