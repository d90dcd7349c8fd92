"""Which columns a price is owed to."""

from collections.abc import Callable, Iterator

import numpy as np

from pricefit.model.fields import Fields, Flags, Floats, Rows

Pricing = Callable[[Rows], Floats]

IMPORTANCE_PRICES, FEWEST_SAMPLES = 3_000, 40
CELLS_A_CALL = 2**15


def contributions(price: Pricing, rows: Rows, typical: Rows, given: Flags) -> tuple[Floats, Floats]:
    """Each row's baseline (n,) and its fields' shares (n, fields) of the way from there, numeric fields first.

    The baseline has the `typical` row's values for the (n, fields) facts that were `given`. It turns into the row one
    field at a time, and each field is owed the change that it made. The mean over that order and its reverse is the
    Shapley value, exactly so when no more than two fields interact. The shares sum to the price less the baseline.
    """
    width, moving = rows.numbers.shape[1], given.any(axis=0)
    base = Rows(
        np.where(given[:, :width], typical.numbers, rows.numbers), np.where(given[:, width:], typical.codes, rows.codes)
    )
    count, shares = np.count_nonzero(moving), np.zeros(given.shape)
    firsts = np.cumsum(moving) <= np.arange(count + 1)[:, None]
    prices = np.concatenate([*_mixes(price, base, rows, np.vstack([firsts, ~firsts[1:-1]]) & moving)])
    if count:
        forwards, backwards = prices[: count + 1], np.vstack([prices[count:], prices[0]])
        shares[:, moving] = (np.diff(forwards, axis=0) - np.diff(backwards, axis=0)).T / 2
    return prices[0], shares


def importance(price: Pricing, sample: Rows, fields: Fields) -> dict[str, float]:
    """How much the price moves when a field is swapped for another row's, as shares of 1, largest first."""
    names, random = fields.names, np.random.default_rng(0)
    rows = sample.take(random.permutation(len(sample))[: max(FEWEST_SAMPLES, IMPORTANCE_PRICES // len(names))])
    others, before = rows.take(np.roll(np.arange(len(rows)), 1)), price(rows)
    mixes = _mixes(price, rows, others, np.eye(len(names), dtype=bool))
    moves = np.array([np.abs(after - before).mean() for some in mixes for after in some])
    shares = np.nan_to_num(moves / (moves.sum() or 1))
    return {names[j]: round(float(shares[j]), 4) for j in np.argsort(-shares, kind="stable")}


def _mixes(price: Pricing, base: Rows, donor: Rows, masks: Flags) -> Iterator[Floats]:
    """The prices of `base` with the fields of each mask taken from `donor`, as (masks, n), some masks at a time.

    `base` has no unseen levels.
    """
    width, size = base.numbers.shape[1], CELLS_A_CALL // (len(base) * masks.shape[1]) + 1
    for taken in np.split(masks[:, None, :], range(size, len(masks), size)):
        count = len(taken) * len(base)
        unseen_labels = {
            (int(mask) * len(base) + row, j): label
            for (row, j), label in donor.unseen_labels.items()
            for mask in np.flatnonzero(taken[:, 0, width + j])
        }
        numbers = np.where(taken[..., :width], donor.numbers, base.numbers).reshape(count, width)
        codes = np.where(taken[..., width:], donor.codes, base.codes).reshape(count, base.codes.shape[1])
        prices = price(Rows(numbers, codes, unseen_labels))
        yield prices.reshape(len(taken), len(base), *prices.shape[1:])
