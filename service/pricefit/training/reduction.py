"""The one pass that reduces a table's rows to a summary."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy import linalg, sparse

from pricefit.model.design import NO_SLOT, Design
from pricefit.model.fields import Floats, Rows
from pricefit.training.summary import Summary, add_product, triangle

PIECE_CELLS, PIECE_ROWS = 2**24, 4_096
SMALLEST_EIGENVALUE = 1e-6
"""Of the numbers' correlations. Above this, a Gram matrix leaves the weights about ten digits."""


class Reducer(Protocol):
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
        self.count += len(target)

    def summary(self) -> Summary:
        mean = self.shift + self.factor[0, 1:] / self.factor[0, 0]
        return Summary.from_root(self.count, mean, self.factor[1:, 1:] / np.sqrt(self.count))


class Sums(NamedTuple):
    """Of products: among the shifted columns, of the slots with those, and among the slots."""

    dense: Floats
    mixed: Floats
    slots: Floats


class Gram(_Shifted):
    """Keeps the sums of products, with the slots sparse. This squares the table's condition number."""

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self._sums: Sums | None = None
        self._waiting: list[tuple[Rows, Floats]] = []

    def add(self, rows: Rows, target: Floats) -> None:
        """A wide design's sums take long to go over, so its rows wait until there are enough to be worth that."""
        self._waiting.append((rows, target))
        if sum(len(target) for _, target in self._waiting) >= min(PIECE_ROWS, 4 * self.design.width):
            self._add_waiting()

    def summary(self) -> Summary:
        """Ends the pass."""
        dense, mixed, slots = self.totals()
        covariance = np.block(
            [
                [dense[1:-1, 1:-1], mixed[:, 1:-1].T, dense[1:-1, -1:]],
                [mixed[:, 1:-1], slots, mixed[:, -1:]],
                [dense[-1:, 1:-1], mixed[:, -1:].T, dense[-1:, -1:]],
            ]
        )
        covariance /= self.count
        mean = np.concatenate([dense[1:-1, 0], mixed[:, 0], dense[-1:, 0]]) / self.count
        add_product(covariance, mean[None], -mean[None])
        return Summary(self.count, np.insert(self.shift, -1, np.zeros(len(slots))) + mean, covariance)

    def block(self, rows: Rows, target: Floats) -> Floats:
        return self.shifted(self.design.dense(rows), target)

    def totals(self) -> Sums:
        self._add_waiting()
        sums, self._sums = self._sums, None
        assert sums, "A summary needs rows"
        return sums

    def _add_waiting(self) -> None:
        if not self._waiting:
            return
        (pieces, targets), self._waiting = zip(*self._waiting, strict=True), []
        rows, target = Rows.stacked(pieces) if len(pieces) > 1 else pieces[0], np.concatenate(targets)
        count = -(-len(rows) * self.design.dense_width // PIECE_CELLS) or 1
        for piece in rows.pieces(-(-len(rows) // count)):
            sums = self._sums_of(piece, target[: len(piece)])
            if self._sums is None:
                self._sums = Sums._make(each.astype(float, copy=False) for each in sums)
            else:
                for total, more in zip(self._sums, sums, strict=True):
                    total += more
            self.count, target = self.count + len(piece), target[len(piece) :]

    def _sums_of(self, rows: Rows, target: Floats) -> Sums:
        block = self.block(rows, target)
        if not len(self.design.owners):
            return Sums(block.T @ block, np.empty((0, block.shape[1])), np.empty((0, 0)))
        slots = indicators(self.design, rows).astype(block.dtype).T
        return Sums(block.T @ block, slots @ block, (slots @ slots.T).toarray())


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
