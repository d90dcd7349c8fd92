"""Finds two columns that are coordinates on a map, by how they behave rather than by their names."""

from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from pricefit.model.fields import Floats
from pricefit.model.learned import Kernel
from pricefit.training.auto.centres import Likeness, centres_among
from pricefit.training.auto.pilot import Pilot

SAMPLE, FEWEST_ROWS, MOST_CANDIDATES, NEIGHBOURS = 3_000, 150, 12, 5
STANDARD_ERRORS, NEARLY_A_LINE, STRENGTH = 5, 0.98, 3.0
SCALE = 2.0
"""Likeness falls by a factor of e over half a standard deviation."""


def coordinates(pilot: Pilot) -> list[int]:
    """The pair in whose plane neighbours' residuals agree most, if they agree beyond chance. Else empty."""
    trends = pilot.project(np.eye(pilot.design.width, len(pilot.design.fills)))[:SAMPLE]
    residuals = pilot.residuals[:SAMPLE].clip(-3 * pilot.residuals.std(), 3 * pilot.residuals.std())
    distinct = np.array([len(np.unique(column)) for column in trends.T])
    fine = [j for j in np.argsort(-distinct, kind="stable") if distinct[j] > min(100, len(trends) / 4)]
    if len(trends) < FEWEST_ROWS or not residuals.any():
        return []
    candidates = combinations(sorted(map(int, fine[:MOST_CANDIDATES])), 2)
    pairs = [[a, b] for a, b in candidates if abs(np.corrcoef(trends[:, a], trends[:, b])[0, 1]) < NEARLY_A_LINE]
    agreement, pair = max(((_agreement(trends[:, pair], residuals), pair) for pair in pairs), default=(0, []))
    return pair if agreement > STANDARD_ERRORS / np.sqrt(len(trends)) else []


def map_kernel(pilot: Pilot, pair: list[int], count: int) -> Likeness:
    """A rough kernel, since prices change from one street to the next."""
    projection = np.zeros((pilot.design.width, 2))
    projection[pair, [0, 1]] = SCALE
    return Likeness(Kernel(projection, centres_among(pilot.project(projection), count), np.array(0.0)), STRENGTH, pair)


def _agreement(points: Floats, residuals: Floats) -> float:
    """The correlation of each residual with the mean of its nearest neighbours'."""
    near = KDTree(points).query(points, NEIGHBOURS + 1)[1]
    # Among points that coincide, a row need not be listed first as its own neighbour.
    others = np.where(near == np.arange(len(points))[:, None], near[:, :1], near)[:, 1:]
    around = residuals[others].mean(axis=1)
    return float(around @ residuals / (np.linalg.norm(around) * np.linalg.norm(residuals) or 1))
