"""A stored table seen through a version's fields: rows, targets and fingerprints."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pricefit.errors import InvalidError, quoted
from pricefit.model.fields import MISSING, UNSEEN, Field, Fields, Floats, Integers, Rows, UnseenLabels
from pricefit.schemas import remedies
from pricefit.tables.parse.cells import name_key, number_text
from pricefit.tables.table import Chunk, Table

Fingerprints = NDArray[np.uint64]

BATCH_ROWS = 8_192


@dataclass(frozen=True)
class Examples:
    rows: Rows
    target: Floats
    """(n,): the price, or the class's code."""


class Sales:
    """The rows of a table that have a target. The table need not be the one that the fields came from."""

    def __init__(self, table: Table, fields: Fields) -> None:
        self.table, self.fields = table, fields
        self._numeric = [*fields.numeric, *([] if fields.classes else [fields.target])]
        self._categorical = [*fields.categorical, *([fields.target] if fields.classes else [])]
        for field in self._numeric:
            self._require_alike(field)
        self._labelled = [field for field in self._categorical if table.reading(field.name).type == "category"]
        self._numbered = [field for field in self._categorical if field not in self._labelled]
        self._recodings = [_recoding(field, table.levels(field.name)) for field in self._labelled]
        self._salts = np.array([*map(_salt, fields.names), _salt("")], np.uint64)

    def batches(self, span: range | None = None) -> Iterator[Examples]:
        """Yields the rows that have a target, from the whole table or only from the rows in `span`."""
        numbers = [field.name for field in (*self._numeric, *self._numbered)]
        for chunk in self.table.chunks(numbers, [field.name for field in self._labelled], BATCH_ROWS, span):
            codes, unseen_labels = self._codes(chunk)
            p, q = len(self.fields.numeric), len(self.fields.categorical)
            rows = Rows(chunk.numbers[:, :p], codes[:, :q], {at: s for at, s in unseen_labels.items() if at[1] < q})
            if self.fields.classes:
                target = np.where(codes[:, q] == MISSING, np.nan, codes[:, q])
            else:
                target = chunk.numbers[:, p].copy()
            present = np.flatnonzero(~np.isnan(target))
            if len(present) == len(rows):
                yield Examples(rows, target)
            elif len(present):
                yield Examples(rows.take(present), target[present])

    def fingerprints(self, batch: Examples) -> Fingerprints:
        """Returns a 64-bit hash of each row's features and target. Versions store these, so it must never change."""
        p = batch.rows.numbers.shape[1]
        blocks = (batch.rows.numbers.T, batch.rows.codes.T.astype(np.float64), batch.target[None])
        total = np.zeros(len(batch.target), np.uint64)
        for block, salts in zip(blocks, (self._salts[:p], self._salts[p:-1], self._salts[-1:]), strict=True):
            bits = block.view(np.uint64)
            # A round number's low bits are all zero, and a product modulo 2⁶⁴ loses high bits, so those are mixed in.
            folded = bits >> 32
            folded ^= bits
            total += np.einsum("j,jn->n", salts, folded)
        return total

    def _require_alike(self, field: Field) -> None:
        reading = self.table.reading(field.name)
        for ours, theirs in ((field.reading.unit, reading.unit), (field.reading.currency, reading.currency)):
            if ours and theirs and ours != theirs:
                message = f"Column {quoted(field.name)} is in {theirs}, but was in {ours} in training. Convert it."
                raise InvalidError(message, "wrong_unit", column=field.name)
        if reading.type != field.reading.type:
            finding = f"Column {quoted(field.name)} must hold {field.reading.type}s, as it did in training."
            advice = remedies.retype(finding, "To read it that way", field.name, field.reading.type)
            raise advice.invalid("wrong_column_type", column=field.name)

    def _codes(self, chunk: Chunk) -> tuple[Integers, UnseenLabels]:
        codes = np.empty((len(chunk.numbers), len(self._categorical)), np.int32)
        places = {field.name: j for j, field in enumerate(self._categorical)}
        unseen_labels = UnseenLabels()
        for field, recoding, stored in zip(self._labelled, self._recodings, chunk.codes.T, strict=True):
            j, labels = places[field.name], self.table.levels(field.name)
            codes[:, j] = recoding[stored]
            unseen_labels |= {(int(row), j): labels[stored[row]] for row in np.flatnonzero(codes[:, j] == UNSEEN)}
        for field, numbers in zip(self._numbered, chunk.numbers.T[len(self._numeric) :], strict=True):
            distinct, stored = np.unique(numbers, return_inverse=True)
            values = [None if np.isnan(number) else number for number in distinct.tolist()]
            j = places[field.name]
            codes[:, j] = _recoding(field, values)[stored]
            unseen_labels |= {
                (int(row), j): number_text(float(numbers[row])) for row in np.flatnonzero(codes[:, j] == UNSEEN)
            }
        return codes, unseen_labels


def translated(rows: Rows, source: Fields, target: Fields) -> Rows:
    """Converts rows from the `source` fields to the `target` fields, whose features must all be in `source`."""
    place = {name_key(each.name): j for fields in (source.numeric, source.categorical) for j, each in enumerate(fields)}
    codes, unseen_labels = np.empty((len(rows), len(target.categorical)), int), UnseenLabels()
    for j, field in enumerate(target.categorical):
        stored, labels = (
            rows.codes[:, place[name_key(field.name)]],
            source.categorical[place[name_key(field.name)]].levels,
        )
        codes[:, j] = _recoding(field, labels)[stored]
        unseen_labels |= {(int(row), j): labels[stored[row]] for row in np.flatnonzero(codes[:, j] == UNSEEN)}
    return Rows(rows.numbers[:, [place[name_key(field.name)] for field in target.numeric]], codes, unseen_labels)


def places_among(wanted: Fingerprints, known: Fingerprints) -> Integers:
    """Returns the index in `known` of each of `wanted`, or −1. `np.isin` is ten times slower on a million hashes."""
    places, order, lookups = np.full(len(wanted), -1), np.argsort(known), np.argsort(wanted)
    if len(known):
        found = order[np.searchsorted(known[order], wanted[lookups]).clip(max=len(known) - 1)]
        places[lookups] = np.where(known[found] == wanted[lookups], found, -1)
    return places


def digest_of(table: Table) -> str:
    """Returns a hash of the table's size and column summaries, which is the same if its file is uploaded again."""
    summary = [str(table.rows), *(column.model_dump_json() for column in table.columns)]
    return hashlib.sha256("".join(summary).encode()).hexdigest()[:16]


def _recoding(field: Field, values: list[str] | list[float | None]) -> Integers:
    """Returns the field's code for each value. MISSING is appended, so that a stored code of −1 maps to it."""
    if values == field.levels and all(field.counts):
        return np.append(np.arange(len(values)), MISSING)
    return np.array([*(field.code(field.reading.read(value)) for value in values), MISSING])


def _salt(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name_key(name).encode(), digest_size=8).digest()) | 1
