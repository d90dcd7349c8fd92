"""The numbers inside a text, such as those of "760.0HP", "18 year old" and "2h 50m"."""

import re
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pricefit.model.arrays import NUMPY_OPS
from pricefit.model.features.block import InputBlock
from pricefit.model.features.text import unpacked
from pricefit.model.fields import UNSEEN, Floats, Integers, Rows

NUMBER_AND_UNIT = re.compile(r"([0-9]{1,12}(?:,[0-9]{3}){0,3}(?:\.[0-9]+)?) ?([a-z]+|%)?")


@dataclass(frozen=True)
class TextNumbers(InputBlock):
    field: Integers
    """Scalar: the index of the categorical field."""
    keys: Integers
    """Each number's unit, as `text.packed` stores it. Numbers with none of those units are "#0", "#1", … in order."""
    of_code: Floats
    """(2 + levels, keys): the numbers of the codes UNSEEN, MISSING, 0, 1, …"""

    def encode(self, rows: Rows, xp: Any = NUMPY_OPS) -> Any:
        numbers = xp.take(self.of_code, rows.codes[:, int(self.field)] - UNSEEN, axis=0)
        for label, places in rows.unseen_in(int(self.field)).items():
            found = keyed(numbers_in(label), self._keys)
            numbers[places] = [found.get(key, np.nan) for key in self._keys]
        return numbers

    @cached_property
    def _keys(self) -> list[str]:
        return unpacked(self.keys)


def numbers_in(label: str) -> list[tuple[float, str]]:
    """Returns each number in the label, with the word that follows it as its unit."""
    return [(float(number.replace(",", "")), unit) for number, unit in NUMBER_AND_UNIT.findall(label.lower())]


def keyed(numbers: list[tuple[float, str]], units: Container[str]) -> dict[str, float]:
    """Returns the first number that has each of `units`. Numbers with any other unit get the keys "#0", "#1", …"""
    others = (number for number, unit in numbers if unit not in units)
    with_units = {unit: number for number, unit in reversed(numbers) if unit in units}
    return with_units | {f"#{place}": number for place, number in enumerate(others)}
