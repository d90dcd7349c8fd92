"""Finds the stored rows that are most like a row, and takes weighted means over them."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from pricefit.model.fields import Floats, Integers

NEAR, FAR = 12, 48
"""Every answer is a mean over at least NEAR rows, so that it gives none of them away."""
MANY_POINTS = 5_000
"""A search for more points than this is worth starting a thread on each core."""


@dataclass(frozen=True)
class Nearest:
    places: Integers
    """(n, FAR or fewer), the nearest first."""
    distances: Floats

    def means(self, values: Floats) -> Floats:
        """(n, 2): the mean of the near neighbours' values, and of them all. The weights fade to nothing at the edge."""
        taken, means = values[self.places], []
        for count in (NEAR, FAR):
            distances = self.distances[:, :count]
            weights = 1.001 - (distances / (distances[:, -1:] + 1e-12)) ** 4
            weights = np.maximum(weights, 0.25 / count)
            means.append(np.vecdot(weights, taken[:, :count]) / (weights.sum(axis=1) + 1))
        return np.column_stack(means)


class Neighbours:
    def __init__(self, points: Floats, among: Integers) -> None:
        """Only the `points` at the places `among` are searched."""
        self._among, self._tree = among, KDTree(points[among], 32, compact_nodes=False, balanced_tree=False)

    def of(self, points: Floats) -> Nearest:
        count = min(FAR, len(self._among))
        distances, places = self._tree.query(points, count, eps=0.5, workers=-1 if len(points) > MANY_POINTS else 1)
        return Nearest(self._among[places.reshape(-1, count)], distances.reshape(-1, count))
