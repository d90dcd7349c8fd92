"""A ridge regression on a few fields' curves, levels and words."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from pricefit.model.features.effects import Effect
from pricefit.model.fields import Floats, Integers, Rows
from pricefit.model.partial.columns import Curve, MapEffect, NumberBasis, SampleColumns
from pricefit.model.ridge import Basis, Ridge

MOST_ENTRIES = 100_000
"""Keeps a fit to a few hundredths of a second. The neighbours are still found among all the rows."""
MOST_AXES, MAP_WEIGHT = 8, 3
FEW_ENTRIES, STIFFER = 6_000, (10, 100)
"""A regression with no more entries than this is quick enough to try with stronger penalties too."""


class Axis(NamedTuple):
    """Rows are compared by a number's rank or a category's effect, as far as that field moves the price."""

    place: int
    """The field's index among the regression's fields."""
    ranks: Curve | None


@dataclass(frozen=True)
class AdditiveModel:
    fields: list[int]
    intercept: float
    terms: list[Curve | Effect]
    axes: list[Axis]
    map: MapEffect | None = None

    def apply(self, rows: Rows) -> tuple[Floats, Floats]:
        """The rows' outputs, and their points in the space where neighbours are found."""
        effects = [
            term(rows.numbers[:, j]) if isinstance(term, Curve) else term.encode(rows)[:, 0]
            for j, term in zip(self.fields, self.terms, strict=True)
        ]
        points = np.zeros((len(rows), len(self.axes) or 1))
        for column, (place, ranks) in enumerate(self.axes):
            points[:, column] = ranks(rows.numbers[:, self.fields[place]]) if ranks else effects[place]
        return sum(effects, self.intercept + (self.map(rows) if self.map else np.zeros(len(rows)))), points


def fit_additive(
    columns: SampleColumns, fields: dict[int, bool], folds: Integers
) -> tuple[AdditiveModel, Floats, Floats]:
    """`fields` says of each whether its levels count. Also returns the stored rows' out-of-fold outputs and points."""
    y, bases = columns.y, [columns.basis(field, with_levels) for field, with_levels in fields.items()]
    if not bases:
        return AdditiveModel([], float(y.mean()), [], []), np.full(len(y), y.mean()), np.zeros((len(y), 1))
    maps = [columns.map_basis] if columns.location and fields.keys() >= set(columns.location) else []
    ridge = _best_ridge([*bases, *maps], y, folds)
    signs, held_out = columns.fields.signs[list(fields)], ridge.intercept + ridge.held_out.sum(axis=1)
    weights = [_in_direction(own, basis.x, sign) for own, basis, sign in zip(ridge.weights, bases, signs, strict=False)]
    effects = [basis.x @ own for basis, own in zip(bases, weights, strict=True)]
    for place in np.flatnonzero(signs):
        held_out += effects[place] - bases[place].x @ ridge.weights[place]
    sizes = np.array([np.std(each) for each in effects])
    if maps:  # both coordinates count alike, and for all that the place does
        pair = [list(fields).index(j) for j in columns.location]
        sizes[pair] = MAP_WEIGHT * np.sqrt(np.sum(sizes[pair] ** 2) + np.var(ridge.held_out[:, -1]))
    axes, points = [], []
    for place in np.argsort(-sizes, kind="stable")[:MOST_AXES].tolist():
        if signs[place]:  # other neighbours could turn the price the wrong way
            continue
        basis, ranks = bases[place], None
        if isinstance(basis, NumberBasis):
            ranks = replace(basis.ranks, values=basis.ranks.values * (sizes[place] + sizes.max() / 10))
        axes.append(Axis(place, ranks))
        points.append(basis.x @ ranks.values if ranks else effects[place])
    terms = [basis.effect(own) for basis, own in zip(bases, weights, strict=True)]
    model = AdditiveModel(
        list(fields), ridge.intercept, terms, axes, *(each.effect(ridge.weights[-1]) for each in maps)
    )
    return model, held_out, np.column_stack(points or [np.zeros(len(y))])


def _best_ridge(bases: list[Basis], y: Floats, folds: Integers) -> Ridge:
    """Fits the regression. A small one is also tried with stronger penalties on its curves, and the best is kept."""
    fits = [Ridge.fit(bases, y, folds, MOST_ENTRIES)]
    for times in STIFFER if sum(each.x.nnz for each in bases) <= FEW_ENTRIES else ():
        stiffer = [
            replace(each, penalty=each.penalty * times) if isinstance(each, NumberBasis) else each for each in bases
        ]
        fits.append(Ridge.fit(stiffer, y, folds))
    return min(fits, key=lambda fit: float(np.var(y - fit.held_out.sum(axis=1))))


def _in_direction(weights: Floats, x: sparse.csr_array, sign: int) -> Floats:
    """The nearest curve that never goes against `sign`. The last weight is that of gaps."""
    if not sign:
        return weights
    curve = optimize.isotonic_regression(weights[:-1], weights=x.sum(axis=0)[:-1] + 1e-9, increasing=sign > 0).x
    return np.append(curve, weights[-1])
