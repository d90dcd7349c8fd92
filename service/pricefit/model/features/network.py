"""The mean output of a few small ReLU networks."""

from dataclasses import dataclass
from typing import Any

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.features.block import DerivedBlock


@dataclass(frozen=True)
class Networks(DerivedBlock):
    """Networks of two hidden layers each. Their weights are stacked, so that one matrix product runs them all."""

    first: Any
    """(base columns, networks × units)"""
    first_bias: Any
    second: Any
    """(networks, units, units)"""
    second_bias: Any
    """(networks, 1, units)"""
    last: Any
    """(networks, units, 1)"""
    last_bias: Any
    """(networks, 1, 1)"""

    @property
    def width(self) -> int:
        return 1

    @property
    def input_weights(self) -> Any:
        return self.first

    def encode(self, sums: Any, xp: Any = NUMPY_OPS) -> Any:
        return xp.sum(self.outputs(sums, xp), axis=0) / len(self.second)

    def outputs(self, sums: Any, xp: Any = NUMPY_OPS) -> Any:
        """Returns each network's output, (networks, n, 1). `sums` is the inputs times `first`."""
        networks, units, _ = self.second.shape
        hidden = xp.maximum(sums + self.first_bias, 0.0)
        hidden = xp.transpose(xp.reshape(hidden, (-1, networks, units)), (1, 0, 2))
        return xp.maximum(hidden @ self.second + self.second_bias, 0.0) @ self.last + self.last_bias
