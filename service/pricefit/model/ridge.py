"""Sparse ridge regression with cross-validation, for columns with any number of levels and words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from pricefit.model.features.effects import Effect
from pricefit.model.features.text import TEXT_LEVELS, Text, packed
from pricefit.model.fields import MISSING, UNSEEN, Floats, Integers

LEVEL_PENALTY, TERM_PENALTY = 3.0, 1.0
"""In units of rows: a level with this many rows gets half of its mean residual as its weight."""
FEWEST_ROWS = 2
"""A level with one row gets no weight of its own, since that weight would reveal the sale's price."""
TOLERANCE, MOST_ITERATIONS = 3e-3, 40


class Basis(Protocol):
    """The columns that one field gives to a regression."""

    @property
    def x(self) -> sparse.csr_array:
        """(rows, columns)"""

    @property
    def penalty(self) -> sparse.csr_array:
        """(columns, columns): P, for the penalty wᵀ·P·w."""


@dataclass(frozen=True)
class LevelBasis:
    """A category's columns: one shared by all new and rare levels, one for each other level, and one for each term."""

    field: int
    of_code: sparse.csr_array
    """(2 + levels, columns)"""
    terms: Integers
    """The words and pairs of words, as `text.packed` stores them."""
    first_term: int
    x: sparse.csr_array
    penalty: sparse.csr_array

    @classmethod
    def of(cls, field: int, codes: Integers, text: Text, with_levels: bool = True) -> LevelBasis:
        """`codes` holds each row's code. Unless `with_levels` is set, every level is treated as a new one."""
        counts = np.bincount(codes - UNSEEN, minlength=len(text.levels) - UNSEEN)
        has_own = (counts >= FEWEST_ROWS) & (with_levels | (np.arange(len(counts)) == MISSING - UNSEEN))
        columns = np.where(has_own, np.cumsum(has_own), 0)
        of_code = sparse.csr_array((np.ones(len(counts)), columns, np.arange(len(counts) + 1)))
        first_term = of_code.shape[1]
        penalties, terms = np.full(of_code.shape[1], LEVEL_PENALTY), []
        if np.count_nonzero(counts) > TEXT_LEVELS:
            shared = np.flatnonzero(np.sign(counts[-UNSEEN:]) @ text.uses >= FEWEST_ROWS)
            uses = sparse.vstack([sparse.csr_array((-UNSEEN, len(shared))), text.uses[:, shared]], "csr")
            uses = sparse.diags_array(np.diff(uses.indptr).clip(1) ** -0.5) @ uses
            of_code, terms = sparse.hstack([of_code, uses], "csr"), [text.words[each] for each in shared]
            penalties = np.append(penalties, np.full(len(shared), TERM_PENALTY))
        return cls(
            field,
            of_code,
            packed(terms),
            first_term,
            of_code[codes - UNSEEN],
            sparse.diags_array(penalties, format="csr"),
        )

    def effect(self, weights: Floats) -> Effect:
        return Effect(np.array(self.field), self.of_code @ weights, self.terms, weights[self.first_term :].copy())


@dataclass(frozen=True)
class Ridge:
    intercept: float
    weights: list[Floats]
    """Each basis's weights, fitted to all the rows."""
    held_out: Floats
    """(rows, bases): each basis's effect on each row, from weights that were fitted without the row's fold."""

    @classmethod
    def fit(cls, bases: Sequence[Basis], y: Floats, folds: Integers, most_entries: float = np.inf) -> Ridge:
        """Solves the fit to all the rows and the fits that leave out each fold together, by conjugate gradients.

        If the bases have more than `most_entries` nonzero entries, only as many of the first rows as fit are used.
        """
        count = round(len(y) * min(1, most_entries / max(1, sum(each.x.nnz for each in bases))))
        x = sparse.hstack([each.x[:count] for each in bases], "csr", np.float32)
        penalty = sparse.block_diag([each.penalty for each in bases], "csr", np.float32)
        is_seen = (folds[:count, None] != np.arange(folds.max() + 2)).astype(np.float32)
        shape, unit, transposed = (x.shape[1], is_seen.shape[1]), float(y.std()) or 1, x.T

        def normal_product(flat: Floats) -> Floats:
            weights = flat.reshape(shape)
            return np.ravel(transposed @ (is_seen * (x @ weights)) + penalty @ weights)

        right = np.ravel(transposed @ (is_seen * ((y[:count] - y.mean()) / unit).astype(np.float32)[:, None]))
        # Dividing each equation by the root of its diagonal makes the tolerance as strict for rare levels.
        squares = sparse.csr_array((x.data**2, x.indices, x.indptr), x.shape)
        scale = np.ravel(squares.T @ is_seen + penalty.diagonal()[:, None]) ** -0.5
        system = LinearOperator((len(right),) * 2, lambda flat: scale * normal_product(scale * flat), dtype=np.float32)
        solution = scale * cg(system, scale * right, rtol=TOLERANCE, maxiter=MOST_ITERATIONS)[0]
        weights = np.split(unit * solution.reshape(shape).astype(float), np.cumsum([b.x.shape[1] for b in bases])[:-1])
        rows = np.arange(len(y))
        held_out = np.column_stack([(basis.x @ own)[rows, folds] for basis, own in zip(bases, weights, strict=True)])
        return cls(float(y.mean()), [own[:, -1] for own in weights], held_out)
