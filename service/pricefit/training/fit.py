"""Fits a task by descent: restarts, the history, and the verdict on the run."""

import math

import numpy as np

from pricefit.model.fields import Floats
from pricefit.model.forward import Layer
from pricefit.schemas.jobs import Point
from pricefit.training.checkpoint import Resumption
from pricefit.training.descent import Descent, Ending, Slice, Watcher
from pricefit.training.diagnosis import Diagnosis, divergence
from pricefit.training.run import Run
from pricefit.training.runtime import devices_of
from pricefit.training.starts import default_rate, first_weights
from pricefit.training.task import Fit, Task

TRIAL_EPOCHS = 20


def fit_by_descent(task: Task, resumption: Resumption | None) -> Fit:
    return _Fitting(task, resumption).fit()


class _Fitting:
    def __init__(self, task: Task, resumption: Resumption | None) -> None:
        self.task, self.resumption, self.options = task, resumption, task.served.options
        if task.served.is_network:
            self.runs = [Run(task.served, [task.served.parts, *(probe.others for probe in task.probes)])]
        else:
            probes = (Run(probe, [probe.others]) for probe in task.probes)
            self.runs = [Run(task.served, [task.served.parts]), *probes]
        self.served = self.runs[0]
        self.diagnosis = Diagnosis(self.served)
        self.rate = self.options.learning_rate or default_rate(self.served)

    def fit(self) -> Fit:
        progress = self.task.progress
        progress.note(options=self.options.model_copy(update={"learning_rate": self.rate}))
        restarts = range(self.options.restarts)
        # Trying each start unrecorded, then replaying the best, keeps the history that of the served weights.
        best = min(restarts, key=self._trial_loss) if len(restarts) > 1 else 0
        ending = self._descend(best, self._record)
        if self.diagnosis.has_diverged(ending.first.loss[0], ending.last.loss[0]):
            raise divergence(ending, self.rate, self._rate_that_works())
        [kept] = self._points(ending.kept)
        progress.note(
            epochs=self.options.epochs or int(ending.last.epochs[0]),
            best_epoch=kept.epoch if self.options.patience else None,
            loss=kept.loss,
            validation_loss=kept.validation_loss,
        )
        probes = self.runs[len(self.runs) - len(self.task.probes) :]
        return Fit(
            self.served.layers(),
            self.task.held_out_outputs([run.layers() for run in probes]),
            None if self.task.served.is_network else self.diagnosis.solution.layer,
            self.diagnosis.is_optimal(ending.kept.loss[0]),
            [run.snapshot() for run in self.runs],
            self.diagnosis.shortfall(ending, self.rate),
        )

    def _descend(self, restart: int, watch: Watcher) -> Ending:
        for run in self.runs:
            run.start(first_weights(run.problem, self.task.names, restart), self.rate)
        if self.resumption:
            self.resumption.restore(self.runs)
        self.task.progress.note(devices=devices_of(self.served.variables))
        return Descent(self.runs, None if self.task.served.is_network else self.diagnosis.distance).follow(watch)

    def _trial_loss(self, restart: int) -> float:
        return float(np.nan_to_num(self._descend(restart, self._show).kept.loss[0], nan=math.inf))

    def _show(self, _points: Slice, latest: Slice) -> None:
        [now] = self._points(latest)
        self.task.progress.note(epoch=now.epoch, loss=now.loss, validation_loss=now.validation_loss)

    def _record(self, points: Slice, latest: Slice) -> None:
        self.task.progress.record(self._points(points))
        self._show(points, latest)

    def _points(self, piece: Slice) -> list[Point]:
        validation = np.full(len(piece.loss), np.nan) if piece.validation_loss is None else piece.validation_loss
        return [
            Point(epoch=epoch, loss=_finite(loss), validation_loss=_finite(held), weights=self._weights(weights))
            for epoch, loss, held, weights in zip(piece.epochs, piece.loss, validation, piece.weights, strict=True)
        ]

    def _weights(self, traced: Floats) -> dict[str, float] | None:
        if not self.task.has_few_weights:
            return None
        problem, k = self.task.served, self.task.served.outputs
        layer = Layer(traced[k : len(self.task.names)].reshape(-1, k), traced[:k])
        return self.task.weights(problem.scaling.original([layer])[0])

    def _rate_that_works(self) -> float:
        """The default rate, or a lower one, once a short trial has borne it out."""
        rate = min(default_rate(self.served), self.rate / 2)
        for _ in range(20):
            self.served.start(first_weights(self.task.served, self.task.names, 0), rate)
            start, end = (self.served.advance(epochs)[0, 0] for epochs in (0, TRIAL_EPOCHS))
            if end <= start:
                break
            rate /= 5
        return float(f"{rate:.2g}")


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
