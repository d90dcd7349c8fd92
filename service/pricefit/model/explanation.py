"""Which columns a price is owed to."""

from collections.abc import Callable

import numpy as np

from pricefit.model.fields import Fields, Floats, Integers, Rows

Pricing = Callable[[Rows], Floats]

IMPORTANCE_PRICES, FEWEST_SAMPLES = 3_000, 40


def contributions(price: Pricing, rows: Rows, typical: Rows) -> tuple[Floats, Floats]:
    """Each row's baseline (n,) and its fields' shares (n, fields) of the way from there, numeric fields first.

    The typical row turns into the row one field at a time, and each field is owed the change that it made.
    The mean over that order and its reverse is the Shapley value, exactly so when no more than two fields
    interact. The shares always sum to the price less the baseline.
    """
    start, count = typical.repeated(len(rows)), rows.numbers.shape[1] + rows.codes.shape[1]
    fields = np.arange(count)
    baseline, end = price(start), price(rows)
    forwards = [baseline, *(price(_mixed(start, rows, fields[:k])) for k in range(1, count)), end]
    backwards = [end, *(price(_mixed(start, rows, fields[k:])) for k in range(1, count)), baseline]
    return baseline, (np.diff(forwards, axis=0) - np.diff(backwards, axis=0)).T / 2


def importance(price: Pricing, sample: Rows, fields: Fields) -> dict[str, float]:
    """How much the price moves when a field is swapped for another row's, as shares of 1, largest first."""
    names, random = fields.names, np.random.default_rng(0)
    rows = sample.take(random.permutation(len(sample))[: max(FEWEST_SAMPLES, IMPORTANCE_PRICES // len(names))])
    others, before = rows.take(np.roll(np.arange(len(rows)), 1)), price(rows)
    moves = np.array([np.abs(price(_mixed(rows, others, np.array([j]))) - before).mean() for j in range(len(names))])
    shares = np.nan_to_num(moves / (moves.sum() or 1))
    return {names[j]: round(float(shares[j]), 4) for j in np.argsort(-shares, kind="stable")}


def _mixed(base: Rows, donor: Rows, fields: Integers) -> Rows:
    """`base`, with those fields taken from `donor`. `base` has no unseen levels."""
    width = base.numbers.shape[1]
    taken = np.zeros(width + base.codes.shape[1], bool)
    taken[fields] = True
    return Rows(
        np.where(taken[:width], donor.numbers, base.numbers),
        np.where(taken[width:], donor.codes, base.codes),
        {(row, j): label for (row, j), label in donor.strangers.items() if taken[width + j]},
    )
