"""A linear or logistic model's table of coefficients, with standard errors, and warnings about them."""

from collections import defaultdict
from typing import Any

import numpy as np
from scipy import linalg, sparse, special

from pricefit.errors import quoted
from pricefit.model.features.one_hot import OneHot
from pricefit.model.fields import Floats, Rows
from pricefit.model.forward import Layer
from pricefit.model.predictor import Predictor
from pricefit.schemas import remedies
from pricefit.schemas.common import Note
from pricefit.schemas.jobs import INTERCEPT
from pricefit.schemas.models import Coefficient
from pricefit.training.descent.tensors import stays_sparse
from pricefit.training.problem import Problem
from pricefit.training.problems import Fit, Problems

FLAT = 1e-7
"""If the loss's curvature in whitened coordinates is below this in some direction, the classes are separable."""


def weight_names(columns: list[str], classes: list[str] | None) -> list[str]:
    """Returns the names of the bias, then of the weights row by row. With over two classes, each is `class:column`."""
    names = [INTERCEPT, *columns]
    return [f"{label}:{name}" for name in names for label in classes] if classes and len(classes) > 2 else names


def interpret(problems: Problems, fit: Fit) -> tuple[list[Coefficient], list[Note]]:
    problem, [layer] = problems.final, fit.model.layers
    values = np.concatenate([layer.bias, layer.weights.ravel()])
    errors, degrees_of_freedom, notes = np.full(len(values), np.nan), np.inf, []
    if not (problem.ridge.any() or problem.lasso.any() or problem.encoded.profile.fields.directions):
        notes = _redundancy_notes(problem, problems.names[problem.outputs :: problem.outputs])
        hessians = _hessians(problem, fit.optimum or layer) if problem.classes else []
        if any(linalg.eigvalsh(hessian).min(initial=1) < FLAT for hessian in hessians):
            notes.append(_SEPARABLE)
        elif fit.is_optimal and problem.outputs == 1 and not np.delete(layer.weights, problem.factor.kept).any():
            errors, degrees_of_freedom = _standard_errors(problem, layer, hessians)
    skipped = 0 if problem.options.intercept else problem.outputs
    return _table(problems.names, values, errors, degrees_of_freedom)[skipped:], notes


def _table(names: list[str], values: Floats, errors: Floats, degrees_of_freedom: float) -> list[Coefficient]:
    """Returns the coefficients with t-tests and 95% intervals. Infinite `degrees_of_freedom` make those z-tests."""
    with np.errstate(divide="ignore", invalid="ignore"):
        t = values / errors
    margins = errors * special.stdtrit(degrees_of_freedom, 0.975)
    columns = {
        "std_error": errors,
        "t_value": t,
        "p_value": 2 * special.stdtr(degrees_of_freedom, -np.abs(t)),
        "low": values - margins,
        "high": values + margins,
    }
    return [
        Coefficient(
            name=name, value=values[i], **{key: each[i] for key, each in columns.items() if np.isfinite(each[i])}
        )
        for i, name in enumerate(names)
    ]


def _standard_errors(problem: Problem, layer: Layer, hessians: list[Floats]) -> tuple[Floats, float]:
    """Returns the standard errors of the bias and the weights (NaN for a dropped column) and the degrees of freedom.

    The weights are `to_original`·θ for whitened weights θ. θ's covariance is σ²/n times the identity for least squares,
    and the inverse of n times the loss's Hessian for two classes.
    """
    statistics, kept, first = problem.statistics, problem.factor.kept, int(not problem.options.intercept)
    inverse = problem.factor.inverse
    to_original = np.block([[1, -statistics.mean[kept] @ inverse], [np.zeros((len(kept), 1)), inverse]])[:, first:]
    if hessians:
        to_original = linalg.solve_triangular(linalg.cholesky(hessians[0]), to_original.T, trans="T").T
        degrees_of_freedom, variance = np.inf, 1 / statistics.count
    else:
        degrees_of_freedom = statistics.count - to_original.shape[1]
        variance = statistics.mean_squared_error(*layer)[0] / degrees_of_freedom if degrees_of_freedom > 0 else np.nan
    errors = np.full(1 + len(layer.weights), np.nan)
    errors[[0, *(kept + 1)]] = np.linalg.norm(to_original, axis=1) * np.sqrt(variance)
    return errors, degrees_of_freedom


def _hessians(problem: Problem, layer: Layer) -> list[Floats]:
    """Returns each output's Hessian: the mean of p(1 − p)·xᵀx over the whitened rows x, the intercept's 1 first."""
    encoder, rank, first = problem.encoded.encoder, len(problem.factor.kept), int(not problem.options.intercept)
    if stays_sparse(encoder):  # whitening would fill in the zeros, so it is applied to the sums instead
        z_scores, (centre, basis, *_) = problem.whitened.after_z_scores(
            problem.statistics.spread[: encoder.dense_width]
        )
        to_original = np.block([[1, -centre @ basis[:, :rank]], [np.zeros((encoder.width, 1)), basis[:, :rank]]])

        def inputs(rows: Rows) -> Any:
            x = encoder.encode(rows)
            columns = [np.ones((len(rows), 1)), z_scores.inputs(x.dense), x.sparse_part(encoder.sparse_width)]
            return sparse.hstack(list(map(sparse.csr_array, columns)), "csr")
    else:
        to_original = np.eye(1 + rank)

        def inputs(rows: Rows) -> Any:
            return np.hstack([np.ones((len(rows), 1)), problem.whitened.inputs(encoder.toarray(rows))[:, :rank]])

    predictor, sums = Predictor(problem.encoded.profile.fields, encoder, [layer]), [0] * problem.outputs
    for rows, _ in problem.encoded.batches(problem.parts):
        x = inputs(rows)
        for output, p in enumerate(predictor.predict(rows).T[: problem.outputs]):
            weighted = x * np.sqrt(p * (1 - p))[:, None]
            sums[output] += weighted.T @ weighted
    return [to_original[:, first:].T @ (total @ to_original[:, first:]) / problem.statistics.count for total in sums]


def _redundancy_notes(problem: Problem, names: list[str]) -> list[Note]:
    """Returns a note for each field with a redundant column, not counting a category's reference level."""
    encoder, fields = problem.encoded.encoder, problem.encoded.profile.fields
    owners = np.concatenate([np.arange(encoder.dense_width), encoder.blocks_of(OneHot)[0].fields])
    dropped = defaultdict(list)
    for column in np.setdiff1d(np.flatnonzero(~encoder.is_reference), problem.factor.kept):
        if not names[column].endswith("=(missing)"):
            dropped[owners[column]].append(column)
    notes = []
    for owner, columns in dropped.items():
        name = fields.names[owner]
        if problem.statistics.spread[columns].any():
            listed = ", ".join(quoted(names[column]) for column in columns[:5]) + ", …" * (len(columns) > 5)
            code, message = "redundant_column", f"The columns before {listed} already say all that it does."
        else:
            code, message = "constant_column", f"Column {quoted(name)} never varies."
        notes.append(Note(code=code, message=f"{message} It has no weight of its own.", column=name))
    return notes


_SEPARABLE = remedies.train(
    "Some rows' class follows from the features without error, so the weights have no finite optimum "
    "and the probabilities are overconfident.",
    l2=0.001,
).note("separable")
