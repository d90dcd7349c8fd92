"""Small tables with the same squared loss as a large one, and so the same gradient."""

from dataclasses import replace

import numpy as np

from pricefit.training.examples import Examples, blank, padded
from pricefit.training.problem import Problem
from pricefit.training.scaling import Scaling
from pricefit.training.slotted import Axes
from pricefit.training.summary import Summary

WIDE = 256
"""Beyond this many columns, a lookup is quicker than a product with the identity."""


def stand_ins(problem: Problem, summary: Summary, scaling: Scaling) -> Examples:
    """A small table with the same squared loss as the one summarised.

    The rows of a root of its covariance are spread by the reflection that swaps e₁ with (1, …, 1)/√count. That
    matrix's other columns are orthonormal and sum to zero, so the rows keep the covariance and have a mean of 0.
    """
    width = problem.encoded.design.width
    if width > WIDE and scaling.basis.ndim == 2 and summary is problem.penalised:
        return _round_bowl(problem)
    count = padded(width) + 2
    examples = blank(problem, count, count, padded(width))
    x, y = examples.x[1:], examples.y[1:, 0]
    x[: len(summary.root), :width] = scaling.stretched(summary.root[:, :-1])
    y[: len(summary.root)] = summary.root[:, -1] / scaling.unit
    means = np.pad(scaling.inputs(summary.mean[None, :-1])[0], (0, x.shape[1] - width))
    for rows, mean in ((examples.x, means), (examples.y, scaling.targets(summary.mean[-1:]))):
        sums = rows.sum(axis=0)
        rows *= np.sqrt(count)
        rows[0] = mean + sums
        rows[1:] += mean - sums / (np.sqrt(count) - 1)
    return examples


def _round_bowl(problem: Problem) -> Examples:
    """Stand-ins for the whitened, penalised table, whose covariance is the identity.

    There is a pair of opposite rows on each axis, and a pair at 0 for what the columns leave unexplained.
    """
    width, rank = padded(problem.encoded.design.width), len(problem.factor.kept)
    axes, length = np.arange(width + 1), np.sqrt(width + 1)
    y = np.pad(np.append(problem.factor.projection, problem.factor.unexplained), (0, width - rank))
    examples = blank(problem, 2 * len(axes), 2 * len(axes), 1)
    examples.y[:, 0] = np.concatenate([y, -y]) * length / problem.whitened.unit
    places = np.where(axes < rank, [axes, -1 - axes], width)
    return replace(examples, slots=Axes(places.reshape(-1, 1), np.array(length)))
