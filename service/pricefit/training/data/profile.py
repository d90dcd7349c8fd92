"""The table's profile: each field's range and levels, and each row's target and fingerprint."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise

import numpy as np

from pricefit.errors import InvalidError
from pricefit.model.data.classes import classes_of
from pricefit.model.data.sales import Examples, Fingerprints, Sales
from pricefit.model.data.where import rows_with_target
from pricefit.model.fields import MISSING, Field, Fields, Flags, Floats, Integers, Rows
from pricefit.schemas.jobs import JobOptions
from pricefit.tables.parse.cells import ColumnParser
from pricefit.tables.table import Table
from pricefit.training.data.shards import Heartbeat, ShardPool, shards_of

MOST_SAMPLED, FEWEST_SAMPLED, SAMPLED_CELLS = 24_000, 2_000, 1_000_000
FAR_OFF = 0.001
"""At most this share of the values at each end of a column can count as far off."""


@dataclass(frozen=True)
class Shard:
    """A range of the table's rows, which any trainer can read."""

    sales: Sales
    span: range
    kept: Flags
    """For each of its rows that has a target, whether the row is kept for training."""
    place: slice
    """Where its kept rows are in the profile's `target`."""

    def batches(self, heartbeat: Heartbeat) -> Iterator[Examples]:
        """Its kept rows, a batch at a time."""
        seen = 0
        for batch in self.sales.batches(self.span):
            heartbeat()
            kept = self.kept[seen : (seen := seen + len(batch.rows))]
            yield batch if kept.all() else Examples(batch.rows.take(np.flatnonzero(kept)), batch.target[kept])


@dataclass(frozen=True)
class Profile:
    sales: Sales
    sizes: dict[range, int]
    """How many rows have a target, in each shard's span."""
    sample: Examples
    """Rows from all over the table."""
    sampled: Integers
    """Their places in `all_targets`."""
    all_targets: Floats
    """The price or the class's code of each row that has one, in the table's order."""
    all_fingerprints: Fingerprints
    kept: Flags
    """Which of those rows are trained on or held out. `target`, `fingerprints` and `groups` have only these."""
    pool: ShardPool
    all_groups: Fingerprints
    """Equal for rows that are one sale, and for identical rows. A split never parts them."""
    rows_per_sale: float = 1
    """How many different rows a sale has, on average."""

    @property
    def fields(self) -> Fields:
        return self.sales.fields

    @cached_property
    def target(self) -> Floats:
        return self.all_targets if self.kept.all() else self.all_targets[self.kept]

    @cached_property
    def fingerprints(self) -> Fingerprints:
        return self.all_fingerprints if self.kept.all() else self.all_fingerprints[self.kept]

    @cached_property
    def groups(self) -> Fingerprints:
        return self.all_groups if self.kept.all() else self.all_groups[self.kept]

    def column(self, name: str) -> Floats:
        """Any column of the table, as numbers or as codes with NaN for gaps, in every row that has a target."""
        return self.sales.table.values(name)[rows_with_target(self.sales.table, self.fields)]

    def keeping(self, kept: Flags) -> Profile:
        target = _measured(self.fields.target, self.all_targets[kept])
        sales = Sales(self.sales.table, self.fields.model_copy(update={"target": target}))
        left = np.flatnonzero(kept[self.sampled])
        sample = Examples(self.sample.rows.take(left), self.sample.target[left])
        return replace(self, kept=kept, sales=sales, sample=sample, sampled=self.sampled[left])

    @cached_property
    def shards(self) -> list[Shard]:
        kept = np.split(self.kept, np.cumsum([*self.sizes.values()])[:-1])
        places = pairwise(accumulate((int(np.count_nonzero(each)) for each in kept), initial=0))
        return [
            Shard(self.sales, span, own, slice(*place))
            for span, own, place in zip(self.sizes, kept, places, strict=True)
        ]

    def batches(self) -> Iterator[tuple[Rows, slice]]:
        """Each batch's kept rows, and their place in `target`."""
        start = 0
        for shard in self.shards:
            for batch in shard.batches(self.pool.heartbeat):
                yield batch.rows, slice(start, start := start + len(batch.rows))

    def heartbeat(self) -> None:
        self.pool.heartbeat()


