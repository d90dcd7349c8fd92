"""Where a kernel's centres go."""

from dataclasses import dataclass

import numpy as np

from pricefit.model.fields import Floats
from pricefit.model.learned import Kernel

ROUNDS, ROWS_A_CENTRE, BLOCK = 4, 10, 512


@dataclass(frozen=True)
class Likeness:
    """A kernel, a first guess at its penalty, and the fields that it is about."""

    kernel: Kernel
    strength: float
    fields: list[int]


def centres_among(points: Floats, count: int) -> Floats:
    """Every distinct point if there are few, else a few rounds of k-means. `points` are in random order."""
    points = points[: count * ROWS_A_CENTRE]
    distinct = points[np.sort(np.unique(points.round(6), axis=0, return_index=True)[1])]
    if len(distinct) <= count:
        return distinct
    middle = distinct.mean(axis=0)
    sample = (distinct - middle).astype(np.float32)  # near enough for choosing, and twice as fast
    centres = sample[:count]
    for _ in range(ROUNDS):
        lengths, doubled = np.square(centres).sum(axis=1), -2 * centres.T
        blocks = np.split(sample, range(BLOCK, len(sample), BLOCK))
        nearest = np.concatenate([(block @ doubled + lengths).argmin(axis=1) for block in blocks])
        sizes = np.bincount(nearest, minlength=count)[:, None]
        sums = np.column_stack([np.bincount(nearest, axis, count) for axis in sample.T])
        centres = np.where(sizes > 0, sums / sizes.clip(1), centres).astype(np.float32)
    moved: Floats = centres + middle
    return moved
