"""Monotonic constraints: makes a linear model's curves only rise or only fall, at the least cost in squared error."""

import numpy as np
from scipy import linalg, optimize

from pricefit.model.features.encoder import FeatureEncoder
from pricefit.model.features.splines import Splines
from pricefit.model.fields import Floats, Integers


def held_to_directions(
    weights: Floats, encoder: FeatureEncoder, signs: Integers, kept: Integers, upper: Floats
) -> Floats:
    """Returns the nearest (width,) weights whose curve for each numeric field rises or falls as its sign says.

    A sign of 0 leaves the field free. Distance is measured by the loss's Hessian, upperᵀ·upper on the `kept` columns,
    so the unconstrained optimum maps to the constrained one. The dual problem is non-negative least squares.
    """
    trends, ramps, steepness, directions = _segments(encoder, signs)
    slopes = np.zeros((len(trends), len(weights)))
    slopes[np.arange(len(trends)), ramps] = directions * steepness
    slopes[np.arange(len(trends)), trends] = directions
    if np.all(slopes @ weights >= 0):
        return weights
    whitened = linalg.solve_triangular(upper, slopes[:, kept].T, trans="T")
    sizes = np.linalg.norm(whitened, axis=0).clip(1e-150)
    whitened /= sizes
    root = linalg.cholesky(whitened.T @ whitened + 1e-10 * np.eye(len(sizes)))
    target = -linalg.solve_triangular(root, slopes @ weights / sizes, trans="T")
    weights = weights.copy()
    weights[kept] += linalg.solve_triangular(upper, whitened @ optimize.nnls(root, target, maxiter=100 * len(root))[0])
    # Whatever rounding has left on the wrong side is cut off, so the directions hold exactly.
    weights[trends] = directions * np.maximum(directions * weights[trends], 0)
    lowest = np.where(ramps == trends, 0, -np.abs(weights[trends]) / steepness)
    weights[ramps] = directions * np.maximum(directions * weights[ramps], lowest)
    return weights


def _segments(encoder: FeatureEncoder, signs: Integers) -> tuple[Integers, Integers, Floats, Integers]:
    """Returns each constrained linear segment's trend column, ramp column, ramp slope and direction.

    Beyond its ramps, and in a model with no splines, a curve is its trend alone. For that segment, the trend's column
    is also given as the ramp's.
    """
    splines = next(iter(encoder.blocks_of(Splines)), None)
    fields = splines.fields if splines else np.arange(len(signs))
    of_trend = np.append(signs, 0)[np.minimum(fields, len(signs))]  # the input blocks' numbers have no direction
    trends = np.concatenate([np.arange(len(fields)), splines.owners if splines else []]).astype(int)
    steepness = np.concatenate([np.ones(len(fields)), splines.slopes if splines else []])
    held = np.flatnonzero(of_trend[trends])
    return trends[held], held, steepness[held], of_trend[trends[held]]
