"""How much each column contributes to one price, and to a model's prices overall."""

from collections.abc import Callable, Iterator

import numpy as np

from pricefit.model.fields import Fields, Flags, Floats, Rows

Pricing = Callable[[Rows], Floats]

IMPORTANCE_PRICES, FEWEST_SAMPLES = 3_000, 40
CELLS_PER_CALL = 2**15


def contributions(price: Pricing, rows: Rows, typical: Rows, given: Flags) -> tuple[Floats, Floats]:
    """Returns each row's baseline price (n,) and its fields' contributions (n, fields), numeric fields first.

    `given` is (n, fields). The baseline is the row with its given fields set to the `typical` row's values. Those
    fields are restored one at a time, and each contributes the change in price that it makes. The mean over that order
    and its reverse approximates the Shapley value, and is exact when at most two fields interact. The contributions sum
    to the price minus the baseline.
    """
    width, moving = rows.numbers.shape[1], given.any(axis=0)
    base = Rows(
        np.where(given[:, :width], typical.numbers, rows.numbers), np.where(given[:, width:], typical.codes, rows.codes)
    )
    count, shares = np.count_nonzero(moving), np.zeros(given.shape)
    firsts = np.cumsum(moving) <= np.arange(count + 1)[:, None]
    prices = np.concatenate([*_mixed_prices(price, base, rows, np.vstack([firsts, ~firsts[1:-1]]) & moving)])
    if count:
        forwards, backwards = prices[: count + 1], np.vstack([prices[count:], prices[0]])
        shares[:, moving] = (np.diff(forwards, axis=0) - np.diff(backwards, axis=0)).T / 2
    return prices[0], shares


def importance(price: Pricing, sample: Rows, fields: Fields) -> dict[str, float]:
    """Returns each field's permutation importance, largest first.

    That is the mean change in price when the field takes another row's value, scaled so that all of them sum to 1.
    """
    names, random = fields.names, np.random.default_rng(0)
    rows = sample.take(random.permutation(len(sample))[: max(FEWEST_SAMPLES, IMPORTANCE_PRICES // len(names))])
    others, before = rows.take(np.roll(np.arange(len(rows)), 1)), price(rows)
    mixes = _mixed_prices(price, rows, others, np.eye(len(names), dtype=bool))
    moves = np.array([np.abs(after - before).mean() for some in mixes for after in some])
    shares = np.nan_to_num(moves / (moves.sum() or 1))
    return {names[j]: round(float(shares[j]), 4) for j in np.argsort(-shares, kind="stable")}


def _mixed_prices(price: Pricing, base: Rows, donor: Rows, masks: Flags) -> Iterator[Floats]:
    """Yields the prices of `base` with each mask's fields taken from `donor`, in (masks, n) batches.

    `base` must have no unseen levels.
    """
    width, size = base.numbers.shape[1], CELLS_PER_CALL // (len(base) * masks.shape[1]) + 1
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
