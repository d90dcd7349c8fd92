"""Fits a kernel's scale along each axis, by maximising a Gaussian process's marginal likelihood."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from pricefit.model.features.kernels import centre_terms, distances
from pricefit.model.fields import Floats, Integers
from pricefit.training.data.shards import one_blas_thread
from pricefit.training.linalg.factor import cholesky, solved

STEPS = 12
FAR = 20
"""Similarity falls no further beyond this distance, since arithmetic on the tiniest floats is very slow."""
SINGLE_PRECISION = 1e-4
"""Single precision is used if the noise is above this share of the variance, which bounds the condition number."""


@dataclass(frozen=True)
class Patch:
    """Nearby rows that are modelled as one Gaussian process, independent of the other patches."""

    points: Floats
    y: Floats
    """The values to explain, divided by the root mean squared error of the fit without the kernel."""
    additive: Floats | None = None
    """The covariance of `y` under the additive model, or None if `y` holds that model's residuals."""


@dataclass(frozen=True)
class FittedScales:
    scales: Floats
    strength: float
    """The kernel's penalty: the noise variance over the signal variance."""
    degrees_of_freedom: float
    """The kernel's effective number of weights on the patches."""


class NegativeLogLikelihood(NamedTuple):
    value: float
    gradient: Floats
    """With respect to the parameters' logarithms."""
    degrees_of_freedom: float


def neighbourhoods(points: Floats, size: int) -> list[Integers]:
    """Splits the rows in half along their principal axis until no part has over `size`, and returns their indices."""
    if len(points) <= size:
        return [np.arange(len(points))]
    longest = np.linalg.eigh(np.cov(points.T))[1][:, -1]
    halves = np.array_split(np.argsort(points @ longest, kind="stable"), 2)
    return [half[part] for half in halves for part in neighbourhoods(points[half], size)]


def fitted_scales(patches: list[Patch], guess: Floats) -> FittedScales:
    """Fits the scales, the signal and the noise to the patches, by L-BFGS on their logarithms.

    The log scales have a normal prior about `guess`, which is tighter the more axes there are.
    """
    start = np.log([*guess, 1, 0.6])
    precision = np.array([*np.full(len(guess), max(1, len(guess) / 8)), 0.1, 0.1])
    degrees: dict[bytes, float] = {}

    def objective(logs: Floats) -> tuple[float, Floats]:
        values, gradients, degrees_of_freedom = zip(
            *(negative_log_likelihood(patch, np.exp(logs)) for patch in patches), strict=True
        )
        degrees[logs.tobytes()] = sum(degrees_of_freedom)
        return sum(values) + precision @ (logs - start) ** 2 / 2, sum(gradients) + precision * (logs - start)

    bounds, limits = optimize.Bounds(start - 6, start + 4), {"maxfun": STEPS, "maxiter": STEPS}
    with one_blas_thread():  # on matrices this small, threads only wait for one another
        logs = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=limits).x
    if logs.tobytes() not in degrees:
        objective(logs)
    return FittedScales(np.exp(logs[:-2]), float(np.exp(logs[-1] - logs[-2])), degrees[logs.tobytes()])


def negative_log_likelihood(patch: Patch, parameters: Floats) -> NegativeLogLikelihood:
    """½·yᵀK⁻¹y + ½·log|K|, for K = additive + signal·(1 + r)·exp(−r) + noise·I, where r is the scaled distance.

    `parameters` are the scales, the signal and the noise.
    """
    signal, noise = parameters[-2:].tolist()
    variance = signal + (0 if patch.additive is None else patch.additive.diagonal().max())
    dtype = np.dtype(np.float32 if noise > SINGLE_PRECISION * variance else np.float64)
    points = (patch.points - patch.points.mean(axis=0)) * parameters[:-2]
    r = distances(points, centre_terms(points), dtype=dtype.type)
    decay = np.exp(-np.minimum(r, FAR))
    decay *= signal
    kernel = np.multiply(np.add(r, 1, out=r), decay, out=r)
    covariance = kernel.copy() if patch.additive is None else np.add(kernel, patch.additive, dtype=dtype)
    covariance[np.diag_indices_from(r)] += noise
    upper, y = cholesky(covariance), patch.y.astype(dtype)
    a = solved(upper, y)
    value = float(patch.y @ a / 2 + np.log(upper.diagonal(), dtype=float).sum())
    # One triangle of K⁻¹ − a·aᵀ, with half its diagonal. Added to its transpose, that is 2·∂value/∂K.
    by_k = linalg.get_lapack_funcs("potri", [upper])(upper.T, lower=True, overwrite_c=True)[0]
    by_k = linalg.get_blas_funcs("syr", [by_k])(-1, a, a=by_k, lower=True, overwrite_a=True).T
    by_k[np.diag_indices_from(r)] /= 2
    by_signal, by_noise = np.einsum("ij,ij->i", by_k, kernel).sum(dtype=float), noise * np.trace(by_k, dtype=float)
    by_k *= decay
    sums, points = by_k.sum(axis=0) + by_k.sum(axis=1), points.astype(dtype)
    by_scales = (points * (2 * (by_k @ points) - sums[:, None] * points)).sum(axis=0, dtype=float)
    degrees_of_freedom = 2 * by_signal + a @ kernel @ a  # trace(K⁻¹·kernel)
    return NegativeLogLikelihood(value, np.array([*by_scales, by_signal, by_noise]), float(degrees_of_freedom))
