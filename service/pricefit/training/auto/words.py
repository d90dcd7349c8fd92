"""Which words of a column with many levels get a weight."""

import numpy as np

from pricefit.model.features.block import NO_COLUMN
from pricefit.model.features.text import TEXT_LEVELS, Text, packed
from pricefit.model.features.words import Words
from pricefit.model.fields import UNSEEN, Fields, Integers

FEWEST_USES, MOST_WORDS, MOST_WORDS_PER_CELL = 3, 500, 24


def common_words(fields: Fields, texts: list[Text]) -> list[Words]:
    """Returns blocks of the commonest words that several levels share. `texts` has one for each categorical field."""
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
    """Builds one field's block. A level with too many of the `chosen` words keeps the rarest, which come last."""
    uses = text.uses[:, chosen].sorted_indices()
    counts = np.diff(uses.indptr)
    levels = np.repeat(np.arange(len(counts)), counts)
    places = np.arange(uses.nnz) - (uses.indptr[1:] - counts.clip(max=MOST_WORDS_PER_CELL))[levels]
    # Two spare places let a new label have more words than any known one.
    of_code = np.full((len(counts) - UNSEEN, min(MOST_WORDS_PER_CELL, counts.max() + 2)), NO_COLUMN, np.int16)
    of_code[levels[places >= 0] - UNSEEN, places[places >= 0]] = uses.indices[places >= 0]
    vocabulary = packed(text.words[each] for each in chosen)
    return Words(np.array(field), vocabulary, of_code)
