"""How a job reports on itself."""

from collections.abc import Callable, Sequence
from typing import Protocol

from pricefit.schemas.jobs import Point


class Progress(Protocol):
    """Any call may raise, to stop the job."""

    def heartbeat(self) -> None:
        """The job is alive, with nothing new to say."""

    def note(self, **fields: object) -> None:
        """Sets fields of the job."""

    def record(self, points: Sequence[Point]) -> None:
        """Extends the history."""

    def offer(self, state: Callable[[], bytes]) -> None:
        """The job could be resumed from here. `state` is called if a save is due."""

    def saved(self) -> bytes | None:
        """The training state that an interrupted job left. The history already runs up to it."""

    def start_over(self) -> None:
        """Discards that state and its history."""
