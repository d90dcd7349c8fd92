"""A split table and its features: as sufficient statistics, or row by row."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from pricefit.model.features.encoder import FeatureEncoder
from pricefit.model.fields import Floats, Integers, Rows
from pricefit.model.forward import Layer
from pricefit.model.predictor import Predictor
from pricefit.training.data.profile import Profile, Shard
from pricefit.training.data.shards import Heartbeat, in_threads
from pricefit.training.data.split import Parts, Split
from pricefit.training.linalg.accumulators import Accumulator, GramAccumulator, QRAccumulator, is_well_conditioned
from pricefit.training.linalg.statistics import Statistics

CHEAP_QR = 5e8
"""Rows × width², up to which a QR takes no time worth saving."""
MOST_HELD_CELLS = 2**23


@dataclass(frozen=True)
class EncodedTable:
    profile: Profile
    split: Split
    encoder: FeatureEncoder
    target: Floats
    """(n,): what is fitted, for each row."""
    accumulator: Callable[[], Accumulator] | None = None
    """How to sum the rows. By default, a Gram matrix if the table is large and well-conditioned, and else a QR."""
    amended: Mapping[int, Statistics] = field(default_factory=dict)
    """Parts' statistics, if they are already known."""

    def statistics(self, parts: Parts) -> Statistics:
        return Statistics.merged([self.amended.get(part) or self._totals.statistics[part] for part in parts])

    def with_targets(self, places: Integers, targets: Floats, part: int, statistics: Statistics) -> EncodedTable:
        """A copy with new targets for some rows of one part. `statistics` are that part's, after the change."""
        target = self.target.copy()
        target[places] = targets
        return replace(self, target=target, amended={**self._totals.statistics, part: statistics})

    def batches(self, parts: Parts) -> Iterator[tuple[Rows, Floats]]:
        """The rows of `parts` and their targets, in the table's order."""
        for shard in self._shards:
            for _, rows, target in shard.by_part([parts], self.profile.heartbeat):
                yield rows, target

    def for_each_batch(self, parts: Parts, work: Callable[[slice, Rows, Floats], None]) -> None:
        """Calls `work` from several threads, with each of `batches` and its position among all the rows of `parts`."""

        def run(placed: tuple[_SplitShard, int], heartbeat: Heartbeat) -> None:
            shard, start = placed
            for _, rows, target in shard.by_part([parts], heartbeat):
                work(slice(start, start := start + len(rows)), rows, target)

        starts = accumulate((int(np.isin(shard.parts, parts).sum()) for shard in self._shards), initial=0)
        list(in_threads(run, [*zip(self._shards, starts, strict=False)], self.profile.heartbeat))

    def outputs(self, layers: list[Layer], parts: Parts, encoder: FeatureEncoder | None = None) -> Floats:
        """The outputs of `layers` for the rows of `parts`, from this table's features or from those of `encoder`."""
        predictor = Predictor(self.profile.fields, encoder or self.encoder, layers)
        if parts == (0,) and self._holds_rows:
            return predictor.outputs(Rows.stacked(self._totals.held_out))
        work = partial(_outputs, predictor, parts)
        return np.vstack([outputs for shard in self.profile.pool.map(work, self._shards) for outputs in shard])

    @property
    def _holds_rows(self) -> bool:
        """Whether the held-out rows are kept from the pass that sums them, which saves a pass to price them."""
        cells = self.split.count((0,)) * len(self.profile.fields.features)
        return self.split.held_out == 1 and not self.accumulator and cells <= MOST_HELD_CELLS

    @cached_property
    def _shards(self) -> list[_SplitShard]:
        is_stored = self.target is self.profile.target
        return [
            _SplitShard(each, self.split.parts[each.place], None if is_stored else self.target[each.place])
            for each in self.profile.shards
        ]

    @cached_property
    def _totals(self) -> _Totals:
        if self.accumulator:
            return self._accumulate(self.accumulator)
        if len(self.target) * self.encoder.width**2 > CHEAP_QR:
            totals = self._accumulate(partial(GramAccumulator, self.encoder))
            if is_well_conditioned(Statistics.merged([*totals.statistics.values()]), self.encoder):
                return totals
        return self._accumulate(partial(QRAccumulator, self.encoder))

    def _accumulate(self, accumulator: Callable[[], Accumulator]) -> _Totals:
        by_part, held_out = whole = _Totals({}, [])
        for piece in self.profile.pool.map(partial(_accumulated, accumulator, self._holds_rows), self._shards):
            held_out += piece.held_out
            for part, statistics in piece.statistics.items():
                by_part[part] = Statistics.merged([by_part[part], statistics]) if part in by_part else statistics
        return whole


class _Totals(NamedTuple):
    statistics: dict[int, Statistics]
    """By part."""
    held_out: list[Rows]


@dataclass(frozen=True)
class _SplitShard:
    """A shard, with the part of each of its kept rows."""

    shard: Shard
    parts: Integers
    target: Floats | None
    """None if it is the table's own target, so that it need not be sent to another trainer."""

    def by_part(self, groups: Iterable[Parts], heartbeat: Heartbeat) -> Iterator[tuple[Parts, Rows, Floats]]:
        """From each batch, the rows and targets of each of `groups`."""
        flags, start = {group: np.isin(self.parts, group, kind="sort") for group in groups}, 0
        for batch in self.shard.batches(heartbeat):
            span = slice(start, start := start + len(batch.rows))
            target = batch.target if self.target is None else self.target[span]
            for group, is_wanted in flags.items():
                if (wanted := is_wanted[span]).all():
                    yield group, batch.rows, target
                elif wanted.any():
                    yield group, batch.rows.take(np.flatnonzero(wanted)), target[wanted]


def _accumulated(
    accumulator: Callable[[], Accumulator], hold: bool, shard: _SplitShard, heartbeat: Heartbeat
) -> _Totals:
    accumulators, held_out = {part: accumulator() for part in np.flatnonzero(np.bincount(shard.parts)).tolist()}, []
    for (part,), rows, target in shard.by_part([(part,) for part in accumulators], heartbeat):
        accumulators[part].add(rows, target)
        if hold and part == 0:
            held_out.append(rows)
    return _Totals({part: each.statistics() for part, each in accumulators.items()}, held_out)


def _outputs(predictor: Predictor, parts: Parts, shard: _SplitShard, heartbeat: Heartbeat) -> list[Floats]:
    return [predictor.outputs(rows) for _, rows, _ in shard.by_part([parts], heartbeat)]
