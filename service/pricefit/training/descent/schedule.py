"""How many epochs to run, and how many to take between reports of progress."""

from collections.abc import Iterator
from typing import NamedTuple

from pricefit.schemas.jobs import JobOptions

REPORT_SECONDS = 0.1
SLOWEST = 1e7
"""The multiplications a second that are assumed until some epochs have been timed."""
POINTS, POINTS_PER_PHASE = 1_000, 128
FIRST_PHASE, MOST_EPOCHS, MOST_WORK = 8, 2**17, 5e10


class Phase(NamedTuple):
    last_epoch: int
    report_every: int


def phases(options: JobOptions, work_per_epoch: float) -> Iterator[Phase]:
    """One phase of the epochs asked for, or else phases that double, after each of which the trainer may stop.

    They never depend on the clock, so the same request gives the same model.
    """
    if options.epochs:
        yield Phase(options.epochs, options.report_every or -(-options.epochs // POINTS))
        return
    last = FIRST_PHASE
    while last <= min(MOST_EPOCHS, max(256, MOST_WORK / work_per_epoch)):
        yield Phase(last, options.report_every or max(1, last // 2 // POINTS_PER_PHASE))
        last *= 2


def has_settled(gaps: list[float]) -> bool:
    """Whether the phases so far, which ended these distances above the optimum, have converged or stalled."""
    return gaps[-1] == 0 or (len(gaps) > 3 and min(gaps[-2:]) > 0.99 * min(gaps[:-2]))


class Pace:
    """Learns how many epochs take about REPORT_SECONDS."""

    def __init__(self, work_per_epoch: float, most_rounds: int) -> None:
        self._epochs, self._most_rounds = max(1, int(REPORT_SECONDS * SLOWEST / work_per_epoch)), most_rounds

    def next_rounds(self, epoch: int, last_epoch: int, stride: int) -> tuple[int, int]:
        """Returns (epochs a round, rounds) for the next call. A round ends at or before a multiple of `stride`."""
        epochs = min(stride - epoch % stride, last_epoch - epoch, self._epochs)
        rounds = min(self._epochs, last_epoch - epoch) // epochs if epochs == stride else 1
        return epochs, min(rounds, self._most_rounds)

    def timed(self, epochs: int, seconds: float) -> None:
        self._epochs = max(1, int(epochs * REPORT_SECONDS / seconds))
