"""Whether a descent worked, and if not, what to change."""

import math
from dataclasses import dataclass
from functools import cached_property

from pricefit.errors import InvalidError
from pricefit.schemas.common import Note
from pricefit.training.descent import Ending
from pricefit.training.direct import Solution, solve
from pricefit.training.run import Run
from pricefit.training.starts import default_rate

WELL_SHORT = 0.05
"""A loss this far above the optimum's is an RMSE 2.5% higher."""


@dataclass(frozen=True)
class Diagnosis:
    """Judges the served run against the optimum, which a linear or logistic problem lets us know."""

    run: Run

    def has_diverged(self, start: float, end: float) -> bool:
        if self.run.problem.options.continue_from:  # momentum may still be swinging about the optimum
            start = max(start, self._scale)
        return not end <= 1.2 * start + 0.01 * self._scale

    def distance(self, loss: float) -> float:
        """The gap, or 0 if it is as small as rounding allows. Separable classes have no optimum to reach."""
        gap = self.gap(loss)
        separated = bool(self.run.problem.classes) and loss < 1e-3 * self._scale
        return 0 if separated or gap <= 1e-14 * self._scale else gap

    def is_optimal(self, loss: float) -> bool:
        return not self.run.problem.is_network and self.gap(loss) <= 1e-9 * self._scale

    def gap(self, loss: float) -> float:
        """How far the run's objective is above the least possible."""
        return loss + self.run.problem.penalty(self.run.layers()[0]) - self._optimum

    def shortfall(self, ending: Ending, rate: float) -> list[Note]:
        """The warning `not_converged`, if the run deserves it."""
        loss, problem = ending.kept.loss[0], self.run.problem
        if problem.is_network:
            still_falling = loss < 0.8 * ending.halfway_loss and loss > 0.01 * self._scale
            short = loss > 0.98 * self._scale or (still_falling and not ending.out_of_patience)
            found = f"The loss ended at {loss:.4g}, from {ending.first.loss[0]:.4g}, with more to gain."
        else:
            gap, floor = self.gap(loss), (1e-2 if problem.classes else 1e-5) * self._scale
            if ending.out_of_patience:  # it was meant to stop short, but not to learn next to nothing
                floor = max(floor, (self._scale - self._optimum) / 2)
            short = gap > max(floor, WELL_SHORT * self._optimum)
            found = f"The loss ended at {loss:.4g}, about {gap:.3g} above the least possible."
        if not short:
            return []
        return [Note(code="not_converged", message=f"{found} {self._advice(rate)}")]

    def _advice(self, rate: float) -> str:
        options, safe_rate = self.run.problem.options, default_rate(self.run)
        if rate > 3 * safe_rate:
            return f"Lower learning_rate to about {safe_rate:g}."
        if rate < safe_rate / 3:
            return f"Raise learning_rate to about {safe_rate:g}, or run more epochs."
        if options.scaling != "auto":
            return 'Set scaling to "auto", or run more epochs.'
        return "Run more epochs." if options.epochs else "Try another optimizer, or a larger batch_size."

    @cached_property
    def solution(self) -> Solution:
        return solve(self.run.problem)

    @cached_property
    def _optimum(self) -> float:
        return self.solution.loss + self.run.problem.penalty(self.solution.layer)

    @cached_property
    def _scale(self) -> float:
        """What counts as a large loss, even for a constant target."""
        problem = self.run.problem
        return problem.baseline or float(problem.summary.mean[-1] ** 2) or 1


def divergence(ending: Ending, rate: float, suggested: float) -> InvalidError:
    start, end, epoch = ending.first.loss[0], ending.last.loss[0], ending.last.epochs[0]
    course = f"rose from {start:.4g} to {end:.4g}" if math.isfinite(end) else "stopped being finite"
    return InvalidError(
        f"Training diverged: at a learning_rate of {rate:g} the loss {course} by epoch {epoch:,}. Try {suggested:g}.",
        "diverged",
        suggested_learning_rate=suggested,
    )
