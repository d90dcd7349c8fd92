"""Compressed rows: a small table with the same squared loss as a large one, and so the same gradient.

Squared loss depends only on the rows' mean and covariance. Take any k rows whose products sum to that covariance. The
mean plus and minus √k times each of them are 2k rows with that mean and covariance (the unscented transform's sigma
points).
"""

import numpy as np

from pricefit.training.descent.batches import Data
from pricefit.training.descent.tensors import blank, padded, padded_width
from pricefit.training.linalg.scaling import Scaling
from pricefit.training.problem import Problem

SIDES = np.array([1, -1])[:, None, None]


def compressed_rows(problem: Problem, scaling: Scaling) -> Data:
    """`scaling` is diagonal, or is the problem's whitening."""
    if not scaling.is_diagonal:
        return _whitened(problem)
    statistics, width = problem.statistics, padded(problem.width)
    root = np.pad(statistics.root, [(0, width + 1 - len(statistics.root)), (0, 0)]) * np.sqrt(width + 1)
    offsets = (SIDES * root).reshape(-1, problem.width + 1)
    data = blank(problem, len(offsets), len(offsets), width)
    data.x.dense[:, : problem.width] = scaling.inputs(statistics.mean[:-1]) + offsets[:, :-1] * scaling.basis
    data.y[:] = scaling.targets(statistics.mean[-1]) + offsets[:, -1:] / scaling.unit
    return data


def _whitened(problem: Problem) -> Data:
    """Whitened columns have the identity as their covariance, so each row is one sparse entry.

    The whitening is that of the penalised table, so these rows' loss includes the penalty. One more pair of rows,
    with no entry, carries what the columns leave unexplained.
    """
    width, factor = padded_width(problem), problem.factor
    axes, rank = np.arange(width + 1)[:, None], len(factor.kept)
    y = np.pad(np.append(factor.projection, factor.unexplained), (0, width - rank))[:, None] / problem.whitened.unit
    data = blank(problem, 2 * len(axes), 2 * len(axes), 0, entries=1)
    data.x.indices[:] = np.tile(axes % width, (2, 1))
    data.x.values[:], data.y[:] = ((SIDES * np.sqrt(width + 1) * each).reshape(-1, 1) for each in (axes < rank, y))
    return data
