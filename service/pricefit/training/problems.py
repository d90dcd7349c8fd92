"""The problems that one job solves, and what comes of them.

The final weights are the ones that are served. Each validation fold leaves one part of the rows out, and so gives an
honest loss and honest predictions for that part. A network takes too long to train twice, so its only fold is also
its final problem.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pricefit.model.features.encoder import Arrays, FeatureEncoder
from pricefit.model.fields import Floats, Integers
from pricefit.model.forward import Layer
from pricefit.model.link import Link
from pricefit.schemas.common import Note
from pricefit.schemas.jobs import LossName
from pricefit.schemas.models import Choices
from pricefit.training.problem import Problem

MOST_WEIGHTS_SHOWN = 16


class FittedModel(NamedTuple):
    encoder: FeatureEncoder
    layers: list[Layer]
    """In original units."""


class Stacked(NamedTuple):
    """A second model, to be blended with the final weights, and its outputs for the held-out rows."""

    model: FittedModel
    held_out_outputs: Floats


@dataclass(frozen=True)
class Problems:
    final: Problem
    folds: list[Problem]
    names: list[str]
    """The names of a single layer's bias and weights, flattened. Empty for a network, or for learned features."""
    notes: list[Note]
    link: Link = field(default_factory=Link)
    choices: Choices | None = None
    stacked: Stacked | None = None

    @property
    def loss_name(self) -> LossName:
        return "cross_entropy" if self.final.classes else "mse_log" if self.link.log else "mse"

    @cached_property
    def held_out(self) -> Integers:
        """The positions of the held-out rows, fold by fold."""
        places = [np.flatnonzero(fold.encoded.split.rows_in(fold.others)) for fold in self.folds]
        return np.concatenate([np.empty(0, int), *places])

    def held_out_outputs(self, layers: Sequence[list[Layer]]) -> Floats:
        """(held-out rows, outputs), given each fold's layers."""
        outputs = [
            fold.encoded.outputs(fold.constrained(own), fold.others)
            for fold, own in zip(self.folds, layers, strict=True)
        ]
        return np.vstack([np.empty((0, self.final.outputs)), *outputs])

    def model(self, layers: list[Layer]) -> FittedModel:
        """The model to serve, given the final problem's weights."""
        return FittedModel(self.final.encoded.encoder, self.final.constrained(layers))

    @property
    def shows_weights(self) -> bool:
        """Whether the job's history lists the weights at each epoch."""
        return 0 < len(self.names) <= MOST_WEIGHTS_SHOWN

    def named(self, layer: Layer) -> dict[str, float] | None:
        """The weights as the history shows them."""
        flat = np.concatenate([layer.bias, layer.weights.ravel()])
        if not self.shows_weights or not np.isfinite(flat).all():
            return None
        skipped = 0 if self.final.options.intercept else len(layer.bias)
        return dict(zip(self.names[skipped:], flat[skipped:].tolist(), strict=True))


@dataclass(frozen=True)
class Fit:
    model: FittedModel
    held_out_outputs: Floats
    optimum: Layer | None
    """Where the final weights would end if training went on for ever. Unknown for a network."""
    is_optimal: bool = True
    state: Arrays = field(default_factory=dict)
    """The training state, which `continue_from` needs."""
    warnings: list[Note] = field(default_factory=list)
    network_share: float = 0
    """The networks' weight in the blend, from 0 to 1."""
