"""The kernel through which columns' effects depend on one another."""

import numpy as np
from scipy import linalg, optimize

from pricefit.model.fields import Floats, Integers
from pricefit.model.learned import Kernel
from pricefit.training.auto.centres import Likeness, centres_among
from pricefit.training.auto.pilot import Family, Pilot, families_of, owners_of

MOST_DIMENSIONS = 40
SURE_ROWS = 25
"""A level with fewer rows has an effect that is largely those rows' own noise, so it places no row."""
FEWEST_TO_SCALE, SAMPLE, STEPS = 1_200, 1_200, 12


def interactions(pilot: Pilot, count: int) -> Likeness | None:
    axes, fields, effects = _axes(pilot)
    if len(fields) < 2:
        return None
    # The last axis is the additive price itself, so that any effect can differ between cheap and dear rows.
    scales = np.sqrt(np.append(effects, effects.max()) + 0.03 * effects.max() + 1e-12)
    scales, strength, points = scales / np.linalg.norm(scales), 1.0, pilot.project(axes)
    if len(points) > FEWEST_TO_SCALE:  # on fewer rows, fitting the scales fits noise
        scales, strength = _fitted_scales(points[:SAMPLE], *_to_explain(pilot), scales)
        scales *= (len(points) / SAMPLE) ** 0.1  # more rows can show finer detail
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


def _to_explain(pilot: Pilot) -> tuple[Floats, Floats | None]:
    """The sample's values, in units of the pilot's error, and their covariance without the kernel, if any.

    On a large table the additive part is as good as known, and its residuals serve. On a smaller one it has
    fitted part of the noise, so it is fitted again beside the kernel.
    """
    error = np.sqrt(pilot.tuned.error)
    if len(pilot.target) > 3 * SAMPLE:
        return pilot.residuals[:SAMPLE] / error, None
    features = (pilot.design.matrix(pilot.rows.take(np.arange(SAMPLE))) - pilot.means) / np.sqrt(
        pilot.tuned.groups.prior.diagonal
    )
    return (pilot.target[:SAMPLE] - pilot.target.mean()) / error, features @ features.T


def _fitted_scales(points: Floats, y: Floats, additive: Floats | None, guess: Floats) -> tuple[Floats, float]:
    """Each axis's scale, and noise over signal, by a Gaussian process's marginal likelihood.

    The parameters are logarithms, with a normal prior about the guess that tightens as they grow in number.
    """
    start = np.log([*guess, 1, 0.6])
    precision = np.array([*np.full(len(guess), max(1, len(guess) / 8)), 0.1, 0.1])

    def objective(logs: Floats) -> tuple[float, Floats]:
        value, slope = _unlikelihood(points * np.exp(logs[:-2]), y, additive, *np.exp(logs[-2:]))
        return value + float(precision @ (logs - start) ** 2) / 2, slope + precision * (logs - start)

    bounds, limits = optimize.Bounds(start - 6, start + 4), {"maxfun": STEPS, "maxiter": STEPS}
    found = np.exp(optimize.minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=limits).x)
    return found[:-2], float(found[-1] / found[-2])


def _unlikelihood(
    points: Floats, y: Floats, additive: Floats | None, signal: float, noise: float
) -> tuple[float, Floats]:
    """½·yᵀK⁻¹y + ½·log|K|, for K = additive + signal·Matérn + noise·I.

    Also its gradient in the logarithms of the scales, the signal and the noise.
    """
    lengths = np.square(points).sum(axis=1)
    r = np.sqrt(np.abs(points @ (-2 * points.T) + lengths + lengths[:, None]))
    decay = signal * np.exp(-r)
    kernel = decay * (1 + r)
    covariance = kernel + (0 if additive is None else additive)
    covariance[np.diag_indices_from(r)] += noise
    upper = linalg.lapack.dpotrf(covariance.T, overwrite_a=True)[0]
    solved = linalg.cho_solve((upper, False), y, check_finite=False)
    value = y @ solved / 2 + np.log(upper.diagonal()).sum()
    half = linalg.lapack.dpotri(upper, overwrite_c=True)[0]
    half[np.diag_indices_from(r)] /= 2
    pull = half + half.T - np.outer(solved, solved)  # twice the derivative with respect to K
    by_signal, by_noise = np.vdot(pull, kernel) / 2, noise * np.trace(pull) / 2
    pull *= decay
    by_scales = (points * (pull @ points)).sum(axis=0) - pull.sum(axis=1) @ np.square(points)
    return float(value), np.array([*by_scales, by_signal, by_noise])
