"""How far apart a kernel counts rows along each axis, by a Gaussian process's marginal likelihood."""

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
"""It serves while the noise is at least this share of the variance, which bounds the covariance's condition."""


@dataclass(frozen=True)
class Patch:
    """Rows whose values are modelled together, and apart from all others."""

    points: Floats
    y: Floats
    """In units of the error without the kernel."""
    additive: Floats | None = None
    """The values' covariance without the kernel, if they have any."""


@dataclass(frozen=True)
class Scaled:
    scales: Floats
    strength: float
    """Noise over signal."""
    degrees_of_freedom: float
    """How many free weights the kernel amounts to on the patches."""


class NegativeLogLikelihood(NamedTuple):
    value: float
    gradient: Floats
    """In the parameters' logarithms."""
    degrees_of_freedom: float


def neighbourhoods(points: Floats, size: int) -> list[Integers]:
    """The rows, halved across their longest direction until no part has more than `size`."""
    if len(points) <= size:
        return [np.arange(len(points))]
    longest = np.linalg.eigh(np.cov(points.T))[1][:, -1]
    halves = np.array_split(np.argsort(points @ longest, kind="stable"), 2)
    return [half[part] for half in halves for part in neighbourhoods(points[half], size)]


def fitted_scales(patches: list[Patch], guess: Floats) -> Scaled:
    """The parameters are logarithms, with a normal prior about the guess that tightens as they grow in number."""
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
    return Scaled(np.exp(logs[:-2]), float(np.exp(logs[-1] - logs[-2])), degrees[logs.tobytes()])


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
    pull = linalg.get_lapack_funcs("potri", [upper])(upper.T, lower=True, overwrite_c=True)[0]
    pull = linalg.get_blas_funcs("syr", [pull])(-1, a, a=pull, lower=True, overwrite_a=True).T
    pull[np.diag_indices_from(r)] /= 2
    by_signal, by_noise = np.einsum("ij,ij->i", pull, kernel).sum(dtype=float), noise * np.trace(pull, dtype=float)
    pull *= decay
    sums, points = pull.sum(axis=0) + pull.sum(axis=1), points.astype(dtype)
    by_scales = (points * (2 * (pull @ points) - sums[:, None] * points)).sum(axis=0, dtype=float)
    degrees_of_freedom = 2 * by_signal + a @ kernel @ a  # trace(K⁻¹·kernel)
    return NegativeLogLikelihood(value, np.array([*by_scales, by_signal, by_noise]), float(degrees_of_freedom))
