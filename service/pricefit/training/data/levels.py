"""Which levels get a weight of their own."""

from dataclasses import dataclass

import numpy as np

from pricefit.errors import quoted
from pricefit.model.features.block import NO_COLUMN
from pricefit.model.features.encoder import FeatureEncoder
from pricefit.model.features.numbers import Numbers
from pricefit.model.features.one_hot import OneHot
from pricefit.model.fields import MISSING, UNSEEN, Field, Fields, Integers
from pricefit.schemas.common import Note


@dataclass(frozen=True)
class Pooling:
    few_levels: int = 50
    """A column with no more levels than this keeps them all, as the textbook has it."""
    fewest_rows: int = 10
    """In other columns, a weight fitted to fewer rows than this would be mostly noise."""
    width: int = 2_500
    """The table's factor grows with the square of the encoded width, and the time to solve it with the cube."""


PLAIN = Pooling()


@dataclass(frozen=True)
class Levels:
    block: OneHot
    names: list[str]
    """The names of the block's columns, such as "town=Aston"."""
    notes: list[Note]


def plain_encoder(fields: Fields, levels: Levels) -> FeatureEncoder:
    """A column for each number and for each level."""
    return FeatureEncoder.of(Numbers(np.array([field.median for field in fields.numeric], float)), levels.block)


def one_hot_for(fields: Fields, rows: int, pooling: Pooling = PLAIN) -> Levels:
    """A column for every level that has enough rows, one for the rest of its field, and one for its gaps."""
    gapped = [j for j, field in enumerate(fields.numeric) if field.missing and field.reading.type != "date"]
    names = [f"{fields.numeric[j].name}=(missing)" for j in gapped]
    owners, counts = list(gapped), [fields.numeric[j].missing for j in gapped]
    room = pooling.width - len(fields.numeric) - len(gapped) - 2 * len(fields.categorical)
    lookups, notes = [], []
    for j, (field, own) in enumerate(zip(fields.categorical, _own_levels(fields, pooling, room), strict=True)):
        lookup = np.full(len(field.levels) - UNSEEN, NO_COLUMN)
        for label, codes, count in _groups(field, own):
            lookup[codes - UNSEEN] = len(names)
            names.append(f"{field.name}={label}")
            owners.append(len(fields.numeric) + j)
            counts.append(count)
        if len(rest := _rest(field, own)):  # a new level is one more of the rare ones
            lookup[[0, *(np.flatnonzero(np.equal(field.counts, 0)) - UNSEEN)]] = lookup[rest[0] - UNSEEN]
        lookups.append(lookup)
        notes += _pooling_note(field, len(own))
    block = OneHot(
        gapped=np.array(gapped, int),
        column_of=np.concatenate([np.empty(0, int), *lookups]),
        starts=np.cumsum([0, *map(len, lookups)])[:-1],
        fields=np.array(owners, int),
        shares=np.array(counts, float) / rows,
    )
    return Levels(block, names, notes)


def _own_levels(fields: Fields, pooling: Pooling, room: int) -> list[Integers]:
    """Each categorical field's codes that keep a column: the commonest, as far as there is `room`."""
    counts = [np.array(field.counts, int) for field in fields.categorical]
    eligible = [
        np.where((each >= pooling.fewest_rows) | (np.count_nonzero(each) <= pooling.few_levels), each, 0)
        for each in counts
    ]
    flat = np.concatenate([np.empty(0, int), *eligible])
    flat[np.argsort(-flat, kind="stable")[max(room, 0) :]] = 0
    return [np.flatnonzero(part) for part in np.split(flat, np.cumsum([len(each) for each in counts]))[:-1]]


def _groups(field: Field, own: Integers) -> list[tuple[str, Integers, int]]:
    """Each column's label, codes and rows.

    The commonest comes last. A field's columns sum to one, so the last is the one that the intercept makes
    redundant, and the others are then measured against it.
    """
    counts = np.array(field.counts, int)
    rest = _rest(field, own)
    groups = sorted(((field.levels[code], np.array([code]), counts[code]) for code in own), key=lambda g: g[0])
    groups += [("(other)", rest, counts[rest].sum()), ("(missing)", np.array([MISSING]), field.missing)]
    commonest = groups.pop(int(np.argmax([count for _, _, count in groups])))
    return [group for group in (*groups, commonest) if group[2]]


def _rest(field: Field, own: Integers) -> Integers:
    return np.setdiff1d(np.flatnonzero(field.counts), own)


def _pooling_note(field: Field, own: int) -> list[Note]:
    levels = np.count_nonzero(field.counts)
    if own == levels:
        return []
    message = (
        f'Column {quoted(field.name)} has {levels:,} levels. The rarest {levels - own:,} share one weight, "(other)".'
    )
    return [Note(code="rare_levels_pooled", message=message, column=field.name)]
