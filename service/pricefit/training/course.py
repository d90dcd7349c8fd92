"""How far a descent has come: all that it needs to go on as if it had never stopped."""

from dataclasses import dataclass, field

from pricefit.model.fields import Floats, Integers
from pricefit.training.run import Run, Snapshot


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


@dataclass
class Patience:
    """Remembers the best epoch as snapshots and the epochs from them, since descent can be replayed exactly."""

    epochs: int
    best: Slice
    snapshots: list[Snapshot]
    offset: int = 0

    def follow(self, piece: Slice, before: list[Snapshot]) -> int | None:
        """Takes in consecutive epochs. Returns the place among them at which patience ran out, if it did."""
        for place, (epoch, loss) in enumerate(zip(piece.epochs, piece.watched, strict=True)):
            if loss < self.best.watched[0]:
                self.best, self.snapshots, self.offset = piece[place : place + 1], before, place + 1
            elif epoch - self.best.epochs[0] >= self.epochs:
                return place
        return None

    def rewind(self, runs: list[Run]) -> None:
        for run, snapshot in zip(runs, self.snapshots, strict=True):
            run.restore(snapshot)
            run.advance(self.offset)


@dataclass
class Course:
    first: Slice
    last: Slice
    patience: Patience | None
    marks: list[tuple[float, float]]
    """The epoch and loss of each history point."""
    distances: list[float] = field(default_factory=list)
    """How far there was to go after each stage."""

    @property
    def epoch(self) -> int:
        return int(self.last.epochs[0])

    @property
    def halfway_loss(self) -> float:
        return next(loss for epoch, loss in reversed(self.marks) if epoch <= self.epoch // 2)
