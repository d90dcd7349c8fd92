"""A second model of the price: an additive estimate, plus networks that are fitted to its errors.

The estimate is the pilot's, except that each category with many levels gets one effect from a sparse ridge regression,
which has room for every level, word and pair of words. The networks see out-of-fold effects, as a new row's would be.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pricefit.model.data.sales import Examples
from pricefit.model.features.effects import Effect
from pricefit.model.features.encoder import FeatureEncoder
from pricefit.model.features.network import Networks
from pricefit.model.features.text import Text
from pricefit.model.fields import Floats, Integers, Rows
from pricefit.model.forward import Layer
from pricefit.model.ridge import LevelBasis, Ridge
from pricefit.training.auto.additive import Family
from pricefit.training.auto.pilot import PilotFit
from pricefit.training.linalg.monotone import held_to_directions
from pricefit.training.problems import FittedModel

MANY_LEVELS, MOST_LEVELS_SHOWN = 12, 30
RAMPS_PER_NUMBER, ALL_RAMPS, MOST_ONE_HOT = 16, 128, 128
MOST_ROWS, ROWS_AT_ONCE = 100_000, 1_024


class Stack(NamedTuple):
    model: FittedModel
    networks: Networks
    """The networks as they were trained, before their input projection was merged into the first layer."""
    spread: float
    """The scale of the residuals that the networks predict, by which their outputs are multiplied."""


def fit_stack(
    pilot: PilotFit,
    examples: Examples,
    folds: Integers,
    texts: list[Text],
    train: Callable[[Floats, Floats, Networks | None], Networks],
    earlier: Stack | None = None,
) -> Stack:
    """Fits the stacked model to the `examples`, which must be in random order.

    Given an `earlier` stack with the same pilot, its networks are the starting point.
    """
    rows, y = examples.rows, examples.target
    features = pilot.features
    present = np.isin(features.numeric + np.arange(len(texts)), features.fields)
    many = [j for j, text in enumerate(texts) if present[j] and len(text.levels) > MANY_LEVELS]
    weights = held_to_directions(
        pilot.weights, features.encoder, features.signs, np.arange(len(pilot.weights)), pilot.tuned.upper
    )
    weights = np.where(np.isin(features.fields - features.numeric, many), 0, weights)
    projection = sparse.hstack([np.column_stack([weights, weights * features.is_free]), _inputs_of(pilot)], "csr")
    x = np.vstack([_projected(features.encoder, piece, projection, pilot.means) for piece in rows.pieces(ROWS_AT_ONCE)])
    intercept, effects, held_out = _fit_effects(rows, y - x[:, 0], folds, {j: texts[j] for j in many})

    # The networks' inputs are the estimate without its monotonic fields, the columns of `_inputs_of`, and the effects.
    estimate, unit = x[:, 0] + held_out.sum(axis=1), float(pilot.target.std()) or 1
    residuals = y - intercept - estimate
    spread = earlier.spread if earlier else float(np.quantile(np.abs(residuals), 0.68) or residuals.std() or 1)
    x[:, 1] = (x[:, 1] + held_out.sum(axis=1)) / unit
    x = np.hstack([x[:MOST_ROWS, 1:], held_out[:MOST_ROWS] / unit], dtype=np.float32)
    trained = train(x, residuals[:MOST_ROWS] / spread, earlier.networks if earlier else None)

    # All of those are linear in the blocks' columns, so they fold into the first layer.
    of_estimate, of_columns, of_effects = np.split(trained.first, [1, projection.shape[1] - 1])
    of_pilot = projection[:, 1:] @ np.vstack([of_estimate / unit, of_columns])
    first = np.insert(of_pilot, [features.splines.width] * len(effects), (of_estimate + of_effects) / unit, axis=0)
    networks = replace(trained, first=first, first_bias=trained.first_bias - pilot.means @ of_pilot)
    encoder = FeatureEncoder.of(*features.encoder.blocks, *effects, networks)
    last = np.insert(weights, features.splines.width, [*np.ones(len(effects)), spread])
    return Stack(
        FittedModel(encoder, [Layer(last[:, None], np.array([intercept - pilot.means @ weights]))]), trained, spread
    )


def _fit_effects(rows: Rows, y: Floats, folds: Integers, texts: dict[int, Text]) -> tuple[float, list[Effect], Floats]:
    """Returns the intercept, an `Effect` block for each field in `texts`, and the rows' out-of-fold effects."""
    if not texts:
        return float(y.mean()), [], np.empty((len(y), 0))
    bases = [LevelBasis.of(j, rows.codes[:, j], text) for j, text in texts.items()]
    ridge = Ridge.fit(bases, y, folds)
    return ridge.intercept, list(map(LevelBasis.effect, bases, ridge.weights, strict=True)), ridge.held_out


def _inputs_of(pilot: PilotFit) -> sparse.csr_array:
    """Returns the (pilot's columns, inputs) projection from the pilot's features to the networks' inputs.

    It keeps the trends, the missing-value flags and the common levels, and merges each number's ramps into a few that
    rise from 0 to 1.
    """
    features, inputs = pilot.features, [(np.empty(0, int), np.empty(0))]
    ramps = np.clip(ALL_RAMPS // max(1, len(features.splines.fields)), 1, RAMPS_PER_NUMBER)
    heights = np.pad(features.splines.heights, (len(features.splines.fields), 0))
    levels = []
    for field in np.unique(features.fields[features.is_free]):
        columns = np.flatnonzero(features.fields == field)
        families = features.families[columns]
        inputs += [(column[None], np.ones(1)) for column in columns[np.isin(families, [Family.TREND, Family.GAP])]]
        if len(own := columns[families == Family.RAMP]):
            inputs += [(part, 1 / heights[part] / len(part)) for part in np.array_split(own, min(ramps, len(own)))]
        levels += sorted(columns[families == Family.LEVEL], key=lambda column: -pilot.means[column])[:MOST_LEVELS_SHOWN]
    levels.sort(key=lambda column: -pilot.means[column] * (1 - pilot.means[column]))
    inputs += [(column[None], np.ones(1)) for column in levels[:MOST_ONE_HOT]]
    columns, values = (np.concatenate(each) for each in zip(*inputs, strict=True))
    starts = np.cumsum([0, *(len(part) for part, _ in inputs)])
    return sparse.csc_array((values, columns, starts), (len(pilot.means), len(inputs))).tocsr()


def _projected(encoder: FeatureEncoder, rows: Rows, projection: sparse.csr_array, means: Floats) -> Floats:
    """Returns the rows' centred features times `projection`."""
    x, dense = encoder.encode(rows), encoder.dense_width
    product = x.dense @ projection[:dense] + x.sparse_part(encoder.sparse_width) @ projection[dense:]
    return np.asarray(product - means @ projection, np.float32)
