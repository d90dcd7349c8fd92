"""How a fit tells of itself."""

from collections.abc import Sequence
from typing import Protocol

from pricefit.schemas.jobs import Point


class Progress(Protocol):
    """Any call may raise, to stop the fit."""

    def heartbeat(self) -> None:
        """The fit is alive, with nothing new to say."""

    def note(self, **fields: object) -> None:
        """Sets fields of the job."""

    def record(self, points: Sequence[Point]) -> None:
        """Extends the history."""
