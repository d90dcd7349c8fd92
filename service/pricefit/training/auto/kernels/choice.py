"""Which kernels a model gets, and the penalties on their weights."""

import numpy as np

from pricefit.training.auto.additive import Family
from pricefit.training.auto.evidence import Groups, PenaltyShape
from pricefit.training.auto.kernels.centres import KernelChoice
from pricefit.training.auto.kernels.interactions import interactions
from pricefit.training.auto.kernels.location import location_kernel
from pricefit.training.auto.pilot import PilotFit

FEWEST_ROWS, CENTRES, ALL_CENTRES = 30, 750, 1_500
JITTER = 1e-6


def kernels_for(pilot: PilotFit, rows: float) -> dict[str, KernelChoice]:
    """Returns the kernels, keyed by their names in `Choices`. `rows` is how many rows they will be fitted to."""
    found: dict[str, KernelChoice] = {}
    if len(pilot.rows) < FEWEST_ROWS:
        return found
    if location := location_kernel(pilot):
        found["location"] = location
    room = ALL_CENTRES - (len(location.kernel.centres) if location else 0)
    if interaction := interactions(pilot, rows, min(CENTRES, room)):
        found["interactions"] = interaction
    return found


def groups_with(pilot: PilotFit, choices: list[KernelChoice]) -> Groups:
    """Returns the pilot's groups plus one for each kernel, whose columns go between the splines and the sparse ones.

    A kernel's penalty matrix is its centres' similarity to one another. That makes the fit the mean of a Gaussian
    process, in Nyström's approximation.
    """
    additive, start = pilot.tuned.groups, pilot.features.splines.width
    of_column, families, strengths = additive.of_column, additive.families, additive.strengths
    shapes: list[PenaltyShape] = []
    for each in choices:
        size = len(each.kernel.centres)
        shape = each.kernel.similarities(each.kernel.centres)
        shape[np.diag_indices(size)] += JITTER
        of_column = np.insert(of_column, start, np.full(size, len(strengths)))
        families, strengths = np.append(families, len(Family) + len(shapes)), np.append(strengths, each.strength)
        shapes.append(PenaltyShape.of(slice(start, start := start + size), shape))
    return Groups(of_column, families, strengths, tuple(shapes))
