"""The trainer: takes a job's final weights and its folds' through their epochs together."""

import math
import time
from contextlib import suppress
from dataclasses import replace
from zipfile import BadZipFile

import numpy as np

from pricefit.errors import InvalidError
from pricefit.model.features.encoder import Arrays
from pricefit.model.fields import Floats
from pricefit.schemas.jobs import Point
from pricefit.training.descent.convergence import Convergence, divergence
from pricefit.training.descent.initializers import default_rate, initial_weights
from pricefit.training.descent.model import TrainableModel
from pricefit.training.descent.schedule import Pace, Phase, has_settled, phases
from pricefit.training.descent.state import Epochs, TrainingState, model_states
from pricefit.training.problems import Fit, Problems
from pricefit.training.progress import Progress

TRIAL_EPOCHS = 20
FIRST_WEIGHTS = "training/weights"
"""The checkpoint's key for the first layer's weights before any blending. Format 1 has only the served weights."""


class Trainer:
    """`loss` is the final model's, on its own rows. `validation_loss` is the folds' mean on their held-out rows."""

    def __init__(self, problems: Problems, progress: Progress, continued: Arrays | None = None) -> None:
        """`continued` is the checkpoint of a version to go on from."""
        self.problems, self.progress, self.continued = problems, progress, continued
        final, self.options = problems.final, problems.final.options
        if final.is_network:
            self.models = [TrainableModel(final, [final.parts, *(fold.others for fold in problems.folds)])]
        else:
            folds = (TrainableModel(fold, [fold.others]) for fold in problems.folds)
            self.models = [TrainableModel(final, [final.parts]), *folds]
        self.final, self.convergence = self.models[0], Convergence(self.models[0])
        self.rate = self.options.learning_rate or default_rate(self.final)

    def fit(self) -> Fit:
        """With `restarts`, each random start is first tried with no history. The best is then run again."""
        self.progress.note(options=self.options.model_copy(update={"learning_rate": self.rate}))
        state = self._recovered() or self._start([])
        self.progress.note(stage="descent", devices=self.final.devices)
        stopped_early = self._descend(state)
        while self._is_trial(state):
            loss = float(np.nan_to_num(self._kept(state).loss[0], nan=math.inf))
            stopped_early = self._descend(state := self._start([*state.restart_losses, loss]))
        if self.convergence.has_diverged(state):
            raise divergence(state, self.rate, self._rate_that_works())
        kept = self._kept(state)
        [point], layers = self._points(kept), [model.layers(own[0]) for model, own in self._paired(kept)]
        self.progress.note(
            epochs=self.options.epochs or state.epoch,
            best_epoch=point.epoch if self.options.patience else None,
            loss=point.loss,
            validation_loss=point.validation_loss,
        )
        return Fit(
            self.problems.model(layers[0]),
            self.problems.held_out_outputs(layers[len(layers) - len(self.problems.folds) :]),
            None if self.problems.final.is_network else self.convergence.solution.layer,
            self.convergence.is_optimal(kept),
            {**replace(state, latest=kept, best=kept).arrays(), FIRST_WEIGHTS: layers[0][0].weights},
            self.convergence.shortfall(state, kept, stopped_early, self.rate),
        )

    def _start(self, restart_losses: list[float]) -> TrainingState:
        """The state at epoch 0, from the next random start, or from the best one once all have been tried."""
        restart = len(restart_losses) if len(restart_losses) < self.options.restarts else np.argmin(restart_losses)
        self._initialise(int(restart))
        if self.continued:
            self._restore_checkpoint(self.continued)
        first = self._advance(0, 0, 1)
        state = TrainingState(first, first, [], restart_losses)
        self._report(state, first)
        return state

    def _descend(self, state: TrainingState) -> bool:
        """Goes on from `state`, and keeps it up to date. Returns whether it stopped before its schedule did."""
        work, stopped_early = self.final.work_per_epoch, False
        pace = Pace(work, self.final.most_rounds)
        for number, phase in enumerate(phases(self.options, work)):
            if stopped_early := self._run_phase(state, phase, pace):
                break
            if not (self.options.epochs or self.problems.final.is_network) and number == len(state.gaps):
                state.gaps.append(self.convergence.distance(state.latest))
                if has_settled(state.gaps):
                    break
        if state.history[-1][0] != state.epoch:
            self._report(state, state.latest)
        return stopped_early

    def _run_phase(self, state: TrainingState, phase: Phase, pace: Pace) -> bool:
        """Returns whether the loss stopped being finite, or patience ran out."""
        patience = self.options.patience
        while state.epoch < phase.last_epoch:
            each, rounds = pace.next_rounds(state.epoch, phase.last_epoch, 1 if patience else phase.report_every)
            started, epochs = time.perf_counter(), self._advance(state.epoch, each, rounds)
            pace.timed(each * rounds, time.perf_counter() - started)
            stop = next(map(int, np.flatnonzero(~np.isfinite(epochs.loss))), None)
            if patience and (out_of_patience := state.stop_early(epochs[:stop], patience)) is not None:
                stop = out_of_patience
            epochs = epochs[: None if stop is None else stop + 1]
            state.latest = epochs[-1:]
            self._report(state, epochs[np.flatnonzero(epochs.numbers % phase.report_every == 0)])
            if stop is not None:
                return True
            self.progress.offer(state.to_bytes)
        return False

    def _advance(self, start: int, epochs: int, rounds: int) -> Epochs:
        losses, states = zip(*(model.advance(epochs, rounds) for model in self.models), strict=True)
        loss, *held_out = np.hstack(losses).T
        rows = [count for model in self.models for count in model.evaluated_rows][1:]
        validation = np.average(held_out, axis=0, weights=rows) if held_out else np.full(rounds, np.nan)
        return Epochs(start + epochs * np.arange(1, rounds + 1), loss, validation, list(states))

    def _initialise(self, restart: int) -> None:
        for model in self.models:
            model.start(initial_weights(model.problem, self.problems.names, restart), self.rate)

    def _restore_checkpoint(self, arrays: Arrays) -> None:
        """The state is in scaled coordinates, so it is checked against the weights that it gave before."""
        with suppress(KeyError, ValueError):
            states, served = model_states(arrays), arrays.get(FIRST_WEIGHTS, arrays["layer_0/kernel"])
            for model, own in zip(self.models, states, strict=True):
                model.restore(own)
            if np.allclose(self.final.layers(states[0])[0].weights, served, 1e-5, 1e-8 * np.abs(served).max()):
                return
        message = "continue_from: that version's encoding of the table is not this one's. Train afresh."
        raise InvalidError(message, "cannot_continue")

    def _recovered(self) -> TrainingState | None:
        """Puts the models where an interrupted job left them.

        Another release or machine may scale the weights otherwise, so they must give the loss that they gave before.
        """
        if (content := self.progress.saved()) is None:
            return None
        self._initialise(0)
        with suppress(BadZipFile, EOFError, KeyError, ValueError):
            state = TrainingState.from_bytes(content)
            for model, own in self._paired(state.latest):
                model.restore(own[0])
            loss = self._advance(state.epoch, 0, 1).loss[0]
            if math.isclose(loss, state.latest.loss[0], rel_tol=1e-5, abs_tol=1e-12 * state.initial_loss):
                return state
        self.progress.start_over()
        return None

    def _is_trial(self, state: TrainingState) -> bool:
        return self.options.restarts > 1 and len(state.restart_losses) < self.options.restarts

    def _kept(self, state: TrainingState) -> Epochs:
        return state.best if self.options.patience and np.isfinite(state.latest.loss[0]) else state.latest

    def _paired(self, epochs: Epochs) -> zip[tuple[TrainableModel, Floats]]:
        return zip(self.models, epochs.states, strict=True)

    def _report(self, state: TrainingState, history: Epochs) -> None:
        state.history += zip(history.numbers, history.loss, strict=True)
        if not self._is_trial(state):
            self.progress.record(self._points(history))
        [now] = self._points(state.latest)
        self.progress.note(epoch=now.epoch, loss=now.loss, validation_loss=now.validation_loss)

    def _points(self, epochs: Epochs) -> list[Point]:
        columns = (epochs.numbers.tolist(), epochs.loss.tolist(), epochs.validation_loss.tolist(), epochs.states[0])
        return [
            Point(
                epoch=number,
                loss=_finite(loss),
                validation_loss=_finite(validation_loss),
                weights=self.problems.named(self.final.layers(state)[0]) if self.problems.shows_weights else None,
            )
            for number, loss, validation_loss, state in zip(*columns, strict=True)
        ]

    def _rate_that_works(self) -> float:
        """The default rate, or a lower one: the first at which the loss does not rise in a short trial."""
        rate = min(default_rate(self.final), self.rate / 2)
        for _ in range(20):
            self.final.start(initial_weights(self.problems.final, self.problems.names, 0), rate)
            start, end = (self.final.advance(epochs)[0][0, 0] for epochs in (0, TRIAL_EPOCHS))
            if end <= start:
                break
            rate /= 5
        return float(f"{rate:.2g}")


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