def profile_table(table: Table, options: JobOptions, pool: ShardPool) -> Profile:
    draft, spans = Sales(table, _draft_fields(table, options)), shards_of(table.rows)
    present = (
        len(rows_with_target(table, draft.fields))
        if options.where
        else table.rows - table.column(options.target).missing
    )
    share = np.clip(SAMPLED_CELLS // len(draft.fields.features), FEWEST_SAMPLED, MOST_SAMPLED) / max(present, 1)
    pieces, sampled, sizes, count = [], [], {}, 0
    target, fingerprints = np.empty(table.rows), np.empty(table.rows, np.uint64)
    for span, piece in zip(spans, pool.map(partial(_ShardProfile, draft, share), spans), strict=True):
        sizes[span] = piece.hand_over(target[count:], fingerprints[count:])
        pieces.append(piece)
        sampled += [count + places for places in piece.sampled]
        count += sizes[span]
    target, fingerprints = target[:count], fingerprints[:count]
    samples = [each for piece in pieces for each in piece.samples]
    sample = Examples(Rows.stacked([each.rows for each in samples]), np.concatenate([each.target for each in samples]))
    measured = {
        field.name: field
        for field in (*_numeric(draft.fields, pieces, sample.rows), *_categorical(draft.fields, pieces))
    }
    features = [measured[field.name] for field in draft.fields.features]
    if all(field.missing == len(target) for field in features):
        raise InvalidError("Every feature is empty in the rows that have a target.", "no_features")
    fields = Fields(
        features=features,
        target=_measured(draft.fields.target, target),
        unused=draft.fields.unused,
        time=options.time,
        directions=dict.fromkeys(options.increasing, 1) | dict.fromkeys(options.decreasing, -1),
    )
    return Profile(
        Sales(table, fields),
        sizes,
        sample,
        np.concatenate(sampled),
        target,
        fingerprints,
        np.ones(len(target), bool),
        pool,
        fingerprints,
    )


def _draft_fields(table: Table, options: JobOptions) -> Fields:
    """Fields that can read the table, and know nothing more of it yet."""
    names, target = options.features or [], _draft(table, options.target)
    if options.traits.always_classifies or target.is_category:
        classes = classes_of(table, options.target)
        reading = target.reading if target.is_category else ColumnParser(type="category")
        target = Field(name=options.target, reading=reading, levels=classes, counts=[1] * len(classes))
    unused = [column.name for column in table.columns if column.name not in names]
    return Fields(features=[_draft(table, name) for name in names], target=target, unused=unused)


def _draft(table: Table, name: str) -> Field:
    levels = table.levels(name) if table.reading(name).type == "category" else []
    return Field(name=name, reading=table.reading(name), levels=levels, counts=[1] * len(levels))


def _measured(target: Field, values: Floats) -> Field:
    if target.is_category:
        return _changed(target, counts=np.bincount(values.astype(int), minlength=len(target.levels)).tolist())
    return _changed(target, low=values.min(), high=values.max(), mean=values.mean())


def _changed(field: Field, **changes: object) -> Field:
    return Field.model_validate({"name": field.name, "reading": field.reading, "levels": field.levels} | changes)


class _ShardProfile:
    """One shard's targets and fingerprints, its fields' extremes and counts, and a sample of its rows."""

    def __init__(self, sales: Sales, share: float, span: range, heartbeat: Heartbeat) -> None:
        """`share` of its rows are sampled."""
        width, random = len(sales.fields.numeric), np.random.default_rng(span.start)
        self.low, self.high, self.gaps = np.full(width, np.nan), np.full(width, np.nan), np.zeros(width, int)
        self.counts = [np.zeros(len(field.levels) + 1, int) for field in sales.fields.categorical]
        self.targets, self.fingerprints, self.samples, self.sampled, count = [], [], [], [], 0
        for batch in sales.batches(span):
            heartbeat()
            self._count(batch.rows)
            self.targets.append(batch.target)
            self.fingerprints.append(sales.fingerprints(batch))
            sampled = np.sort(random.permutation(len(batch.target))[: max(1, int(share * len(batch.target)))])
            self.sampled.append(count + sampled)
            count += len(batch.target)
            self.samples.append(Examples(batch.rows.take(sampled), batch.target[sampled]))

    def hand_over(self, target: Floats, fingerprints: Fingerprints) -> int:
        """Moves its targets and fingerprints to the start of these arrays, to free their memory. Returns how many."""
        count = sum(map(len, self.targets))
        for arrays, whole in ((self.targets, target), (self.fingerprints, fingerprints)):
            np.concatenate([whole[:0], *arrays], out=whole[:count])
            arrays.clear()
        return count

    def _count(self, rows: Rows) -> None:
        low = rows.numbers.min(axis=0)
        if np.isnan(low).any():
            self.gaps += np.isnan(rows.numbers).sum(axis=0)
            low = np.fmin.reduce(rows.numbers)
        self.low, self.high = np.fmin(self.low, low), np.fmax(self.high, np.fmax.reduce(rows.numbers))
        for counts, codes in zip(self.counts, rows.codes.T, strict=True):
            counts += np.bincount(codes - MISSING, minlength=len(counts))


def _numeric(fields: Fields, pieces: list[_ShardProfile], rows: Rows) -> list[Field]:
    low = np.nan_to_num(np.fmin.reduce([piece.low for piece in pieces]))
    high = np.nan_to_num(np.fmax.reduce([piece.high for piece in pieces]))
    gaps = np.sum([piece.gaps for piece in pieces], axis=0)
    sample = np.sort(rows.numbers.T)  # NaN sorts last
    places, last = np.arange(len(sample)), np.isfinite(sample).sum(axis=1) - 1
    medians = np.fmax(sample[places, last // 2], low)
    # A value is far off if it is three times as far from the median as all but FAR_OFF of the others.
    ends = np.floor(FAR_OFF * (last + 1)).astype(int)
    inner = sample[places, ends], sample[places, last - ends]
    limits = [np.where(each == medians, np.nan, medians + 3 * (each - medians)) for each in inner]
    usual = [*zip(np.fmax(low, limits[0]), np.fmin(high, limits[1]), strict=True)]
    return [
        _changed(field, missing=int(gaps[j]), low=low[j], high=high[j], median=medians[j], usual=usual[j])
        for j, field in enumerate(fields.numeric)
    ]


def _categorical(fields: Fields, pieces: list[_ShardProfile]) -> list[Field]:
    totals = (np.sum(counts, axis=0).tolist() for counts in zip(*(piece.counts for piece in pieces), strict=True))
    return [
        _changed(field, missing=counts[0], counts=counts[1:])
        for field, counts in zip(fields.categorical, totals, strict=True)
    ]
