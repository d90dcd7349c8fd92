"""The forward pass, for NumPy's arrays and TensorFlow's tensors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.features.matrix import FeatureMatrix
from pricefit.model.fields import Floats


class Layer(NamedTuple):
    weights: Any
    """(inputs, outputs)"""
    bias: Any
    """(outputs,)"""


def forward(layers: Sequence[Layer], x: FeatureMatrix, xp: Any = NUMPY_OPS) -> Any:
    """(n, outputs). Each layer is x·weights + bias, with ReLU between layers. A line is a single layer."""
    outputs = x.times(layers[0].weights, xp) + layers[0].bias
    for weights, bias in layers[1:]:
        outputs = xp.maximum(outputs, 0.0) @ weights + bias
    return outputs


def probabilities(logits: Floats) -> Floats:
    """The softmax of (n, classes). For two classes there is one logit: the second class's log-odds."""
    if logits.shape[1] == 1:
        logits = np.hstack([np.zeros_like(logits), logits])
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=1, keepdims=True)
    return shares
