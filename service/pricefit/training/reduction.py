"""The one pass that reduces a table's rows to a summary."""

from typing import Protocol

import numpy as np
from scipy import linalg, sparse

from pricefit.model.design import NO_SLOT, Design
from pricefit.model.fields import Floats, Rows
from pricefit.training.summary import Summary, triangle

PIECE_CELLS = 2**23
SMALLEST_EIGENVALUE = 1e-6
"""Of the numbers' correlations. Above this, a Gram matrix leaves the weights about ten digits."""


class Reducer(Protocol):
    count: int

    def __init__(self, design: Design) -> None: ...

    def add(self, rows: Rows, target: Floats) -> None: ...

    def summary(self) -> Summary: ...


class _Shifted:
    """Rows as [1 | dense − shift | y − shift]. The first rows' means are the shift: it saves the sums' digits."""

    def __init__(self, design: Design) -> None:
        self.design, self.count = design, 0
        self.shift = np.zeros(design.dense_width + 1)

    def shifted(self, columns: Floats, target: Floats) -> Floats:
        if not self.count:
            self.shift = np.append(columns.mean(axis=0), target.mean())
        self.count += len(target)
        block = np.empty((len(target), len(self.shift) + 1), order="F" if columns.flags.fnc else "C")
        block[:, 0] = 1
        np.subtract(columns, self.shift[:-1], out=block[:, 1:-1])
        block[:, -1] = target - self.shift[-1]
        return block


class Orthogonal(_Shifted):
    """Keeps R of the rows' QR decomposition: right on any table, at ten times the cost of `Gram`."""

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.factor: Floats = np.empty((0, design.width + 2))

    def add(self, rows: Rows, target: Floats) -> None:
        self.factor = triangle(np.vstack([self.factor, triangle(self.shifted(self.design.matrix(rows), target))]))

    def summary(self) -> Summary:
        mean = self.shift + self.factor[0, 1:] / self.factor[0, 0]
        return Summary.from_root(self.count, mean, self.factor[1:, 1:] / np.sqrt(self.count))


class Gram(_Shifted):
    """Keeps the sums of products, with the slots sparse. This squares the table's condition number."""

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        dense, slots = design.dense_width + 2, len(design.owners)
        self.dense, self.mixed = np.zeros((dense, dense)), np.zeros((slots, dense))
        self.slots = sparse.csr_array((slots, slots))

    def add(self, rows: Rows, target: Floats) -> None:
        for piece in rows.pieces(max(2_048, PIECE_CELLS // self.design.width)):
            block = self.shifted(self.design.dense(piece), target[: len(piece)])
            self.dense += block.T @ block
            if len(self.mixed):
                slots = indicators(self.design, piece).T
                self.mixed += slots @ block
                self.slots += slots @ slots.T
            target = target[len(piece) :]

    def summary(self) -> Summary:
        dense, mixed, slots = self.dense, self.mixed, self.slots.toarray()
        moments = np.block(
            [
                [dense[:-1, :-1], mixed[:, :-1].T, dense[:-1, -1:]],
                [mixed[:, :-1], slots, mixed[:, -1:]],
                [dense[-1:, :-1], mixed[:, -1:].T, dense[-1:, -1:]],
            ]
        )
        moments /= self.count
        mean = moments[0, 1:]
        shift = np.concatenate([self.shift[:-1], np.zeros(len(slots)), self.shift[-1:]])
        return Summary(self.count, shift + mean, moments[1:, 1:] - np.outer(mean, mean))


def indicators(design: Design, rows: Rows) -> sparse.csr_array:
    """(n, slots): the design's 0/1 columns."""
    slots = design.slots(rows)
    is_set = slots != NO_SLOT
    starts = np.append(0, np.cumsum(is_set.sum(axis=1)))
    return sparse.csr_array((np.ones(starts[-1]), slots[is_set], starts), (len(rows), len(design.owners)))


def is_well_conditioned(summary: Summary, design: Design) -> bool:
    """Whether a `Gram` summary kept enough digits. Slots are whole numbers, so only the numbers can spoil it."""
    varied = np.flatnonzero(summary.spread[: design.dense_width])
    spread = summary.spread[varied]
    correlation = summary.covariance[np.ix_(varied, varied)] / spread / spread[:, None]
    return not linalg.lapack.dpotrf(correlation - SMALLEST_EIGENVALUE * np.eye(len(varied)))[1]
