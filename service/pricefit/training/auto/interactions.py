"""The kernel through which columns' effects depend on one another."""

import numpy as np

from pricefit.model.fields import Floats, Integers
from pricefit.model.learned import Kernel
from pricefit.training.auto.centres import Likeness, centres_among
from pricefit.training.auto.pilot import Family, Pilot, families_of, owners_of
from pricefit.training.auto.scales import Patch, fitted_scales, neighbourhoods

MOST_DIMENSIONS = 40
SURE_ROWS = 25
"""A level with fewer rows has an effect that is largely those rows' own noise, so it places no row."""
FEWEST_TO_SCALE, FEWEST_FOR_RESIDUALS = 1_200, 3_600
SAMPLE, PATCH = 4_800, 300
"""Rows far apart say little about one another, and many small patches cost far less than one large one."""


def interactions(pilot: Pilot, count: int) -> Likeness | None:
    axes, fields, effects = _axes(pilot)
    if len(fields) < 2:
        return None
    # The last axis is the additive price itself, so that any effect can differ between cheap and dear rows.
    scales = np.sqrt(np.append(effects, effects.max()) + 0.03 * effects.max() + 1e-12)
    scales, strength, points = scales / np.linalg.norm(scales), 1.0, pilot.project(axes)
    if len(points) > FEWEST_TO_SCALE:  # on fewer rows, fitting the scales fits noise
        patches = _patches(pilot, points, scales)
        scales, strength = fitted_scales(patches, scales)
        scales *= (len(points) / sum(len(patch.y) for patch in patches)) ** 0.1  # more rows can show finer detail
    kernel = Kernel(axes * scales, centres_among(points * scales, count), np.array(1.0))
    strongest = np.argsort(-scales[:-1], kind="stable")
    return Likeness(kernel, strength, fields[strongest[scales[strongest] > scales[:-1].max() / 3]].tolist())


def _axes(pilot: Pilot) -> tuple[Floats, Integers, Floats]:
    """An axis of unit spread for each field that matters, and one more; those fields; and their effects' sizes.

    A number's axis is half its trend and half its rank. A category's is its levels' effects.
    """
    design = pilot.design
    owners, families = owners_of(design), families_of(design)
    of_field = owners[:, None] == np.arange(owners.max() + 1)
    sure = pilot.weights * ((families < Family.LEVEL) | (pilot.means * len(pilot.rows) >= SURE_ROWS))
    ranks = np.zeros(len(owners))
    ranks[families == Family.RAMP] = 1 / design.curves.heights
    axes = _unit(pilot, of_field * ranks[:, None])
    axes += of_field * np.where(families < Family.LEVEL, families == Family.TREND, sure)[:, None]
    effects = pilot.project(of_field * pilot.weights[:, None]).std(axis=0)
    axes = _unit(pilot, np.column_stack([axes, sure]))
    fields = np.array([j for j in np.argsort(-effects, kind="stable") if axes[:, j].any()][:MOST_DIMENSIONS], int)
    return axes[:, [*fields, -1]], fields, effects[fields]


def _unit(pilot: Pilot, axes: Floats) -> Floats:
    spread = pilot.project(axes).std(axis=0)
    return axes / np.where(spread > 1e-9 * np.abs(axes).max(axis=0), spread, np.inf)


def _patches(pilot: Pilot, points: Floats, scales: Floats) -> list[Patch]:
    """What the kernel has to explain, on a sample.

    On a large table the additive part is as good as known, and its residuals serve. On a smaller one it has
    fitted part of the noise, so it is fitted again beside the kernel.
    """
    error = np.sqrt(pilot.tuned.error)
    if len(points) > FEWEST_FOR_RESIDUALS:
        parts = neighbourhoods(points[:SAMPLE] * scales, PATCH)
        return [Patch(points[part], pilot.residuals[part] / error) for part in parts]
    sample = np.arange(FEWEST_TO_SCALE)
    features = pilot.design.matrix(pilot.rows.take(sample)) - pilot.means
    features /= np.sqrt(pilot.tuned.groups.prior.diagonal)
    return [Patch(points[sample], (pilot.target[sample] - pilot.target.mean()) / error, features @ features.T)]
