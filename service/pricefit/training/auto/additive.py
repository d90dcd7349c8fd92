"""The features that look at one column at a time: curves, levels and words."""

from collections import Counter
from dataclasses import replace

import numpy as np

from pricefit.model.design import NO_SLOT
from pricefit.model.fields import MISSING, UNSEEN, Field, Fields, Floats, Rows
from pricefit.model.learned import Curves, LearnedDesign, Words, words_of
from pricefit.training.slots import Pooling, lay_out

POOLING = Pooling(few_levels=100, fewest_rows=3, width=900)
"""A penalty keeps a rare level from doing harm, so more of them keep a weight than in a plain line."""
MOST_RAMPS = 500
TAIL = 0.01
"""The share of rows at each end of a column that count as beyond its usual range."""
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
    curves = _curves(numbers, [may_warp and field.reading.type == "number" for field in fields.numeric])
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


def _curves(numbers: Floats, may_warp: list[bool]) -> Curves:
    scale = np.array([_scale(column, warp) for column, warp in zip(numbers.T, may_warp, strict=True)])
    warped = np.arcsinh(numbers / scale)
    spread = np.where(np.ptp(warped, axis=0) > 0, warped.std(axis=0), np.inf)
    gain, offset = 1 / spread, -warped.mean(axis=0) / spread
    u = warped * gain + offset
    low, high = np.quantile(u, TAIL, axis=0, method="lower"), np.quantile(u, 1 - TAIL, axis=0, method="higher")
    low, high = np.where(low < high, [low, high], [u.min(axis=0), u.max(axis=0)])
    none = np.empty(0)
    bare = Curves(scale, gain, offset, low, high, none.astype(int), none, none, none)
    count = int(np.clip(2.5 * len(u) ** (1 / 3), 2, max(2, MOST_RAMPS // max(1, u.shape[1]))))
    knots = [_knots(column, count) for column in bare.trends(numbers).T]
    owners = np.repeat(np.arange(len(knots)), [len(each[1:]) for each in knots]).astype(int)
    feet, widths = (np.concatenate([none, *parts]) for parts in ([k[:-1] for k in knots], map(np.diff, knots)))
    # Equal penalties on ramps of these heights make the curve a random walk, half in rank and half in value.
    heights = np.sqrt((1 / np.bincount(owners)[owners] + widths / np.bincount(owners, widths)[owners]) / 2)
    return replace(bare, owners=owners, feet=feet, slopes=heights / widths, heights=heights)


def _scale(column: Floats, may_warp: bool) -> float:
    """The warp that leaves an amount least skewed, if it clearly beats none."""
    straight = 1e4 * (float(np.abs(column).max()) or 1)
    if not may_warp or column.min() < 0 or len(np.unique(column)) < 3:
        return straight
    middle = float(np.median(column[column > 0]))
    scales = [straight, middle, middle / 3, *([middle / 100] if column.min() > 0 else [])]
    return min(scales, key=lambda scale: _skew(np.arcsinh(column / scale)) + 0.3 * (scale == straight))


def _skew(values: Floats) -> float:
    z = (values - values.mean()) / (values.std() or 1)
    return abs(float(np.mean(z * z * z)))


def _knots(column: Floats, count: int) -> Floats:
    """At quantiles, but a value that many rows share takes up no more than one ramp's worth."""
    values, counts = np.unique(column, return_counts=True)
    if len(values) <= count + 1:
        return values if len(values) > 2 else values[:0]
    ranks = np.cumsum(np.minimum(counts, len(column) / count))
    knots: Floats = np.unique(values[np.searchsorted(ranks, np.linspace(0, ranks[-1], count + 1))])
    return knots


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
