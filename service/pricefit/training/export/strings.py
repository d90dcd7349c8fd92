"""Labels, words and dates in TensorFlow's string ops. Python's own string methods cannot go into a graph.

In a session's graph `==` compares the tensors themselves and not their values, so this package uses `tf.equal`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from pricefit.model.features.block import NO_COLUMN, Block
from pricefit.model.features.effects import Effect
from pricefit.model.features.text import unpacked
from pricefit.model.features.text_numbers import NUMBER_AND_UNIT, TextNumbers
from pricefit.model.features.words import Words
from pricefit.model.fields import MISSING, UNSEEN, Field, Rows
from pricefit.tables.parse.cells import NO_LEVEL, level_key

WORD = r"[\pL\pN]+(?:\.\p{Nd}+)?"
"""`features.text.WORD`, as RE2 spells it."""


def codes_of(field: Field, labels: tf.Tensor) -> tf.Tensor:
    """Returns each label's code, by an exact match or else ignoring case and spacing. A blank or "n/a" is MISSING."""
    exact = {level: code for code, level in enumerate(field.levels) if field.counts[code]}
    loose = {level_key(level): code for level, code in exact.items()}
    loose = dict.fromkeys(NO_LEVEL, MISSING) | loose
    tidied = tf.strings.regex_replace(
        tf.strings.strip(tf.strings.regex_replace(_casefolded(labels), r"\s+", " ")), r"\.$", ""
    )
    codes = _looked_up(exact, labels, UNSEEN)
    return tf.where(tf.equal(codes, UNSEEN), _looked_up(loose, tidied, UNSEEN), codes)


def days_of(dates: tf.Tensor) -> tf.Tensor:
    """Converts dates like "2024-07-31" to days since 1970-01-01. "" gives NaN, and any other text fails the call."""
    is_valid = tf.strings.regex_full_match(dates, r"(\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01]))?")
    with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(is_valid), ["A date must be YYYY-MM-DD"])]):
        text = tf.where(tf.equal(dates, ""), "1970-01-01", dates)
    year, month, day = (
        tf.strings.to_number(tf.strings.substr(text, *at), tf.float64) for at in ((0, 4), (5, 2), (8, 2))
    )
    days = _first_day(year, month) + day - 1
    exists = days < _first_day(year, month + 1)
    with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(exists), ["That month has no such day"])]):
        return tf.where(tf.equal(dates, ""), np.float64(np.nan), days)


def _first_day(year: tf.Tensor, month: tf.Tensor) -> tf.Tensor:
    """The month's first day, in days since 1970-01-01. Years are counted from March, which puts the leap day last."""
    year, month = year + (month - 3) // 12, (month - 3) % 12
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 - 719_468


def reading_labels(block: Block, labels: Sequence[tf.Tensor]) -> Block:
    """Returns a copy of the block that encodes an unseen level from its label, in TensorFlow's string ops.

    `labels` has one tensor for each categorical field. A block that does not read text is returned as it is.
    """
    if not isinstance(block, Words | Effect | TextNumbers):
        return block
    field, read = int(block.field), _READERS[type(block)]

    class ReadingLabels(type(block)):  # type: ignore[misc]
        def encode(self, rows: Rows, xp: Any) -> Any:
            own = read(block, labels[field])
            return tf.where(
                tf.equal(rows.codes[:, field, None], UNSEEN), own, tf.cast(super().encode(rows, xp), own.dtype)
            )

    reading: Block = ReadingLabels(**{name: getattr(block, name) for name in block.__dataclass_fields__})
    return reading


def _word_columns(block: Words, labels: tf.Tensor) -> tf.Tensor:
    words = _matches(WORD, _casefolded(labels), 3)
    pair = tf.where(tf.equal(words[:, 2:3], ""), "", words[:, :1] + " " + words[:, 1:2])
    places = _distinct_places(unpacked(block.vocabulary), tf.concat([words, pair], 1))
    places = tf.pad(places, [(0, 0), (0, block.entries)], constant_values=block.width)[:, : block.entries]
    return tf.ensure_shape(tf.where(tf.equal(places, block.width), np.int64(NO_COLUMN), places), [None, block.entries])


