"""Rows whose many 0/1 columns are held as the few that each row sets."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from pricefit.model.design import Design
from pricefit.model.fields import Floats
from pricefit.training.scaling import Scaling
from pricefit.training.summary import reciprocal

FEWEST_SLOTS, SLOTS_A_FIELD = 64, 16
"""With no more slots than this in all, or for each field, multiplying by the zeros is as quick as a lookup."""


class Slots(NamedTuple):
    """Beside the dense columns x, these stand for the scaled rows ([x | indicators] − centre)·basis.

    Scaling would fill in the indicators' zeros, so it is applied to the kernel instead. Arrays or tensors.
    """

    places: Any
    """(n, fields): the design's columns that each row sets, or the design's width for none."""
    centre: Any
    """(width,)"""
    basis: Any
    """(width, kernel's rows), or (width,) for a diagonal."""

    def times(self, x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        width = self.centre.shape[0]
        weights = self.basis @ kernel if self.basis.shape.rank == 2 else self.basis[:, None] * kernel[:width]
        looked_up = tf.reduce_sum(tf.gather(tf.pad(weights, [[0, 1], [0, 0]]), self.places), axis=1)
        return x @ weights[: x.shape[1]] + looked_up - self.centre[None] @ weights


def is_sparse(design: Design) -> bool:
    return len(design.owners) > max(FEWEST_SLOTS, SLOTS_A_FIELD * len(set(design.owners.tolist())))


def parted(scaling: Scaling, spread: Floats) -> tuple[Scaling, Floats, Floats]:
    """`scaling` in two steps: z-scores of the dense columns, whose `spread` is given, then `Slots`' centre and basis.

    The first keeps a number such as a date within single precision.
    """
    dense, sizes = len(spread), np.ones(len(scaling.centre))
    sizes[:dense] = np.where(spread > 0, spread, 1)
    centre = np.concatenate([np.zeros(dense), scaling.centre[dense:]])
    return Scaling(scaling.centre[:dense], reciprocal(sizes[:dense])), centre, (scaling.basis.T * sizes).T
