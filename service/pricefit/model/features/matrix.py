"""The feature matrix, and its product with a layer's weights."""

from typing import Any, NamedTuple

import numpy as np
import scipy  # which loads `sparse` only when it is used, so that a restart is quick

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.fields import Floats

MOST_LOOKED_UP = 2**17
"""Above this many weight lookups, SciPy's sparse product is faster despite its overhead per call."""


class FeatureMatrix(NamedTuple):
    """Dense columns, then sparse ones. Its parts are NumPy's arrays or TensorFlow's tensors.

    The sparse columns are held as a fixed number of entries a row (the ELLPACK format). A row that needs fewer
    gives the rest a value of 0.
    """

    dense: Any
    """(n, dense columns)"""
    indices: Any
    """(n, entries): each entry's index among the sparse columns."""
    values: Any
    """(n, entries)"""

    def times(self, weights: Any, xp: Any = NUMPY_OPS) -> Any:
        """Returns the (n, k) product with (columns, k) weights. `xp` is the namespace of array functions."""
        width = self.dense.shape[1]
        if not self.indices.shape[1]:
            return self.dense @ weights[:width]
        if xp is NUMPY_OPS and self.indices.size * weights.shape[1] > MOST_LOOKED_UP:
            return self.dense @ weights[:width] + self.sparse_part(len(weights) - width) @ weights[width:]
        return self.dense @ weights[:width] + xp.vecmat(self.values, xp.take(weights[width:], self.indices, axis=0))

    def sparse_part(self, width: int) -> scipy.sparse.csr_array:
        """Returns the sparse columns as an (n, width) SciPy array."""
        is_set = self.values != 0
        starts = np.append(0, np.cumsum(is_set.sum(axis=1)))
        return scipy.sparse.csr_array((self.values[is_set], self.indices[is_set], starts), (len(self.dense), width))

    def toarray(self, width: int) -> Floats:
        """Returns every column as a dense (n, width) array."""
        if width == self.dense.shape[1]:
            return np.asarray(self.dense)
        return np.hstack([self.dense, self.sparse_part(width - self.dense.shape[1]).toarray()])
