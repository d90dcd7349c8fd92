"""The training state: all that a descent needs to go on as if it had never stopped.

A running job saves it now and then, to recover from a crash. A version's checkpoint holds it, for `continue_from`.
Early stopping keeps the best epoch in it.
"""

import io
from dataclasses import dataclass, field

import numpy as np

from pricefit.model.features.encoder import Arrays, numbered
from pricefit.model.fields import Floats, Integers

ROUNDING = 1e-12
"""A loss that is lower by less than this share is no better."""


@dataclass(frozen=True)
class Epochs:
    """The values after each of some epochs."""

    numbers: Integers
    loss: Floats
    validation_loss: Floats
    """NaN if no rows are held out."""
    states: list[Floats]
    """For each model: (epochs, the length of its state)."""

    def __getitem__(self, chosen: slice | Integers) -> Epochs:
        states = [each[chosen] for each in self.states]
        return Epochs(self.numbers[chosen], self.loss[chosen], self.validation_loss[chosen], states)

    @property
    def monitored(self) -> Floats:
        """The loss that early stopping watches: the validation loss, if there is one."""
        return np.where(np.isnan(self.validation_loss), self.loss, self.validation_loss)

    def arrays(self, name: str) -> Arrays:
        """The first epoch's values, by their names in a checkpoint."""
        states = {f"{name}_{number}/0": state[0] for number, state in enumerate(self.states)}
        return states | {f"{name}/epoch": np.concatenate([self.numbers, self.loss, self.validation_loss])}

    @classmethod
    def from_arrays(cls, arrays: Arrays, name: str) -> Epochs:
        number, loss, validation_loss = arrays[f"{name}/epoch"][:, None]
        return cls(number.astype(int), loss, validation_loss, [each[None] for each in model_states(arrays, name)])


def model_states(arrays: Arrays, name: str = "run") -> list[Floats]:
    """Each model's state. A checkpoint of format 1 has it in pieces: the steps, and then each variable."""
    return [
        np.concatenate(
            [np.ravel(part[key]) for key in sorted(part, key=lambda key: -1 if key == "steps" else int(key))]
        )
        for part in numbered(arrays, name)
    ]


@dataclass
class TrainingState:
    latest: Epochs
    best: Epochs
    """The epoch with the lowest monitored loss. With no early stopping, it stays epoch 0."""
    history: list[tuple[float, float]]
    """The epoch and loss of each history point, from epoch 0."""
    restart_losses: list[float] = field(default_factory=list)
    """The final loss of each random start that has been tried."""
    gaps: list[float] = field(default_factory=list)
    """How far the loss was above its optimum after each phase."""

    @property
    def epoch(self) -> int:
        return int(self.latest.numbers[0])

    @property
    def initial_loss(self) -> float:
        return self.history[0][1]

    @property
    def halfway_loss(self) -> float:
        return next(loss for epoch, loss in reversed(self.history) if epoch <= self.epoch // 2)

    def stop_early(self, epochs: Epochs, patience: int) -> int | None:
        """Keeps the best of consecutive epochs. Returns the place among them at which patience ran out, if it did."""
        for place, (number, loss) in enumerate(zip(epochs.numbers, epochs.monitored, strict=True)):
            if loss < self.best.monitored[0] * (1 - ROUNDING):
                self.best = epochs[place : place + 1]
            elif number - self.best.numbers[0] >= patience:
                return place
        return None

    def arrays(self) -> Arrays:
        lists = {f"training/{name}": np.array(getattr(self, name)) for name in ("history", "restart_losses", "gaps")}
        return {
            **self.latest.arrays("run"),
            **(self.best.arrays("best") if self.best is not self.latest else {}),
            **lists,
        }

    def to_bytes(self) -> bytes:
        np.savez(archive := io.BytesIO(), allow_pickle=False, **self.arrays())
        return archive.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> TrainingState:
        with np.load(io.BytesIO(content)) as arrays:
            latest = Epochs.from_arrays(arrays, "run")
            best = Epochs.from_arrays(arrays, "best") if "best/epoch" in arrays else latest
            lists = (arrays[f"training/{name}"].tolist() for name in ("history", "restart_losses", "gaps"))
            return cls(latest, best, *lists)
