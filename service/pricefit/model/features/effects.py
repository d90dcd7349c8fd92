"""Target encoding: a category with many levels becomes one column, the effect of its level and words on the price."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.features.block import DenseBlock
from pricefit.model.features.text import terms_of, unpacked
from pricefit.model.fields import UNSEEN, Floats, Integers, Rows


@dataclass(frozen=True)
class Effect(DenseBlock):
    field: Integers
    """Scalar: the index of the categorical field."""
    of_code: Floats
    """(2 + levels,): the effects of the codes UNSEEN, MISSING, 0, 1, …"""
    terms: Integers
    """The words and pairs of words, as `text.packed` stores them."""
    term_weights: Floats
    """A label that was never seen adds the sum of its k known terms' weights, divided by √k."""

    @property
    def width(self) -> int:
        return 1

    def encode(self, rows: Rows, xp: Any = NUMPY_OPS) -> Any:
        effects = xp.take(self.of_code, rows.codes[:, int(self.field)] - UNSEEN)
        for label, places in rows.unseen_in(int(self.field)).items():
            if known := sorted(self._place_of[term] for term in terms_of(label) if term in self._place_of):
                effects[places] += self.term_weights[known].sum() / math.sqrt(len(known))
        return effects[:, None]

    @cached_property
    def _place_of(self) -> dict[str, int]:
        return _places(self.terms.tobytes())


@lru_cache(maxsize=8)
def _places(terms: bytes) -> dict[str, int]:
    """Returns each term's index. It is cached so that the partial models share one copy of a large vocabulary."""
    return {term: place for place, term in enumerate(unpacked(np.frombuffer(terms, np.uint8)))}
