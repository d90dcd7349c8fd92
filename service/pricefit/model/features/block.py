"""What a feature block is.

A block is a frozen dataclass whose fields are all arrays. The checkpoint holds them under those fields' names, so
renaming a field changes the store's format. `encode` uses only the functions of `xp`, so that it runs on NumPy's
arrays and on TensorFlow's tensors alike.
"""

from abc import ABC, abstractmethod
from typing import Any

from pricefit.model.fields import Rows

NO_COLUMN = -1


class Block(ABC):
    @property
    @abstractmethod
    def width(self) -> int:
        """The number of columns that the block adds to the feature matrix."""


class InputBlock(Block):
    """A block that adds no columns. It appends numbers to each row, which the other blocks then take as input."""

    @property
    def width(self) -> int:
        return 0

    @abstractmethod
    def encode(self, rows: Rows, xp: Any) -> Any:
        """Returns (n, numbers), with NaN where a row lacks one."""


class DenseBlock(Block):
    @abstractmethod
    def encode(self, rows: Rows, xp: Any) -> Any:
        """Returns (n, width)."""


class SparseBlock(Block):
    """Columns of 0 and 1, of which a row sets only a few."""

    @property
    @abstractmethod
    def entries(self) -> int:
        """The most columns that one row sets."""

    @abstractmethod
    def encode(self, rows: Rows, xp: Any) -> Any:
        """Returns (n, entries): the indices of the columns that each row sets, padded with NO_COLUMN."""


class DerivedBlock(Block):
    """Dense columns that are a function of some weighted sums of the dense and the sparse blocks' columns."""

    @property
    @abstractmethod
    def input_weights(self) -> Any:
        """(the other blocks' columns, sums): the weights of the sums that `encode` receives."""

    @abstractmethod
    def encode(self, sums: Any, xp: Any) -> Any:
        """Maps the (n, sums) weighted sums to (n, width) columns."""
