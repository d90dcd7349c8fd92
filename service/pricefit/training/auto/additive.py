"""The features that look at one column at a time: curves, levels and words."""

from collections import Counter
from dataclasses import replace

import numpy as np

from pricefit.model.design import NO_SLOT
from pricefit.model.fields import MISSING, UNSEEN, Field, Fields, Rows
from pricefit.model.learned import LearnedDesign, Words, words_of
from pricefit.training.auto.curves import curves_for
from pricefit.training.slots import Pooling, lay_out

POOLING = Pooling(few_levels=100, fewest_rows=3, width=900)
"""A penalty keeps a rare level from doing harm, so more of them keep a weight than in a plain line."""
TEXT_LEVELS, MOST_WORDS, MOST_WORDS_A_CELL = 30, 500, 24


def additive_design(fields: Fields, rows: Rows, may_warp: bool) -> LearnedDesign:
    """Learned from `rows` alone, with no look at the target."""
    fields = _recounted(fields, rows)
    plain = lay_out(fields, len(rows), POOLING).design
    numbers = plain.dense(rows)
    texts = [j for j, field in enumerate(fields.categorical) if np.count_nonzero(field.counts) > TEXT_LEVELS]
    words, owners = [], plain.owners
    for j, vocabulary in _vocabularies(fields, texts).items():
        words.append(_words(fields.categorical[j], j, vocabulary, first_slot=len(owners)))
        owners = np.append(owners, [len(fields.numeric) + j] * len(vocabulary))
    curves = curves_for(numbers, [may_warp and field.reading.type == "number" for field in fields.numeric])
    # With shares of 0, an unknown level sets no slot. The penalty makes that the average level.
    arrays = (plain.fills, plain.gapped, plain.slot_of, plain.starts, owners, np.zeros(len(owners)))
    return LearnedDesign(*arrays, curves, tuple(words))


def _recounted(fields: Fields, rows: Rows) -> Fields:
    """The fields as they would be had the table held only `rows`."""
    changed = {}
    for field, column in zip(fields.numeric, rows.numbers.T, strict=True):
        known = column[~np.isnan(column)]
        changed[field.name] = {"missing": len(column) - len(known), "median": np.median(known) if len(known) else 0}
    for field, codes in zip(fields.categorical, rows.codes.T, strict=True):
        missing, *counts = np.bincount(codes - MISSING, minlength=len(field.levels) + 1).tolist()
        changed[field.name] = {"missing": missing, "counts": counts}
    features = [field.model_copy(update=changed[field.name]) for field in fields.features]
    return Fields(features=features, target=fields.target)


def _vocabularies(fields: Fields, texts: list[int]) -> dict[int, list[str]]:
    """The commonest words that tie levels together, by categorical field."""
    rows, levels = Counter[tuple[int, str]](), Counter[tuple[int, str]]()
    for j in texts:
        for level, count in zip(fields.categorical[j].levels, fields.categorical[j].counts, strict=True):
            for word in sorted(words_of(level)) if count else ():
                rows[j, word] += count
                levels[j, word] += 1
    useful = [key for key, count in rows.most_common() if count >= POOLING.fewest_rows and levels[key] > 1]
    vocabularies: dict[int, list[str]] = {}
    for j, word in useful[:MOST_WORDS]:
        vocabularies.setdefault(j, []).append(word)
    return vocabularies


def _words(field: Field, index: int, vocabulary: list[str], first_slot: int) -> Words:
    text = np.frombuffer("\n".join(vocabulary).encode(), np.uint8)
    words = Words(np.array(index), np.array(first_slot), text, np.empty(0, int))
    known = [words.slots_of(level)[-MOST_WORDS_A_CELL:] for level in field.levels]
    of_code = np.full((len(known) - UNSEEN, min(MOST_WORDS_A_CELL, max(map(len, known)) + 2)), NO_SLOT, np.int16)
    for slots, row in zip(known, of_code[-UNSEEN:], strict=True):
        row[: len(slots)] = slots
    return replace(words, of_code=of_code)
