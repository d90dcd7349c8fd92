"""Holds a line's curves to one direction, at the least cost in squared error."""

import numpy as np
from scipy import linalg, optimize

from pricefit.model.features.encoder import FeatureEncoder
from pricefit.model.features.splines import Splines
from pricefit.model.fields import Floats, Integers


def held_to_directions(
    weights: Floats, encoder: FeatureEncoder, signs: Integers, kept: Integers, upper: Floats
) -> Floats:
    """The nearest (width,) weights whose curve for each numeric field has that field's sign, unless that is 0.

    Nearness is in the loss's own curvature, upperᵀ·upper on the `kept` columns. So the optimum with no constraints
    becomes the optimum with them. The dual of that problem is non-negative least squares.
    """
    trends, ramps, steepness, directions = _stretches(encoder, signs)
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


def _stretches(encoder: FeatureEncoder, signs: Integers) -> tuple[Integers, Integers, Floats, Integers]:
    """For each straight piece of those curves: its trend's column, its ramp's column and slope, and its direction.

    Beyond its ramps, and in a plain line, a curve is its trend alone. That piece has the trend as its ramp too.
    """
    splines = next(iter(encoder.blocks_of(Splines)), None)
    fields = splines.fields if splines else np.arange(len(signs))
    of_trend = np.append(signs, 0)[np.minimum(fields, len(signs))]  # the input blocks' numbers have no direction
    trends = np.concatenate([np.arange(len(fields)), splines.owners if splines else []]).astype(int)
    steepness = np.concatenate([np.ones(len(fields)), splines.slopes if splines else []])
    held = np.flatnonzero(of_trend[trends])
    return trends[held], held, steepness[held], of_trend[trends[held]]
