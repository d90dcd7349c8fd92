"""Drives runs through their epochs in step, in slices short enough to report progress and see a cancel."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pricefit.model.fields import Flags, Floats, Integers
from pricefit.training.loop import MAX_ROUNDS
from pricefit.training.run import Run, Snapshot

SLICE_SECONDS = 0.1
POINTS, POINTS_A_STAGE = 1_000, 128
FIRST_STAGE, MOST_EPOCHS, MOST_WORK = 8, 2**17, 5e10


@dataclass(frozen=True)
class Slice:
    """The values after each of some epochs."""

    epochs: Integers
    loss: Floats
    validation_loss: Floats | None
    weights: Floats
    """The first run's bias and first weights, in its scaled coordinates."""

    @property
    def watched(self) -> Floats:
        return self.loss if self.validation_loss is None else self.validation_loss

    def __getitem__(self, chosen: slice | Integers) -> "Slice":
        validation = None if self.validation_loss is None else self.validation_loss[chosen]
        return Slice(self.epochs[chosen], self.loss[chosen], validation, self.weights[chosen])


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
        self._epoch, self._allowance = 0, 1

    def follow(self, watch: Watcher) -> Ending:
        first = last = self._advance(0, 1)
        patience = _Patience(self.options.patience, first, self._snapshots()) if self.options.patience else None
        watch(first, first)
        marks, stop = [(0, first.loss[0])], None
        for until, every in self._stages():
            while self._epoch < until and stop is None:
                before = self._snapshots() if patience else []
                piece = self._next_slice(until, 1 if patience else every)
                stop = _first(~np.isfinite(piece.loss))
                if patience and (tired := patience.follow(piece[:stop], before)) is not None:
                    stop = tired
                piece = piece[: None if stop is None else stop + 1]
                is_point, last = piece.epochs % every == 0, piece[-1:]
                marks += zip(piece.epochs[is_point], piece.loss[is_point], strict=True)
                watch(piece[np.flatnonzero(is_point)], last)
            if stop is not None:
                break
        if marks[-1][0] != last.epochs[0]:
            watch(last, last)
        halfway = next(loss for epoch, loss in reversed(marks) if epoch <= last.epochs[0] // 2)
        if patience and np.isfinite(last.loss[0]):
            patience.rewind(self.runs)
            return Ending(first, last, patience.best, halfway, out_of_patience=stop is not None)
        return Ending(first, last, last, halfway, out_of_patience=False)

    def _stages(self) -> Iterator[tuple[int, int]]:
        """The epoch at which each stage ends, and the epochs between its history points.

        With no epochs asked for, stages double until the run converges or stalls. They never depend on the clock,
        so the same request gives the same model.
        """
        epochs, every = self.options.epochs, self.options.report_every
        if epochs:
            yield epochs, every or -(-epochs // POINTS)
            return
        until, distances = FIRST_STAGE, []
        while until <= min(MOST_EPOCHS, max(256, MOST_WORK / self.runs[0].work_per_epoch)):
            yield until, every or max(1, until // 2 // POINTS_A_STAGE)
            until *= 2
            if self.distance:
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

    def _snapshots(self) -> list[Snapshot]:
        return [run.snapshot() for run in self.runs]


class _Patience:
    """Remembers the best epoch as a snapshot and the epochs from it, since descent can be replayed exactly."""

    def __init__(self, epochs: int, start: Slice, snapshots: list[Snapshot]) -> None:
        self.epochs, self.best, self._snapshots, self._offset = epochs, start, snapshots, 0

    def follow(self, piece: Slice, before: list[Snapshot]) -> int | None:
        """Takes in consecutive epochs. Returns the place among them at which patience ran out, if it did."""
        for place, (epoch, loss) in enumerate(zip(piece.epochs, piece.watched, strict=True)):
            if loss < self.best.watched[0]:
                self.best, self._snapshots, self._offset = piece[place : place + 1], before, place + 1
            elif epoch - self.best.epochs[0] >= self.epochs:
                return place
        return None

    def rewind(self, runs: list[Run]) -> None:
        for run, snapshot in zip(runs, self._snapshots, strict=True):
            run.restore(snapshot)
            run.advance(self._offset)


def _first(flags: Flags) -> int | None:
    return int(flags.argmax()) if flags.any() else None
