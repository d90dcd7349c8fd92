"""The table's sales that are most like an item, and what each of them suggests for its price."""

from functools import cache

import numpy as np

from pricefit.errors import InvalidError
from pricefit.model.data.sales import Sales
from pricefit.model.data.where import rows_with_target
from pricefit.model.explanation import contributions
from pricefit.model.features.text import TEXT_LEVELS, Text, words_of
from pricefit.model.fields import MISSING, Fact, Flags, Floats, Rows
from pricefit.schemas.predictions import Comparable
from pricefit.serving.pricer import Pricer
from pricefit.tables.table import Table

MOST_FIELDS = 12
LOCATION_WEIGHT, LEAST_WEIGHT = 5, 0.005
OTHER_LEVEL = 1.0
"""The distance between any two levels, in standard deviations. The difference in their mean prices adds to it."""


class SalesIndex:
    """Holds a table's sales in memory. The distance to one is a sum over fields, weighted by their importance."""

    def __init__(self, pricer: Pricer, table: Table, importance: dict[str, float]) -> None:
        fields = pricer.predictor.fields
        if fields.classes:
            raise InvalidError("Comparable sales are for versions that predict a price, not a class.", "not_prices")
        self._pricer, self._table, batches = pricer, table, list(Sales(table, fields).batches())
        kept = np.delete(np.arange(len(pricer.training.seen)), pricer.training.outliers)
        self._rows = Rows.stacked([each.rows for each in batches]).take(kept)
        self._prices = np.concatenate([each.target for each in batches])[kept]
        self._places = rows_with_target(table, fields)[kept]
        self._weights = np.array([importance.get(name, 0) for name in fields.names]) + LEAST_WEIGHT
        if location := pricer.predictor.location:  # a valuer looks in the same streets first
            self._weights[location] = LOCATION_WEIGHT * self._weights[location].sum()
        self._numbers, self._levels = cache(self._scaled_numbers), cache(self._described_levels)

    def comparables(self, instance: object, count: int) -> list[Comparable]:
        item, model, facts = self._pricer.item(instance)
        is_known = facts != Fact.UNKNOWN
        chosen = self._nearest(item, is_known, count)
        names, predictor, prices = self._pricer.predictor.fields.names, self._pricer.predictor, self._prices[chosen]
        labels = {(n, j): label for (_, j), label in item.unseen_labels.items() for n in range(len(chosen))}
        copies = Rows(item.numbers.repeat(len(chosen), axis=0), item.codes.repeat(len(chosen), axis=0), labels)
        given = np.tile(is_known, (len(chosen), 1))
        own, moves = contributions(
            lambda rows: predictor.results(model.outputs(rows)), copies, self._rows.take(np.array(chosen)), given
        )
        if predictor.link.log:  # a sale above the model's price for it stays as far above, in proportion
            moves *= (prices / own)[:, None]
        return [
            Comparable(
                row=self._table.page(place, 1)[0],
                price=price,
                adjustments={name: move for name, move, known in zip(names, row, is_known, strict=True) if known},
                adjusted_price=price + sum(row),
            )
            for place, price, row in zip(self._places[chosen].tolist(), prices.tolist(), moves.tolist(), strict=True)
        ]

    def _nearest(self, item: Rows, is_known: Flags, count: int) -> list[int]:
        distances, width = np.zeros(len(self._prices), np.float32), item.numbers.shape[1]
        known = np.flatnonzero(is_known)
        for j in known[np.argsort(-self._weights[known], kind="stable")[:MOST_FIELDS]].tolist():
            squares = (
                self._number_distances(j, item.numbers[0, j]) if j < width else self._level_distances(j - width, item)
            )
            distances += np.float32(self._weights[j]) * squares
        nearest = np.argpartition(distances, min(count, len(distances)) - 1)[:count]
        return sorted(nearest.tolist(), key=lambda place: (distances[place], place))

    def _number_distances(self, j: int, value: float) -> Floats:
        """Returns each sale's squared distance from `value` in numeric field `j`.

        A missing value is at distance 0 from another missing value, and two standard deviations from any number.
        """
        knots, scores, scaled = self._numbers(j)
        if np.isnan(value):
            return np.where(np.isnan(scaled), 0, np.float32(4))
        squares: Floats = np.square(scaled - np.float32(np.interp(value, knots, scores)))
        squares[np.isnan(squares)] = 4
        return squares

    def _scaled_numbers(self, j: int) -> tuple[Floats, Floats, Floats]:
        """Returns numeric field `j`'s quantiles, their scores, and each sale's score.

        A score is half rank and half value, so that it separates values both in the crowded middle and in the tails.
        """
        column = self._rows.numbers[:, j]
        knots = np.unique(np.nan_to_num(np.nanquantile(column[:: len(column) // 20_000 + 1], np.linspace(0, 1, 201))))
        ranks = np.searchsorted(np.sort(column), knots) / len(column) * np.sqrt(12)
        scores = (
            ranks + (knots - knots[0]) / (np.std(knots[len(knots) // 50 : len(knots) - len(knots) // 50]) or 1)
        ) / 2
        scaled = np.interp(column, knots, scores).astype(np.float32)
        scaled[np.isnan(column)] = np.nan  # with a single knot, `np.interp` gives NaN that knot's score
        return knots, scores, scaled

    def _level_distances(self, j: int, item: Rows) -> Floats:
        """Returns each sale's squared distance from the item in categorical field `j`. Shared words reduce it."""
        (means, text), code = self._levels(j), int(item.codes[0, j])
        squares = np.full(len(means), OTHER_LEVEL**2)
        label = item.unseen_labels.get((0, j), text.levels[code] if code >= 0 else "")
        if len(text.levels) > TEXT_LEVELS and (words := words_of(label)):
            shared = text.uses @ np.isin(text.words, list(words))
            squares[1:] *= 2 - 2 * shared / np.sqrt(len(words) * np.diff(text.uses.indptr).clip(1))
        if code >= MISSING:
            squares += (means - means[code - MISSING]) ** 2
            squares[code - MISSING] = 0
        return squares.astype(np.float32).take(self._rows.codes[:, j] - MISSING, mode="clip")

    def _described_levels(self, j: int) -> tuple[Floats, Text]:
        """Returns the mean price of a missing value and of each level, and the levels' words.

        The means are z-scores, shrunk towards 0 for a rare level.
        """
        levels, codes = self._pricer.predictor.fields.categorical[j].levels, (self._rows.codes[:, j] - MISSING).clip(0)
        y = self._pricer.predictor.link.outputs(self._prices)
        sums = np.bincount(codes, (y - y.mean()) / (y.std() or 1), len(levels) + 1)
        return sums / (np.bincount(codes, minlength=len(sums)) + 2), Text(levels, words_of)
