"""A first look at the table: each field's range and levels, and each row's target and fingerprint."""

from dataclasses import dataclass

import numpy as np

from pricefit.errors import InvalidError
from pricefit.model.classes import classes_of
from pricefit.model.fields import MISSING, Field, Fields, Floats, Integers, Rows
from pricefit.model.sales import Fingerprints, Sales
from pricefit.schemas.jobs import JobOptions
from pricefit.tables.cells import Reading
from pricefit.tables.table import Table

MEDIAN_SAMPLE = 20_000


@dataclass(frozen=True)
class Survey:
    sales: Sales
    target: Floats
    """(n,): the price or the class's code of each row that has one, in the table's order."""
    fingerprints: Fingerprints

    @property
    def fields(self) -> Fields:
        return self.sales.fields


def survey(table: Table, options: JobOptions) -> Survey:
    draft = Sales(table, _draft_fields(table, options))
    tally = _Tally(draft.fields, stride=table.rows // MEDIAN_SAMPLE + 1)
    targets, fingerprints = [], []
    for batch in draft.batches():
        tally.add(batch.rows)
        targets.append(batch.target)
        fingerprints.append(draft.fingerprints(batch))
    target = np.concatenate(targets)
    measured = {field.name: field for field in (*tally.numeric(), *tally.categorical())}
    features = [measured[field.name] for field in draft.fields.features]
    if all(field.missing == len(target) for field in features):
        raise InvalidError("Every feature is empty in the rows that have a target.", "no_features")
    fields = Fields(features=features, target=_measured(draft.fields.target, target), unused=draft.fields.unused)
    return Survey(Sales(table, fields), target, np.concatenate(fingerprints))


def _draft_fields(table: Table, options: JobOptions) -> Fields:
    """Fields that can read the table, and know nothing more of it yet."""

    def draft(name: str, reading: Reading, levels: list[str] | None = None) -> Field:
        if levels is None:
            levels = table.levels(name) if reading.type == "category" else []
        return Field(name=name, reading=reading, levels=levels, counts=[1] * len(levels))

    names, reading = options.features or [], table.reading(options.target)
    if options.kind == "logistic" or reading.type == "category":
        reading = reading if reading.type == "category" else Reading(type="category")
        target = draft(options.target, reading, classes_of(table, options.target))
    else:
        target = draft(options.target, reading)
    unused = [column.name for column in table.columns if column.name not in names]
    return Fields(features=[draft(name, table.reading(name)) for name in names], target=target, unused=unused)


def _measured(target: Field, values: Floats) -> Field:
    if target.is_category:
        return _changed(target, counts=np.bincount(values.astype(int), minlength=len(target.levels)).tolist())
    return _changed(target, low=values.min(), high=values.max(), median=np.median(values))


def _changed(field: Field, **changes: object) -> Field:
    return Field.model_validate({"name": field.name, "reading": field.reading, "levels": field.levels} | changes)


class _Tally:
    """Running extremes and counts, and every `stride`th row for the medians."""

    def __init__(self, fields: Fields, stride: int) -> None:
        self.fields, self.stride = fields, stride
        self.low = np.full(len(fields.numeric), np.inf)
        self.high = np.full(len(fields.numeric), -np.inf)
        self.gaps = np.zeros(len(fields.numeric), int)
        self.sample: list[Floats] = []
        self.counts: list[Integers] = [np.zeros(len(field.levels) + 1, int) for field in fields.categorical]

    def add(self, rows: Rows) -> None:
        low = rows.numbers.min(axis=0)
        if (gapped := np.isnan(low)).any():
            self.gaps[gapped] += np.isnan(rows.numbers[:, gapped]).sum(axis=0)
            low = np.fmin.reduce(rows.numbers)
        self.low = np.fmin(self.low, low)
        self.high = np.fmax(self.high, np.fmax.reduce(rows.numbers))
        self.sample.append(rows.numbers[:: self.stride].copy())
        for counts, codes in zip(self.counts, rows.codes.T, strict=True):
            counts += np.bincount(codes - MISSING, minlength=len(counts))

    def numeric(self) -> list[Field]:
        sample = np.sort(np.vstack(self.sample).T)  # NaN sorts last
        low, high = np.nan_to_num([self.low, self.high], posinf=0, neginf=0)
        middles = (np.isfinite(sample).sum(axis=1) - 1) // 2
        medians = np.fmax(sample[np.arange(len(sample)), middles], low)
        return [
            _changed(field, missing=int(self.gaps[j]), low=low[j], high=high[j], median=medians[j])
            for j, field in enumerate(self.fields.numeric)
        ]

    def categorical(self) -> list[Field]:
        return [
            _changed(field, missing=int(counts[0]), counts=counts[1:].tolist())
            for field, counts in zip(self.fields.categorical, self.counts, strict=True)
        ]
