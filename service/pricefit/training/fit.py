"""Fits a task by descent: restarts, the history, and the verdict on the run."""

import math
from contextlib import suppress
from zipfile import BadZipFile

import numpy as np

from pricefit.model.fields import Floats
from pricefit.model.forward import Layer
from pricefit.schemas.jobs import Point
from pricefit.training.bookmark import Bookmark
from pricefit.training.checkpoint import Resumption
from pricefit.training.course import Course, Slice
from pricefit.training.descent import Descent, Ending, Watcher
from pricefit.training.diagnosis import Diagnosis, divergence
from pricefit.training.run import Run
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
        self.trial_losses: list[float] = []

    def fit(self) -> Fit:
        progress = self.task.progress
        progress.note(options=self.options.model_copy(update={"learning_rate": self.rate}))
        ending = self._best_descent()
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

    def _best_descent(self) -> Ending:
        """Trying each start unrecorded, then replaying the best, keeps the history that of the served weights."""
        course = self._resumed()
        while self._is_trial:
            loss = self._descend(course, self._show).kept.loss[0]
            self.trial_losses.append(float(np.nan_to_num(loss, nan=math.inf)))
            course = None
        return self._descend(course, self._record)

    @property
    def _is_trial(self) -> bool:
        return self.options.restarts > 1 and len(self.trial_losses) < self.options.restarts

    def _descend(self, resumed: Course | None, watch: Watcher) -> Ending:
        if not resumed:
            self._start_runs()
        self.task.progress.note(devices=self.served.devices)
        descent = Descent(self.runs, None if self.task.served.is_network else self.diagnosis.distance)
        course = resumed or descent.set_out()
        if not resumed:
            watch(course.first, course.first)

        def bookmark() -> bytes:
            return Bookmark(self.trial_losses, course, descent.snapshots()).packed()

        return descent.follow(course, watch, lambda: self.task.progress.offer(bookmark))

    def _start_runs(self) -> None:
        restart = len(self.trial_losses) if self._is_trial else int(np.argmin(self.trial_losses or [0]))
        for run in self.runs:
            run.start(first_weights(run.problem, self.task.names, restart), self.rate)
        if self.resumption:
            self.resumption.restore(self.runs)

    def _resumed(self) -> Course | None:
        """Puts the runs where an interrupted fit left them.

        Its weights are in scaled coordinates, which another release or machine may choose otherwise. So they are
        trusted only if they give the loss that they gave before.
        """
        if (content := self.task.progress.saved()) is None:
            return None
        self._start_runs()
        with suppress(BadZipFile, EOFError, KeyError, ValueError):
            saved = Bookmark.unpacked(content)
            for run, snapshot in zip(self.runs, saved.snapshots, strict=True):
                run.restore(snapshot)
            noise = 1e-12 * saved.course.first.loss[0]
            if math.isclose(self.served.advance(0)[0, 0], saved.course.last.loss[0], rel_tol=1e-5, abs_tol=noise):
                self.trial_losses = saved.trial_losses
                return saved.course
        self.task.progress.start_over()
        return None

    def _show(self, _points: Slice, latest: Slice) -> None:
        [now] = self._points(latest)
        self.task.progress.note(epoch=now.epoch, loss=now.loss, validation_loss=now.validation_loss)

    def _record(self, points: Slice, latest: Slice) -> None:
        self.task.progress.record(self._points(points))
        self._show(points, latest)

    def _points(self, piece: Slice) -> list[Point]:
        validation = np.full(len(piece.loss), np.nan) if piece.validation_loss is None else piece.validation_loss
        columns = (piece.epochs.tolist(), piece.loss.tolist(), validation.tolist(), self._weights(piece.weights))
        return [
            Point(epoch=epoch, loss=_finite(loss), validation_loss=_finite(held), weights=weights)
            for epoch, loss, held, weights in zip(*columns, strict=True)
        ]

    def _weights(self, traced: Floats) -> list[dict[str, float] | None]:
        """Of (epochs, traced weights). Each epoch is a matrix of its own, so its rounding depends on no other."""
        if not self.task.has_few_weights or not len(traced):
            return [None] * len(traced)
        stacked = traced[:, : len(self.task.names)].reshape(len(traced), -1, self.task.served.outputs)
        [(kernels, biases)] = self.task.served.scaling.original([Layer(stacked[:, 1:], stacked[:, 0])])
        return [self.task.weights(Layer(*each)) for each in zip(kernels, biases, strict=True)]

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
