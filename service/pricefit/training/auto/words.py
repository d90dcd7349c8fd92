"""Which words of a column with many levels get a weight."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from scipy import sparse

from pricefit.model.features.block import NO_COLUMN
from pricefit.model.features.words import Words, words_of
from pricefit.model.fields import UNSEEN, Fields, Integers

TEXT_LEVELS, FEWEST_USES, MOST_WORDS, MOST_WORDS_A_CELL = 30, 3, 500, 24


@dataclass(frozen=True)
class Text:
    """A categorical field's levels, which are split into words at most once, however often features are chosen."""

    levels: list[str]

    @property
    def words(self) -> list[str]:
        return self._index[0]

    @property
    def uses(self) -> sparse.csr_array:
        """(levels, words): 1 where the level has the word."""
        return self._index[1]

    @cached_property
    def _index(self) -> tuple[list[str], sparse.csr_array]:
        of_level = [tuple(words_of(level)) for level in self.levels]
        words = sorted(set(chain.from_iterable(of_level)))
        place = {word: number for number, word in enumerate(words)}
        starts = np.cumsum([0, *map(len, of_level)])
        places = np.fromiter(map(place.__getitem__, chain.from_iterable(of_level)), int, starts[-1])
        return words, sparse.csr_array((np.ones(len(places), int), places, starts), (len(of_level), len(words)))


def common_words(fields: Fields, texts: list[Text]) -> list[Words]:
    """The commonest words that tie levels together. `texts` has one entry for each categorical field."""
    rows = {}
    for j, (field, text) in enumerate(zip(fields.categorical, texts, strict=True)):
        if np.count_nonzero(counts := np.array(field.counts)) > TEXT_LEVELS:
            rows[j] = np.where(np.sign(counts) @ text.uses > 1, counts @ text.uses, 0)
    flat = np.concatenate([np.empty(0, int), *rows.values()])
    chosen = np.argsort(-flat, kind="stable")[: min(MOST_WORDS, np.count_nonzero(flat >= FEWEST_USES))]
    found, start = [], 0
    for j, counts in rows.items():
        if len(own := chosen[(start <= chosen) & (chosen < start + len(counts))] - start):
            found.append(_words(texts[j], j, own))
        start += len(counts)
    return found


def _words(text: Text, field: int, chosen: Integers) -> Words:
    """A level with too many of the chosen words keeps the rarest, which are the last."""
    uses = text.uses[:, chosen].sorted_indices()
    counts = np.diff(uses.indptr)
    levels = np.repeat(np.arange(len(counts)), counts)
    places = np.arange(uses.nnz) - (uses.indptr[1:] - counts.clip(max=MOST_WORDS_A_CELL))[levels]
    # Two spare places let a new label have more words than any known one.
    of_code = np.full((len(counts) - UNSEEN, min(MOST_WORDS_A_CELL, counts.max() + 2)), NO_COLUMN, np.int16)
    of_code[levels[places >= 0] - UNSEEN, places[places >= 0]] = uses.indices[places >= 0]
    vocabulary = np.frombuffer("\n".join(text.words[each] for each in chosen).encode(), np.uint8)
    return Words(np.array(field), vocabulary, of_code)
