"""Accumulators: each takes rows a batch at a time, and gives their sufficient statistics."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy import linalg

from pricefit.model.features.encoder import FeatureEncoder
from pricefit.model.features.matrix import FeatureMatrix
from pricefit.model.fields import Floats, Rows
from pricefit.training.linalg.statistics import Statistics, add_product, triangle

FEWEST_CELLS, MOST_CELLS = 2**21, 2**24
DENSE = 1 / 16
"""If more than this share of the sparse cells are set, multiplying them as a dense matrix is faster."""
SMALLEST_EIGENVALUE = 1e-6
"""If the dense columns' correlation matrix has no smaller eigenvalue, a Gram matrix gives weights to ten digits."""


class Accumulator(Protocol):
    def add(self, rows: Rows, target: Floats) -> None: ...

    def statistics(self) -> Statistics: ...


class _Shifted:
    """Lays rows out as [1 | dense − shift | y − shift]. The shift is the first batch's mean, to limit cancellation."""

    def __init__(self, encoder: FeatureEncoder) -> None:
        self.encoder, self.count = encoder, 0
        self.shift: Floats = np.zeros(encoder.dense_width + 1)

    def shifted(self, columns: Floats, target: Floats) -> Floats:
        if not self.count:
            self.shift = np.append(columns.mean(axis=0), target.mean())
        block = np.empty((len(target), len(self.shift) + 1), order="F" if columns.flags.fnc else "C")
        block[:, 0] = 1
        np.subtract(columns, self.shift[:-1], out=block[:, 1:-1])
        block[:, -1] = target - self.shift[-1]
        return block


class QRAccumulator(_Shifted):
    """Keeps R of the rows' QR decomposition. It is accurate on any table, at ten times `GramAccumulator`'s cost."""

    def __init__(self, encoder: FeatureEncoder) -> None:
        super().__init__(encoder)
        self.factor: Floats = np.empty((0, encoder.width + 2))

    def add(self, rows: Rows, target: Floats) -> None:
        self.factor = triangle(np.vstack([self.factor, triangle(self.shifted(self.encoder.toarray(rows), target))]))
        self.count += len(target)

    def statistics(self) -> Statistics:
        mean = self.shift + self.factor[0, 1:] / self.factor[0, 0]
        return Statistics.from_root(self.count, mean, self.factor[1:, 1:] / np.sqrt(self.count))


class Sums(NamedTuple):
    """The Gram matrix in three blocks: shifted × shifted columns, sparse × shifted, and sparse × sparse."""

    dense: Floats
    mixed: Floats
    sparse: Floats


class GramAccumulator(_Shifted):
    """Keeps the sums of products, sparsely where it can. This squares the table's condition number."""

    def __init__(self, encoder: FeatureEncoder) -> None:
        super().__init__(encoder)
        self._sums: Sums | None = None
        self._waiting: list[tuple[Rows, Floats]] = []

    def add(self, rows: Rows, target: Floats) -> None:
        """Buffers the rows until there are as many as columns, since each update touches the whole Gram matrix."""
        self._waiting.append((rows, target))
        if sum(len(target) for _, target in self._waiting) >= self.encoder.width:
            self._add_waiting()

    def statistics(self) -> Statistics:
        """Returns the statistics of all the rows added. It releases the sums, so it can be called only once."""
        self._add_waiting()
        assert self._sums, "Statistics need rows"
        (dense, mixed, sparse), self._sums = self._sums, None
        covariance = np.block(
            [
                [dense[1:-1, 1:-1], mixed[:, 1:-1].T, dense[1:-1, -1:]],
                [mixed[:, 1:-1], sparse, mixed[:, -1:]],
                [dense[-1:, 1:-1], mixed[:, -1:].T, dense[-1:, -1:]],
            ]
        )
        covariance /= self.count
        mean = np.concatenate([dense[1:-1, 0], mixed[:, 0], dense[-1:, 0]]) / self.count
        add_product(covariance, mean[None], -mean[None])
        return Statistics(self.count, np.insert(self.shift, -1, np.zeros(len(sparse))) + mean, covariance)

    def _add_waiting(self) -> None:
        if not self._waiting:
            return
        (pieces, targets), self._waiting = zip(*self._waiting, strict=True), []
        rows, target = Rows.stacked(pieces) if len(pieces) > 1 else pieces[0], np.concatenate(targets)
        cells = min(max(3 * self.encoder.width**2, FEWEST_CELLS), MOST_CELLS)
        count = -(-len(rows) * self.encoder.width // cells)
        for piece in rows.pieces(-(-len(rows) // count)):
            sums = self._sums_of(piece, target[: len(piece)])
            if self._sums is None:
                self._sums = sums
            else:
                for total, more in zip(self._sums, sums, strict=True):
                    total += more
            self.count, target = self.count + len(piece), target[len(piece) :]

    def dense_sums(self, rows: Rows, target: Floats) -> tuple[FeatureMatrix, Floats, Floats]:
        """Returns the rows' features, their shifted dense columns, and the Gram matrix of those columns."""
        x = self.encoder.encode(rows)
        block = self.shifted(x.dense, target)
        return x, block, block.T @ block

    def _sums_of(self, rows: Rows, target: Floats) -> Sums:
        x, block, dense = self.dense_sums(rows, target)
        sparse = x.sparse_part(self.encoder.sparse_width).astype(block.dtype).T
        if is_full := sparse.nnz >= DENSE * len(rows) * self.encoder.sparse_width:
            sparse = sparse.toarray()
        among = sparse @ sparse.T
        return Sums(dense, (sparse @ block).astype(float), (among if is_full else among.toarray()).astype(float))


def is_well_conditioned(statistics: Statistics, encoder: FeatureEncoder) -> bool:
    """Whether `GramAccumulator` kept enough digits. Only the dense columns can cause it to lose them."""
    varied = np.flatnonzero(statistics.spread[: encoder.dense_width])
    spread = statistics.spread[varied]
    correlation = statistics.covariance[np.ix_(varied, varied)] / spread / spread[:, None]
    return not linalg.lapack.dpotrf(correlation - SMALLEST_EIGENVALUE * np.eye(len(varied)))[1]
