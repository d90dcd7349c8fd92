"""The features that `auto` learns: a curve for each number, words of long text, and likeness to landmark rows.

The price is still linear in them. Every part is a set of plain arrays, which the checkpoint holds.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pricefit.model.design import NO_SLOT, Design
from pricefit.model.fields import UNSEEN, Floats, Integers, Rows

BLOCK_ROWS, BLOCK_CELLS = 256, 2**16
_WORD = re.compile(r"[^\W_]+(?:\.\d+)?")


@dataclass(frozen=True)
class Curves:
    """For each number, a trend and a staircase of ramps, whose weighted sum is a piecewise-linear curve.

    The trend is u = asinh(x/scale)·gain + offset: about log x for a small scale, and x for a large one.
    Beyond `low` and `high` it grows only logarithmically, and the ramps are flat.
    """

    scale: Floats
    gain: Floats
    offset: Floats
    low: Floats
    high: Floats
    owners: Integers
    """(ramps,): the number that each ramp is of."""
    feet: Floats
    """Where each ramp starts to rise, with slope `slopes`, until it reaches `heights`."""
    slopes: Floats
    heights: Floats

    TAME = 0.3

    def trends(self, numbers: Floats) -> Floats:
        u: Floats = np.arcsinh(numbers / self.scale) * self.gain + self.offset
        inside = np.minimum(np.maximum(u, self.low), self.high)
        beyond = u - inside
        return inside + np.arcsinh(beyond / self.TAME) * self.TAME if np.count_nonzero(beyond) else u

    def columns(self, numbers: Floats) -> Floats:
        """(n, numbers + ramps)"""
        trends = self.trends(numbers)
        ramps = trends.take(self.owners, axis=1)
        ramps -= self.feet
        ramps *= self.slopes
        np.minimum(np.maximum(ramps, 0, out=ramps), self.heights, out=ramps)
        return np.concatenate([trends, ramps], axis=1)


@dataclass(frozen=True)
class Words:
    """A slot for each common word of one categorical field, so that a level never seen still says something."""

    field: Integers
    """Scalar: which categorical field."""
    first_slot: Integers
    vocabulary: Integers
    """The words, a line each, as UTF-8 bytes."""
    of_code: Integers
    """(2 + levels, most words): the slots of the codes UNSEEN, MISSING, 0, 1, …, padded with NO_SLOT."""

    def __len__(self) -> int:
        return len(self._slot_of)

    def slots(self, rows: Rows) -> Integers:
        slots: Integers = self.of_code[rows.codes[:, self.field] - UNSEEN]
        for (row, field), label in rows.strangers.items():
            if field == self.field:
                known = self.slots_of(label)[: slots.shape[1]]
                slots[row, : len(known)] = known
        return slots

    def slots_of(self, label: str) -> list[int]:
        return sorted(self._slot_of[word] for word in words_of(label) if word in self._slot_of)

    @cached_property
    def _slot_of(self) -> dict[str, int]:
        return {
            word: slot for slot, word in enumerate(self.vocabulary.tobytes().decode().split("\n"), int(self.first_slot))
        }


def words_of(label: str) -> set[str]:
    """With the first two as a pair, which is often a make and a model."""
    words = _WORD.findall(label.casefold())
    return {*words, " ".join(words[:2])} if len(words) > 2 else set(words)


@dataclass(frozen=True)
class Kernel:
    """A row's likeness to each centre: a Matérn kernel of their distance r, in a learned space."""

    projection: Floats
    """(curve columns + slots, dimensions): from a row's additive features to that space."""
    centres: Floats
    smoothness: Floats
    """Scalar. Likeness is (1 + smoothness·r)·exp(−r): Matérn 3/2 for 1, and the rougher Matérn 1/2 for 0."""

    def likeness(self, points: Floats, out: Floats) -> Floats:
        """Fills `out`, of shape (points, centres), a block at a time so that the work stays in the cache.

        Distances are differences of large numbers, and so are in double precision. The rest is in `out`'s.
        """
        extended = lifted(points)
        size = BLOCK_CELLS // len(self.centres) + 1
        for start in range(0, len(points), size):
            r = (extended[start : start + size] @ self._extended).astype(out.dtype, copy=False)
            np.sqrt(np.abs(r, out=r), out=r)
            if self.smoothness:
                decay = np.exp(-r)
                np.multiply(np.add(r, 1, out=r), decay, out=out[start : start + size])
            else:
                np.exp(np.negative(r, out=r), out=out[start : start + size])
        return out

    @cached_property
    def _extended(self) -> Floats:
        return anchored(self.centres)


def lifted(points: Floats) -> Floats:
    """[p, |p|², 1] for each point p."""
    longer = np.empty((len(points), points.shape[1] + 2))
    longer[:, :-2], longer[:, -2], longer[:, -1] = points, np.vecdot(points, points), 1
    return longer


def anchored(centres: Floats) -> Floats:
    """Lifted points times this are |p − c|² for each centre c, plus a little, which keeps the root smooth at 0."""
    lengths = np.square(centres).sum(1) + 1e-8
    return np.vstack([-2 * centres.T, np.ones(len(lengths)), lengths])


@dataclass(frozen=True)
class LearnedDesign(Design):
    """The dense columns are the curves', then each kernel's. Words have the last slots."""

    curves: Curves
    words: tuple[Words, ...]
    kernels: tuple[Kernel, ...] = ()

    @cached_property
    def curve_width(self) -> int:
        return len(self.fills) + len(self.curves.owners)

    @cached_property
    def dense_width(self) -> int:
        return self.curve_width + sum(len(kernel.centres) for kernel in self.kernels)

    def filled(self, rows: Rows) -> Floats:
        """(n, numeric fields): the numbers, with their gaps filled."""
        return super().dense(rows)

    def dense(self, rows: Rows) -> Floats:
        return self.fill(rows, np.empty((len(rows), self.dense_width)))

    def fill(self, rows: Rows, out: Floats) -> Floats:
        """Puts the dense columns in `out`, which may be in single precision."""
        if len(rows) > BLOCK_ROWS:
            for number, piece in enumerate(rows.pieces(BLOCK_ROWS)):
                self.fill(piece, out[number * BLOCK_ROWS :][:BLOCK_ROWS])
            return out
        start = self.curve_width
        out[:, :start] = curves = self.curves.columns(self.filled(rows))
        for kernel, of_slot in zip(self.kernels, self._slot_projections, strict=True):
            points = curves @ kernel.projection[: self.curve_width]
            if of_slot is not None:
                points += of_slot.take(self.slots(rows), axis=0).sum(axis=1)
            kernel.likeness(points, out[:, start : (start := start + len(kernel.centres))])
        return out

    def slots(self, rows: Rows) -> Integers:
        slots = super().slots(rows)
        return np.concatenate([slots, *(words.slots(rows) for words in self.words)], axis=1) if self.words else slots

    @cached_property
    def _slot_projections(self) -> list[Floats | None]:
        """Each with a last row of zeros, which NO_SLOT finds."""
        parts = (kernel.projection[self.curve_width :] for kernel in self.kernels)
        return [np.pad(part, [(0, -NO_SLOT), (0, 0)]) if part.any() else None for part in parts]
