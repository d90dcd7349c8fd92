"""The sets of weights that one job fits.

The served weights see every row. Each probe leaves one part of the rows out, and so gives an honest loss and
honest predictions for it. A network is too dear to fit twice: its one set of weights is both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pricefit.model.fields import Floats, Integers
from pricefit.model.forward import Layer
from pricefit.model.link import Link
from pricefit.schemas.common import Note
from pricefit.schemas.models import Choices
from pricefit.training.loop import TRACED_WEIGHTS
from pricefit.training.problem import Problem
from pricefit.training.progress import Progress
from pricefit.training.run import Snapshot


@dataclass(frozen=True)
class Task:
    served: Problem
    probes: list[Problem]
    names: list[str]
    """Of a single layer's bias and kernel, flattened. Empty if the weights have no names."""
    notes: list[Note]
    progress: Progress
    link: Link = field(default_factory=Link)
    choices: Choices | None = None

    @cached_property
    def held_out(self) -> Integers:
        """The positions of the held-out rows, probe by probe."""
        places = [np.flatnonzero(probe.encoded.split.rows_in(probe.others)) for probe in self.probes]
        return np.concatenate([np.empty(0, int), *places])

    def held_out_outputs(self, probes: Sequence[list[Layer]]) -> Floats:
        """(held-out rows, outputs), each from the probe that did not see it."""
        outputs = [each.encoded.outputs(layers, each.others) for each, layers in zip(self.probes, probes, strict=True)]
        return np.vstack([np.empty((0, self.served.outputs)), *outputs])

    def weights(self, layer: Layer) -> dict[str, float] | None:
        """As the history shows them."""
        flat = np.concatenate([layer.bias, layer.kernel.ravel()])
        if not self.has_few_weights or not np.isfinite(flat).all():
            return None
        skipped = 0 if self.served.options.intercept else len(layer.bias)
        return dict(zip(self.names[skipped:], flat[skipped:].tolist(), strict=True))

    @property
    def has_few_weights(self) -> bool:
        return 0 < len(self.names) <= TRACED_WEIGHTS


@dataclass(frozen=True)
class Fit:
    layers: list[Layer]
    """The served weights, in original units."""
    held_out_outputs: Floats
    optimum: Layer | None
    """Where the served weights would end if training went on for ever. Unknown for a network."""
    is_optimal: bool = True
    snapshots: list[Snapshot] = field(default_factory=list)
    warnings: list[Note] = field(default_factory=list)
