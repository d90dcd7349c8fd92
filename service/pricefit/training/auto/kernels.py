"""Which kernels a design gets, and the penalties on their weights."""

import numpy as np

from pricefit.training.auto.centres import Likeness
from pricefit.training.auto.evidence import Groups, Shape
from pricefit.training.auto.interactions import interactions
from pricefit.training.auto.location import map_kernel
from pricefit.training.auto.pilot import Family, Pilot

FEWEST_ROWS, CENTRES, ALL_CENTRES = 30, 1_400, 2_100
JITTER = 1e-6


def kernels_for(pilot: Pilot, rows: float) -> dict[str, Likeness]:
    """To be fitted to that many rows, by their names among the version's choices."""
    found: dict[str, Likeness] = {}
    if len(pilot.rows) < FEWEST_ROWS:
        return found
    if location := map_kernel(pilot):
        found["location"] = location
    room = ALL_CENTRES - (len(location.kernel.centres) if location else 0)
    if mixing := interactions(pilot, rows, min(CENTRES, room)):
        found["interactions"] = mixing
    return found


def groups_with(pilot: Pilot, likenesses: list[Likeness]) -> Groups:
    """The pilot's groups, and one for each kernel, whose columns come between the curves and the slots.

    A kernel's penalty is its centres' likeness to one another. That makes the fit a Gaussian process's mean,
    in Nyström's approximation.
    """
    additive, start = pilot.tuned.groups, pilot.design.curve_width
    of_column, families, strengths = additive.of_column, additive.families, additive.strengths
    shapes: list[Shape] = []
    for each in likenesses:
        size = len(each.kernel.centres)
        shape = each.kernel.likeness(each.kernel.centres, np.empty((size, size)))
        shape[np.diag_indices(size)] += JITTER
        of_column = np.insert(of_column, start, np.full(size, len(strengths)))
        families, strengths = np.append(families, len(Family) + len(shapes)), np.append(strengths, each.strength)
        shapes.append(Shape.of(slice(start, start := start + size), shape))
    return Groups(of_column, families, strengths, tuple(shapes))
