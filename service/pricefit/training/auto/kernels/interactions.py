"""Chooses the kernel that models interactions, where one column's effect depends on the others."""

import numpy as np

from pricefit.model.features.kernels import Kernel
from pricefit.model.fields import Floats, Integers
from pricefit.training.auto.additive import Family
from pricefit.training.auto.kernels.centres import KernelChoice, centres_among
from pricefit.training.auto.kernels.length_scales import Patch, fitted_scales, neighbourhoods
from pricefit.training.auto.pilot import PilotFit

MOST_DIMENSIONS = 40
FEWEST_CENTRES, USUAL_CENTRES, CENTRES_PER_WEIGHT = 150, 450, 3
"""More than a few centres for each of the kernel's degrees of freedom add time but no accuracy."""
FEWEST_LEVEL_ROWS = 25
"""A level with fewer rows is left out of the kernel's axes, since its estimated effect is largely noise."""
FEWEST_TO_SCALE, FEWEST_FOR_RESIDUALS = 1_200, 3_600
LITTLE_FITTED = 0.05
"""With fewer degrees of freedom per row than this, the pilot's residuals are nearly those of new rows."""
SAMPLE, PATCH = 4_800, 300
"""The length scales are fitted to SAMPLE rows, in independent patches of at most PATCH nearby rows.

That is far cheaper than one large patch, and distant rows say little about one another.
"""


def interactions(pilot: PilotFit, rows: float, most_centres: int) -> KernelChoice | None:
    """Returns the kernel, or None if fewer than two fields matter. `rows` is how many rows it will be fitted to."""
    axes, fields, effects = _axes(pilot)
    if len(fields) < 2:
        return None
    # The last axis is the additive price itself, so that any effect can differ between cheap and costly rows.
    scales = np.sqrt(np.append(effects, effects.max()) + 0.03 * effects.max() + 1e-12)
    scales, strength, points = scales / np.linalg.norm(scales), 1.0, pilot.project(axes)
    count = max(FEWEST_CENTRES, len(points) // 2)
    if len(points) > FEWEST_TO_SCALE:  # on fewer rows, fitting the scales fits noise
        patches = _patches(pilot, points, scales)
        fitted, sampled = fitted_scales(patches, scales), sum(len(patch.y) for patch in patches)
        # More rows can show finer detail, and support more weights.
        scales, strength = fitted.scales * (len(points) / sampled) ** 0.1, fitted.strength
        count = max(USUAL_CENTRES, round(CENTRES_PER_WEIGHT * fitted.degrees_of_freedom * np.sqrt(rows / sampled)))
    kernel = Kernel(axes * scales, centres_among(points * scales, min(count, most_centres)), np.array(1.0))
    strongest = np.argsort(-scales[:-1], kind="stable")
    return KernelChoice(kernel, strength, fields[strongest[scales[strongest] > scales[:-1].max() / 3]].tolist())


def _axes(pilot: PilotFit) -> tuple[Floats, Integers, Floats]:
    """Returns the kernel's axes as a (columns, fields + 1) projection, those fields, and the sizes of their effects.

    Each axis has a standard deviation of 1. A number's is half its trend and half its rank, and a category's is its
    levels' effects. The last axis is the additive price.
    """
    owners, families = pilot.features.fields, pilot.features.families
    present = np.unique(owners)
    of_field = (owners[:, None] == present) & pilot.features.is_free[:, None]
    reliable_weights = pilot.weights * pilot.features.is_free
    reliable_weights *= (families < Family.LEVEL) | (pilot.means * len(pilot.rows) >= FEWEST_LEVEL_ROWS)
    ranks = np.zeros(len(owners))
    ranks[families == Family.RAMP] = 1 / pilot.features.splines.heights[~pilot.features.is_tail]
    axes = _unit(pilot, of_field * ranks[:, None])
    axes += of_field * np.where(families < Family.LEVEL, families == Family.TREND, reliable_weights)[:, None]
    effects = pilot.spread_of(of_field * pilot.weights[:, None])
    axes = _unit(pilot, np.column_stack([axes, reliable_weights]))
    fields = np.array([j for j in np.argsort(-effects, kind="stable") if axes[:, j].any()][:MOST_DIMENSIONS], int)
    return axes[:, [*fields, -1]], present[fields], effects[fields]


def _unit(pilot: PilotFit, axes: Floats) -> Floats:
    spread = pilot.spread_of(axes)
    return axes / np.where(spread > 1e-6 * np.abs(axes).max(axis=0), spread, np.inf)


def _patches(pilot: PilotFit, points: Floats, scales: Floats) -> list[Patch]:
    """Returns the patches of rows that the length scales are fitted to.

    With enough rows the additive fit is accurate, so the patches hold its residuals. With fewer it has fitted part of
    the noise, so one patch holds the targets, and the additive part is modelled together with the kernel.
    """
    error = np.sqrt(pilot.tuned.error)
    if len(points) > FEWEST_FOR_RESIDUALS or pilot.tuned.degrees_of_freedom.sum() < LITTLE_FITTED * len(points):
        parts = neighbourhoods(points[:SAMPLE] * scales, PATCH)
        return [Patch(points[part], pilot.residuals[part] / error) for part in parts]
    sample = np.arange(FEWEST_TO_SCALE)
    features = pilot.features.encoder.toarray(pilot.rows.take(sample)) - pilot.means
    features /= np.sqrt(pilot.tuned.groups.penalty.diagonal)
    return [Patch(points[sample], (pilot.target[sample] - pilot.target.mean()) / error, features @ features.T)]
