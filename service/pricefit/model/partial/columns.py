"""A version's stored rows, column by column, as a sparse regression takes them."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy import sparse

from pricefit.model.features.text import Text, terms_of
from pricefit.model.fields import UNSEEN, Fields, Floats, Integers, Rows
from pricefit.model.ridge import LevelBasis

MOST_KNOTS, ROUGHNESS_PENALTY, TREND_PENALTY = 24, 1.0, 0.02
BEYOND = 0.25
"""A curve goes on at its mean slope for this share of its number's range, and is flat after that."""
ROWS_PER_CELL, CELL_PENALTY = np.array([200, 45, 12, 4]), 12.0
MOST_TEXT_LEVELS = 50_000


@dataclass(frozen=True)
class Curve:
    knots: Floats
    values: Floats
    """The value at each knot, and then the value for a blank."""

    def __call__(self, numbers: Floats) -> Floats:
        values = np.interp(numbers, self.knots, self.values[:-1])
        values[np.isnan(values)] = self.values[-1]
        return values


@dataclass(frozen=True)
class NumberBasis:
    """A linear B-spline at each quantile, and a column for gaps. The penalty is on steps away from a smooth trend."""

    knots: Floats
    x: sparse.csr_array
    penalty: sparse.csr_array

    @classmethod
    def of(cls, numbers: Floats) -> NumberBasis:
        is_gap = np.isnan(numbers)
        knots = _knots(numbers[~is_gap])
        place = np.where(is_gap, len(knots), np.interp(numbers, knots, np.arange(len(knots))))
        left = np.minimum(place.astype(int), len(knots) - 1)
        entries = np.column_stack([left + 1 - place, place - left]).ravel(), (left[:, None] + [0, 1]).ravel()
        x = sparse.csr_array((*entries, 2 * np.arange(len(numbers) + 1)), (len(numbers), len(knots) + 1))
        steps, widths = np.diff(np.eye(len(knots)), axis=0), np.diff(knots) / np.ptp(knots)
        # A step's variance is half by rank and half by value. A trend in either costs next to nothing.
        even = np.full(len(widths), 1 / len(widths))
        covariance = np.diag((even + widths) / 2) / ROUGHNESS_PENALTY
        covariance += (np.outer(widths, widths) + np.outer(even, even) / 10) / TREND_PENALTY
        penalty = sparse.coo_array(steps.T @ np.linalg.solve(covariance, steps) + 1e-4 * np.eye(len(knots)))
        return cls(knots, x, sparse.block_diag([penalty, [[1.0]]], "csr"))

    def effect(self, weights: Floats) -> Curve:
        span, rise = BEYOND * np.ptp(self.knots), BEYOND * (weights[-2] - weights[0])
        knots = np.concatenate([self.knots[:1] - span, self.knots, self.knots[-1:] + span])
        return Curve(knots, np.concatenate([weights[:1] - rise, weights[:-1], weights[-2:-1] + rise, weights[-1:]]))

    @cached_property
    def ranks(self) -> Curve:
        """From a number to about its rank, scaled to a spread of 1."""
        places = np.append(np.arange(len(self.knots)), (len(self.knots) - 1) / 2)
        return Curve(self.knots, places / (np.std(self.x @ places) or 1))


def _knots(numbers: Floats) -> Floats:
    """Two or more knots at the numbers' quantiles, with a few more in the tails of a large sample."""
    values, counts = np.unique(numbers, return_counts=True)
    count = int(np.clip(1.3 * len(numbers) ** (1 / 3), 2, MOST_KNOTS))
    if len(values) <= count:
        return values if len(values) > 1 else values.sum() + np.array([0, 1 + abs(values.sum())])
    ranks = np.cumsum(np.minimum(counts, len(numbers) / count))  # a value that many rows share takes up one knot
    tails = [0.002, 0.01, 0.99, 0.998] if len(numbers) > 1_000 else []
    knots: Floats = np.unique(values[np.searchsorted(ranks, np.append(np.linspace(0, 1, count), tails) * ranks[-1])])
    return knots


