"""Splitting a category's labels into words."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
import scipy  # which loads `sparse` only when it is used, so that a restart is quick

from pricefit.model.fields import Integers

WORD = re.compile(r"[^\W_]+(?:\.\d+)?")
TEXT_LEVELS = 30
"""A category with more levels than this is also read as text."""


def words_of(label: str) -> set[str]:
    """Returns the label's words. If it has over two, the first two are also a pair, which is often a make and model."""
    words = WORD.findall(label.casefold())
    return {*words, " ".join(words[:2])} if len(words) > 2 else set(words)


def terms_of(label: str) -> set[str]:
    """Returns every word of the label, and every pair of neighbouring words."""
    words = WORD.findall(label.casefold())
    return {*words, *map(" ".join, pairwise(words))}


@dataclass(frozen=True)
class Text:
    """A categorical field's levels as bags of words. They are split on first use."""

    levels: list[str]
    split: Callable[[str], set[str]]

    @property
    def words(self) -> list[str]:
        return self._index[0]

    @property
    def uses(self) -> scipy.sparse.csr_array:
        """(levels, words): 1 where the level has the word."""
        return self._index[1]

    @cached_property
    def _index(self) -> tuple[list[str], scipy.sparse.csr_array]:
        of_level = [tuple(self.split(level)) for level in self.levels]
        words = sorted(set(chain.from_iterable(of_level)))
        place = {word: number for number, word in enumerate(words)}
        starts = np.cumsum([0, *map(len, of_level)])
        places = np.fromiter(map(place.__getitem__, chain.from_iterable(of_level)), int, starts[-1])
        uses = scipy.sparse.csr_array((np.ones(len(places), int), places, starts), (len(of_level), len(words)))
        return words, uses.sorted_indices()  # a set's order differs between processes


def packed(words: Iterable[str]) -> Integers:
    """Returns the words as an array that a checkpoint can hold: UTF-8 bytes, with one word on each line."""
    return np.frombuffer("\n".join(words).encode(), np.uint8)


def unpacked(array: Integers) -> list[str]:
    return array.tobytes().decode().split("\n") if len(array) else []
