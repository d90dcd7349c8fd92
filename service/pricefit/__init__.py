"""pricefit turns a table of past sales into a price API."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pricefit.offline import LoadedModel


def load(path: str | Path) -> LoadedModel:
    """Opens a version's checkpoint zip, to price rows in this process."""
    from pricefit.offline import LoadedModel

    return LoadedModel(path)