@dataclass(frozen=True)
class MapEffect:
    pair: tuple[int, int]
    ranks: tuple[Curve, Curve]
    sides: Integers
    """How many cells each grid has along one side."""
    weights: Floats

    def cells(self, rows: Rows) -> Integers:
        """(n, grids): the row's cell in each, counted through them all."""
        north, east = (
            (each(rows.numbers[:, j])[:, None] * self.sides) // 1 for j, each in zip(self.pair, self.ranks, strict=True)
        )
        cells: Integers = (north * self.sides + east + np.cumsum(self.sides**2) - self.sides**2).astype(int)
        return cells

    def __call__(self, rows: Rows) -> Floats:
        effects: Floats = self.weights[self.cells(rows)].sum(axis=1)
        return effects


@dataclass(frozen=True)
class MapBasis:
    """A column for each cell of a few grids, from coarse to fine. A cell with very few sales has none."""

    grids: MapEffect
    x: sparse.csr_array
    penalty: sparse.csr_array

    @classmethod
    def of(cls, pair: tuple[int, int], rows: Rows, bases: list[NumberBasis]) -> MapBasis:
        north, east = (Curve(each.knots, each.ranks.values / each.ranks.values.max() * 0.9999) for each in bases)
        sides = np.ceil(np.sqrt(len(rows) / ROWS_PER_CELL)).astype(int)
        grids = MapEffect(pair, (north, east), sides, np.empty(0))
        cells, width = grids.cells(rows).ravel(), int(np.sum(sides**2))
        is_shown = np.bincount(cells)[cells] >= 3
        x = sparse.csr_array((is_shown * 1.0, cells, len(sides) * np.arange(len(rows) + 1)), (len(rows), width))
        return cls(grids, x, sparse.eye_array(width, format="csr") * CELL_PENALTY)

    def effect(self, weights: Floats) -> MapEffect:
        return replace(self.grids, weights=weights)


class SampleColumns:
    """Each field's basis is made when it is first needed. Fields are counted as `Fields.names` lists them."""

    def __init__(self, fields: Fields, rows: Rows, y: Floats, location: list[int]) -> None:
        """`location` is the two fields that are coordinates on a map, if there are such."""
        self.fields, self.rows, self.y, self.location = fields, rows, y, location
        self.basis, self._text = cache(self._basis), cache(self._split)
        self.share_explained = cache(self._share_explained)

    @cached_property
    def map_basis(self) -> MapBasis:
        """For a version that has a `location`."""
        first, second = self.location
        return MapBasis.of((first, second), self.rows, [NumberBasis.of(self.rows.numbers[:, j]) for j in self.location])

    def _basis(self, field: int, with_levels: bool) -> NumberBasis | LevelBasis:
        if (j := field - len(self.fields.numeric)) < 0:
            return NumberBasis.of(self.rows.numbers[:, field])
        return LevelBasis.of(j, self.rows.codes[:, j], self._text(j), with_levels)

    def _share_explained(self, field: int) -> float:
        """The share of the target's variance that this field explains: the adjusted R² of its levels or ten bins."""
        if (j := field - len(self.fields.numeric)) < 0:
            numbers = self.rows.numbers[:, field]
            groups: Integers = np.searchsorted(np.sort(numbers)[:: len(numbers) // 10 + 1], numbers, "right")
        else:
            groups = self.rows.codes[:, j] - UNSEEN
        sizes, y = np.bincount(groups), (self.y - self.y.mean()) / (self.y.std() or 1)
        if (left := len(y) - np.count_nonzero(sizes)) < len(y) / 10:
            return 0.2  # nearly every row has its own level, so only its words could tell
        return float(1 - (y @ y - np.sum(np.bincount(groups, y) ** 2 / sizes.clip(1))) / left)

    def _split(self, j: int) -> Text:
        levels = self.fields.categorical[j].levels
        return Text(levels, terms_of if len(levels) <= MOST_TEXT_LEVELS else lambda _: set())
