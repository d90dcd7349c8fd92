"""The forward pass, written once for NumPy's arrays and TensorFlow's tensors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pricefit.model.fields import Floats


class Layer(NamedTuple):
    kernel: Any
    """(inputs, outputs)"""
    bias: Any
    """(outputs,)"""


def forward(layers: Sequence[Layer], product: Any, xp: Any = np) -> Any:
    """The first layer's x·kernel → (n, outputs). Each layer is x·kernel + bias, with ReLU between layers.

    A linear or logistic model is a single layer. The first product is the caller's, since x may be sparse.
    `xp` is the namespace that has `matmul` and `maximum`.
    """
    x = product + layers[0].bias
    for kernel, bias in layers[1:]:
        x = xp.matmul(xp.maximum(x, 0.0), kernel) + bias
    return x


def probabilities(logits: Floats) -> Floats:
    """The softmax of (n, classes). For two classes there is one logit: the second class's log-odds."""
    if logits.shape[1] == 1:
        logits = np.hstack([np.zeros_like(logits), logits])
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=1, keepdims=True)
    return shares
