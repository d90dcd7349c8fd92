"""Where a kernel's centres go."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import kmeans2

from pricefit.model.features.kernels import Kernel
from pricefit.model.fields import Floats

ROUNDS, ROWS_PER_CENTRE = 4, 10


@dataclass(frozen=True)
class KernelChoice:
    """A kernel, a first guess at its penalty, and the fields that it mainly depends on."""

    kernel: Kernel
    strength: float
    fields: list[int]


def centres_among(points: Floats, count: int) -> Floats:
    """Returns up to `count` centres: the distinct points if they are few, or else those of a short k-means run.

    `points` must be in random order.
    """
    points = points[: count * ROWS_PER_CENTRE]
    distinct = points[np.sort(np.unique(points.round(6), axis=0, return_index=True)[1])]
    if len(distinct) <= count:
        return distinct
    with warnings.catch_warnings(action="ignore"):  # a centre that is left with no points just stays where it is
        centres: Floats = kmeans2(distinct, distinct[:count], ROUNDS, minit="matrix")[0]
    return centres
