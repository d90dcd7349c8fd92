"""How a fit tells of itself."""

from collections.abc import Callable, Sequence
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

    def offer(self, bookmark: Callable[[], bytes]) -> None:
        """The fit could be resumed from here. `bookmark` is called if one is due."""

    def saved(self) -> bytes | None:
        """The bookmark that an interrupted fit left. The history already runs up to it."""

    def start_over(self) -> None:
        """Discards that bookmark and its history."""
