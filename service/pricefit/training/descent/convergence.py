"""Whether a descent worked, and if not, what to change."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pricefit.errors import InvalidError
from pricefit.schemas import remedies
from pricefit.schemas.common import Note
from pricefit.training.descent.initializers import default_rate
from pricefit.training.descent.model import TrainableModel
from pricefit.training.descent.state import Epochs, TrainingState
from pricefit.training.solvers import Solution, solve

WELL_SHORT = 0.05
"""A loss this far above the optimum's is an RMSE 2.5% higher."""


@dataclass(frozen=True)
class Convergence:
    """Compares a model's loss with the least possible, which can be computed for a linear or logistic problem."""

    model: TrainableModel

    def has_diverged(self, state: TrainingState) -> bool:
        start = state.initial_loss
        if self.model.problem.options.continue_from:  # momentum may still be swinging about the optimum
            start = max(start, self._scale)
        return not state.latest.loss[0] <= 1.2 * start + 0.01 * self._scale

    def distance(self, epoch: Epochs) -> float:
        """The gap, or 0 if it is as small as rounding allows. Separable classes have no optimum to reach."""
        gap = self.gap(epoch)
        separated = bool(self.model.problem.classes) and epoch.loss[0] < 1e-3 * self._scale
        return 0 if separated or gap <= 1e-14 * self._scale else gap

    def is_optimal(self, epoch: Epochs) -> bool:
        return not self.model.problem.is_network and self.gap(epoch) <= 1e-9 * self._scale

    def gap(self, epoch: Epochs) -> float:
        """How far the objective is above the least possible."""
        [layer] = self.model.layers(epoch.states[0][0])
        return float(epoch.loss[0]) + self.model.problem.total_penalty(layer) - self._optimum

    def shortfall(self, state: TrainingState, kept: Epochs, stopped_early: bool, rate: float) -> list[Note]:
        """The warning `not_converged`, if the weights that were kept are well short of the optimum."""
        loss, problem = kept.loss[0], self.model.problem
        if problem.is_network:
            still_falling = loss < 0.8 * state.halfway_loss and loss > 0.01 * self._scale
            short = loss > 0.98 * self._scale or (still_falling and not stopped_early)
            found = f"The loss ended at {loss:.4g}, from {state.initial_loss:.4g}, with more to gain."
        else:
            gap, floor = self.gap(kept), (1e-2 if problem.classes else 1e-5) * self._scale
            if stopped_early:  # it was meant to stop short, but not to learn next to nothing
                floor = max(floor, (self._scale - self._optimum) / 2)
            short = gap > max(floor, WELL_SHORT * self._optimum)
            found = f"The loss ended at {loss:.4g}, about {gap:.3g} above the least possible."
        if not short:
            return []
        better = self._better_options(rate, state.epoch)
        if "learning_rate" in better:
            found += f" The learning rate is too {'high' if rate > better['learning_rate'] else 'low'}."
        return [remedies.train(found, **better).note("not_converged")]

    def _better_options(self, rate: float, epochs: int) -> dict[str, Any]:
        options, safe_rate = self.model.problem.options, default_rate(self.model)
        if not safe_rate / 3 <= rate <= 3 * safe_rate:
            return {"learning_rate": safe_rate}
        if options.scaling != "auto":
            return {"scaling": "auto"}
        if options.batch_size and not options.epochs:
            return {"batch_size": 4 * options.batch_size}
        return {"epochs": 4 * max(epochs, 1)}

    @cached_property
    def solution(self) -> Solution:
        return solve(self.model.problem)

    @cached_property
    def _optimum(self) -> float:
        return self.solution.loss + self.model.problem.total_penalty(self.solution.layer)

    @cached_property
    def _scale(self) -> float:
        """What counts as a large loss, even for a constant target."""
        problem = self.model.problem
        return problem.baseline or float(problem.statistics.mean[-1] ** 2) or 1


def divergence(state: TrainingState, rate: float, suggested: float) -> InvalidError:
    start, end, epoch = state.initial_loss, state.latest.loss[0], state.epoch
    change = f"rose from {start:.4g} to {end:.4g}" if math.isfinite(end) else "stopped being finite"
    finding = f"Training diverged: at a learning rate of {rate:g} the loss {change} by epoch {epoch:,}."
    return remedies.train(finding, learning_rate=suggested).invalid("diverged", suggested_learning_rate=suggested)
