"""Feature encoding: rows become the matrix that weights multiply."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from pricefit.model.fields import UNSEEN, Flags, Floats, Integers, Rows

NO_SLOT = -1


@dataclass(frozen=True)
class Design:
    """One column for each number, then a 0/1 column, called a slot, for each level and each kind of gap.

    A row sets at most one slot a field, so training can keep the slots sparse.
    """

    fills: Floats
    """(numeric fields,): what stands in for a missing number."""
    gapped: Integers
    """The numeric fields whose gaps have a slot. These are the first slots."""
    slot_of: Integers
    """Each categorical field's slot for the codes UNSEEN, MISSING, 0, 1, …, one field after another."""
    starts: Integers
    """(categorical fields,): where each field's part of `slot_of` starts."""
    owners: Integers
    """(slots,): each slot's field, counting the numeric fields first."""
    shares: Floats
    """(slots,): the share of training rows that set it. A field's shares are its average level."""

    @cached_property
    def dense_width(self) -> int:
        return len(self.fills)

    @cached_property
    def width(self) -> int:
        return self.dense_width + len(self.owners)

    @property
    def is_slot(self) -> Flags:
        return np.arange(self.width) >= self.dense_width

    @property
    def is_reference(self) -> Flags:
        """(width,): each category's last slot, which its other slots and an intercept make redundant."""
        is_last = (self.owners >= len(self.fills)) & (np.diff(self.owners, append=-1) != 0)
        return np.concatenate([np.zeros(self.dense_width, bool), is_last])

    def dense(self, rows: Rows) -> Floats:
        """(n, dense_width): the columns before the slots."""
        gaps = np.isnan(rows.numbers)
        return np.where(gaps, self.fills, rows.numbers) if np.count_nonzero(gaps) else rows.numbers

    def slots(self, rows: Rows) -> Integers:
        """(n, categorical and gapped fields): the slot that each sets, or NO_SLOT."""
        levels: Integers = self.slot_of[rows.codes + self._zeros]
        if not len(self.gapped):
            return levels
        gaps = np.where(np.isnan(rows.numbers[:, self.gapped]), np.arange(len(self.gapped)), NO_SLOT)
        return np.hstack([levels, gaps])

    def matrix(self, rows: Rows) -> Floats:
        """(n, width). A level with no slot is the average level."""
        dense = self.dense(rows)
        if not len(self.owners):
            return dense
        slots = self.slots(rows)
        matrix = np.zeros((len(rows), self.width + 1))
        matrix[:, : self.dense_width] = dense
        indicators = matrix[:, self.dense_width :]
        indicators[np.arange(len(rows))[:, None], slots] = 1  # NO_SLOT lands in the spare last column
        unknown = slots[:, : len(self.starts)] == NO_SLOT
        if unknown.any() and self.shares.any():
            by_field = np.hstack([np.zeros((len(rows), len(self.fills)), bool), unknown])
            indicators[:, :-1] += by_field[:, self.owners] * self.shares
        return matrix[:, :-1]

    def times(self, kernel: Floats) -> Callable[[Rows], Floats]:
        """The function from rows to `matrix(rows) @ kernel`. It looks the slots' weights up, however many there are."""
        of_dense, of_slots = np.split(kernel, [self.dense_width])
        averages = np.zeros((len(self.fills) + len(self.starts), kernel.shape[1]))
        np.add.at(averages, self.owners, self.shares[:, None] * of_slots)
        return partial(
            self._product, of_dense, np.vstack([of_slots, np.zeros(kernel.shape[1])]), averages[len(self.fills) :]
        )

    def _product(self, of_dense: Floats, of_slots: Floats, averages: Floats, rows: Rows) -> Floats:
        """NO_SLOT finds the last row of `of_slots`, which is zero."""
        if not len(self.owners):
            return self.dense(rows) @ of_dense
        slots = self.slots(rows)
        product: Floats = self.dense(rows) @ of_dense + of_slots.take(slots, axis=0).sum(axis=1)
        if np.count_nonzero(unknown := slots[:, : len(self.starts)] == NO_SLOT):
            product += unknown @ averages
        return product

    @cached_property
    def _zeros(self) -> Integers:
        return self.starts - UNSEEN
