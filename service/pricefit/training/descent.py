"""Drives runs through their epochs in step, in slices short enough to report progress and see a cancel."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pricefit.model.fields import Flags
from pricefit.training.course import Course, Patience, Slice
from pricefit.training.loop import MAX_ROUNDS
from pricefit.training.run import Run, Snapshot

SLICE_SECONDS = 0.1
SLOWEST = 1e7
"""Multiplications a second, until a slice has been timed."""
POINTS, POINTS_A_STAGE = 1_000, 128
FIRST_STAGE, MOST_EPOCHS, MOST_WORK = 8, 2**17, 5e10


@dataclass(frozen=True)
class Ending:
    first: Slice
    last: Slice
    kept: Slice
    """The epoch whose weights the runs now hold: the last, or with patience the best."""
    halfway_loss: float
    out_of_patience: bool


Watcher = Callable[[Slice, Slice], None]
"""Is given each slice's history points, and its latest values."""


class Descent:
    """The first run's first measure is the loss. All other measures, pooled, are the validation loss."""

    def __init__(self, runs: list[Run], distance: Callable[[float], float] | None) -> None:
        """`distance` turns the present loss into how far there is to go: 0 once the run has converged."""
        self.runs, self.distance = runs, distance
        self.options = runs[0].problem.options
        self._epoch, self._allowance = 0, max(1, int(SLICE_SECONDS * SLOWEST / runs[0].work_per_epoch))

    def set_out(self) -> Course:
        """From the weights that the runs now hold."""
        first = self._advance(0, 1)
        patience = Patience(self.options.patience, first, self.snapshots()) if self.options.patience else None
        return Course(first, first, patience, [(0, first.loss[0])])

    def follow(self, course: Course, watch: Watcher, pause: Callable[[], None]) -> Ending:
        """Goes on from `course`, and keeps it up to date. At each `pause`, it and the runs may be saved."""
        self._epoch = course.epoch
        was_cut_short = self._run_stages(course, watch, pause)
        if course.marks[-1][0] != course.epoch:
            watch(course.last, course.last)
        if course.patience and np.isfinite(course.last.loss[0]):
            course.patience.rewind(self.runs)
            return Ending(course.first, course.last, course.patience.best, course.halfway_loss, was_cut_short)
        return Ending(course.first, course.last, course.last, course.halfway_loss, out_of_patience=False)

    def snapshots(self) -> list[Snapshot]:
        return [run.snapshot() for run in self.runs]

    def _run_stages(self, course: Course, watch: Watcher, pause: Callable[[], None]) -> bool:
        """Returns whether the loss stopped being finite, or patience ran out."""
        for until, every in self._stages(course.distances):
            while self._epoch < until:
                before = self.snapshots() if course.patience else []
                piece = self._next_slice(until, 1 if course.patience else every)
                stop = _first(~np.isfinite(piece.loss))
                if course.patience and (tired := course.patience.follow(piece[:stop], before)) is not None:
                    stop = tired
                piece = piece[: None if stop is None else stop + 1]
                points, course.last = piece[np.flatnonzero(piece.epochs % every == 0)], piece[-1:]
                course.marks += zip(points.epochs, points.loss, strict=True)
                watch(points, course.last)
                if stop is not None:
                    return True
                pause()
        return False

    def _stages(self, distances: list[float]) -> Iterator[tuple[int, int]]:
        """The epoch at which each stage ends, and the epochs between its history points.

        With no epochs asked for, stages double until the run converges or stalls. They never depend on the clock,
        so the same request gives the same model.
        """
        epochs, every = self.options.epochs, self.options.report_every
        if epochs:
            yield epochs, every or -(-epochs // POINTS)
            return
        until, stage = FIRST_STAGE, 0
        while until <= min(MOST_EPOCHS, max(256, MOST_WORK / self.runs[0].work_per_epoch)):
            yield until, every or max(1, until // 2 // POINTS_A_STAGE)
            until, stage = until * 2, stage + 1
            if self.distance and stage > len(distances):  # else a resumed course has already passed it
                distances.append(self.distance(self._advance(0, 1).loss[0]))
                stalled = len(distances) > 3 and min(distances[-2:]) > 0.99 * min(distances[:-2])
                if stalled or distances[-1] == 0:
                    return

    def _next_slice(self, until: int, stride: int) -> Slice:
        """Whole strides if a slice has time for one, else a hop towards the next."""
        hop = min(stride - self._epoch % stride, until - self._epoch, self._allowance)
        rounds = min(self._allowance, until - self._epoch) // hop if hop == stride else 1
        rounds, started = min(rounds, MAX_ROUNDS), time.perf_counter()
        piece = self._advance(hop, rounds)
        affordable = hop * rounds * SLICE_SECONDS / (time.perf_counter() - started)
        self._allowance = max(1, int(affordable))
        return piece

    def _advance(self, hop: int, rounds: int) -> Slice:
        traces = [run.advance(hop, rounds) for run in self.runs]
        counts = [len(run.measured_rows) for run in self.runs]
        loss, *others = np.vstack([trace[:, :count].T for trace, count in zip(traces, counts, strict=True)])
        rows = [rows for run in self.runs for rows in run.measured_rows][1:]
        with np.errstate(over="ignore", invalid="ignore"):
            validation = np.average(others, axis=0, weights=rows) if others else None
        epochs = self._epoch + hop * np.arange(1, rounds + 1)
        self._epoch = int(epochs[-1])
        return Slice(epochs, loss, validation, traces[0][:, counts[0] :])


def _first(flags: Flags) -> int | None:
    return int(flags.argmax()) if flags.any() else None
