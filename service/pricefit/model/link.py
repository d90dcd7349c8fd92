"""From a model's output to a price, and back."""

from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.fields import Floats


class Link(BaseModel):
    model_config = ConfigDict(frozen=True)

    log: bool = False
    """Whether the output is the price's logarithm."""
    floor: float | None = None
    """For an output f below this, the price is floor²/(2·floor − f), which goes on falling but stays above zero."""
    ceiling: float | None = None
    """The highest price to predict, if the table's own prices were capped there."""

    def prices(self, outputs: Any, xp: Any = NUMPY_OPS) -> Any:
        prices = xp.exp(outputs) if self.log else outputs
        if self.floor is not None:
            prices = xp.maximum(prices, self.floor**2 / (2 * self.floor - xp.minimum(prices, self.floor)))
        return prices if self.ceiling is None else xp.minimum(prices, self.ceiling)

    def outputs(self, prices: Floats) -> Floats:
        """Returns the outputs that give these prices. It ignores the floor, since no training price is below it."""
        return np.log(prices) if self.log else prices
