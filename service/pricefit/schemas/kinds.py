"""The kinds of model. Each is one entry of `KINDS`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

Defaults = Callable[[int, int | None, int | None], dict[str, object]]
"""From the table's rows, and the batch size and epochs that were asked for, to options for a job that gives none."""


def _network_defaults(rows: int, batch_size: int | None, epochs: int | None) -> dict[str, object]:
    size = batch_size or min(256, max(16, 2 ** (rows // 64).bit_length()))
    patience = None if epochs else max(15, 2_000 * size // rows)
    return {
        "optimizer": "adam",
        "initial_weights": "random",
        "hidden_layers": [64, 64],
        "batch_size": size,
        "patience": patience,
    }


@dataclass(frozen=True)
class Kind:
    for_classes: str | None
    """The kind that a job gets if its target holds classes. None refuses them."""
    always_classifies: bool = False
    """Whether a target of numbers is taken for classes too."""
    learns_features: bool = False
    """Whether the features and penalties are learned from the table, or are its own columns and the user's."""
    is_network: bool = False
    defaults: Defaults = lambda *_: {}


KINDS = {
    "auto": Kind(for_classes="logistic", learns_features=True),
    "linear": Kind(for_classes=None),
    "logistic": Kind(for_classes="logistic", always_classifies=True),
    "mlp": Kind(for_classes="mlp", is_network=True, defaults=_network_defaults),
}

if TYPE_CHECKING:
    KindName = str
else:
    KindName = Literal[*KINDS]
