"""Finds two columns that are coordinates on a map, by how they behave rather than by their names."""

from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from pricefit.model.features.kernels import Kernel
from pricefit.model.fields import Floats
from pricefit.training.auto.kernels.centres import KernelChoice, centres_among
from pricefit.training.auto.pilot import PilotFit

SAMPLE, FEWEST_ROWS, MOST_CANDIDATES, NEIGHBOURS = 4_000, 150, 12, 5
SCREENING_ROWS, SHORT_LIST = 1_000, 5
CLEAR, STANDARD_ERRORS, NEARLY_A_LINE = 0.2, 3.5, 0.01
MANY_LEVELS = 20
IF_CLEAR, IF_FAINT = (1_000, 2.0), (300, 8.0)
"""The most centres and a first guess at the penalty, for a clear spatial pattern and for a faint one."""
SCALE = 4.0
"""Similarity falls by a factor of e over a quarter of a standard deviation."""


def location_kernel(pilot: PilotFit) -> KernelChoice | None:
    """Returns a kernel on the two columns that act as coordinates, or None if no pair does.

    It is the rough Matérn 1/2, since prices change from one street to the next. A faint pattern gets fewer centres.
    """
    trends = pilot.trends[:SAMPLE]
    autocorrelation, pair = _likeliest_pair(pilot, trends)
    if autocorrelation < STANDARD_ERRORS / np.sqrt(len(trends)):
        return None
    projection = np.zeros((pilot.features.encoder.width, 2))
    projection[pair] = SCALE * _plane(trends[:, pair])
    fields = pilot.features.splines.fields[pair].tolist()
    count, strength = IF_CLEAR if autocorrelation > CLEAR else IF_FAINT
    return KernelChoice(
        Kernel(projection, centres_among(pilot.project(projection), count), np.array(0.0)), strength, fields
    )


def _likeliest_pair(pilot: PilotFit, trends: Floats) -> tuple[float, list[int]]:
    """Returns the highest spatial autocorrelation of the residuals over pairs of columns, and that pair."""
    # A column such as a postcode explains much of the spatial pattern, so its effect is added back to the residuals.
    owners = pilot.features.fields
    is_fine = (np.bincount(owners)[owners] > MANY_LEVELS) & (owners >= pilot.features.numeric)
    residuals = (pilot.residuals + pilot.project((pilot.weights * is_fine)[:, None])[:, 0])[:SAMPLE]
    residuals = residuals.clip(*np.quantile(residuals, [0.01, 0.99])) - residuals.mean()
    distinct = np.array([len(np.unique(column)) for column in trends.T]) * pilot.features.is_free[: trends.shape[1]]
    fine = [j for j in np.argsort(-distinct, kind="stable") if distinct[j] > min(100, len(trends) / 4)]
    if len(trends) < FEWEST_ROWS or not residuals.any():
        return 0, []
    pairs = [list(pair) for pair in combinations(sorted(map(int, fine[:MOST_CANDIDATES])), 2)]
    if len(pairs) > SHORT_LIST and len(trends) > SCREENING_ROWS:
        pairs = sorted(
            pairs, key=lambda pair: -_autocorrelation(trends[:SCREENING_ROWS, pair], residuals[:SCREENING_ROWS])
        )[:SHORT_LIST]
    return max(((_autocorrelation(trends[:, pair], residuals), pair) for pair in pairs), default=(0, []))


def _plane(points: Floats) -> Floats:
    """Returns a (2, 2) projection: the identity, or for nearly collinear columns one that stretches them apart."""
    spreads, directions = np.linalg.eigh(np.cov(points.T))
    if spreads[0] > NEARLY_A_LINE * spreads[1]:
        return np.eye(2)
    stretched: Floats = directions / np.sqrt(spreads.clip(1e-8)) * [0.5, 1]
    return stretched


def _autocorrelation(points: Floats, residuals: Floats) -> float:
    """Returns the correlation between each row's residual and the mean residual of its nearest neighbours."""
    points = points @ _plane(points)
    near = KDTree(points, balanced_tree=False).query(points, NEIGHBOURS + 1)[1]
    # Among points that coincide, a row need not be listed first as its own neighbour.
    others = np.where(near == np.arange(len(points))[:, None], near[:, :1], near)[:, 1:]
    around = residuals[others].mean(axis=1)
    return float(around @ residuals / (np.linalg.norm(around) * np.linalg.norm(residuals) or 1))