def _effect(block: Effect, labels: tf.Tensor) -> tf.Tensor:
    words = _matches(WORD, _casefolded(labels), 1)
    places = _distinct_places(unpacked(block.terms), tf.concat([words, words[:, :-1] + " " + words[:, 1:]], 1))
    count = tf.reduce_sum(tf.cast(places < len(block.term_weights), tf.float64), axis=1, keepdims=True)
    total = tf.reduce_sum(tf.gather(np.append(block.term_weights, 0), places), axis=1, keepdims=True)
    return total / tf.sqrt(tf.maximum(count, 1)) + block.of_code[0]


def _text_numbers(block: TextNumbers, labels: tf.Tensor) -> tf.Tensor:
    keys, pattern = unpacked(block.keys), NUMBER_AND_UNIT.pattern
    found = _matches(pattern, tf.strings.lower(labels, "utf-8"), 1)
    digits, units = (tf.strings.regex_replace(found, pattern, part) for part in (r"\1", r"\2"))
    numbers = tf.strings.to_number(
        tf.where(tf.equal(found, ""), "nan", tf.strings.regex_replace(digits, ",", "")), tf.float64
    )
    is_other = tf.not_equal(found, "") & tf.reduce_all(tf.not_equal(units[..., None], keys), axis=2)
    place = tf.strings.as_string(tf.cumsum(tf.cast(is_other, tf.int32), axis=1, exclusive=True))
    is_key = tf.equal(tf.where(is_other, "#" + place, units)[..., None], keys)
    is_first = is_key & tf.equal(tf.cumsum(tf.cast(is_key, tf.int32), axis=1), 1)
    totals = tf.reduce_sum(tf.where(is_first, numbers[..., None], np.float64(0)), axis=1)
    return tf.ensure_shape(tf.where(tf.reduce_any(is_key, axis=1), totals, np.float64(np.nan)), [None, len(keys)])


_READERS: dict[type, Any] = {Words: _word_columns, Effect: _effect, TextNumbers: _text_numbers}


def _casefolded(labels: tf.Tensor) -> tf.Tensor:
    """Does what `str.casefold` does, for all but a few rare letters."""
    lower = tf.strings.lower(labels, "utf-8")
    return tf.strings.regex_replace(tf.strings.regex_replace(lower, "ß", "ss"), "ς", "σ")


def _matches(pattern: str, texts: tf.Tensor, fewest: int) -> tf.Tensor:
    """Returns each text's matches of `pattern` as (n, at least `fewest`), padded with empty strings."""
    marked = tf.strings.regex_replace(texts, f"(?s)({pattern})|.", "\\1\t")
    matches = tf.strings.split(tf.strings.regex_replace(marked, "^\t+|(\t)\t+", "\\1"), "\t").to_tensor("")
    return tf.pad(matches, [(0, 0), (0, fewest)], constant_values="")


def _distinct_places(vocabulary: list[str], words: tf.Tensor) -> tf.Tensor:
    """Returns the sorted, distinct vocabulary indices of each row's words, padded with `len(vocabulary)`."""
    places = tf.sort(_looked_up({word: place for place, word in enumerate(vocabulary)}, words, len(vocabulary)))
    is_repeat = tf.equal(places, tf.pad(places[:, :-1], [(0, 0), (1, 0)], constant_values=-1))
    return tf.sort(tf.where(is_repeat, np.int64(len(vocabulary)), places))


def _looked_up(table: Mapping[str, int], keys: tf.Tensor, default: int) -> tf.Tensor:
    entries = {"\t": default} | dict(table)  # TensorFlow's table may not be empty
    initializer = tf.lookup.KeyValueTensorInitializer(list(entries), tf.constant(list(entries.values()), tf.int64))
    return tf.lookup.StaticHashTable(initializer, default).lookup(keys)
