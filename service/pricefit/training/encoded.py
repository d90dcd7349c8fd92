"""A split table, encoded by one design: as summaries, or row by row."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from pricefit.model.design import Design
from pricefit.model.fields import Floats, Integers, Rows
from pricefit.model.forward import Layer
from pricefit.model.predictor import Predictor
from pricefit.training.reduction import Gram, Orthogonal, Reducer, is_well_conditioned
from pricefit.training.shards import Heartbeat
from pricefit.training.split import Parts, Split
from pricefit.training.summary import Summary
from pricefit.training.survey import Shard, Survey

CHEAP_QR = 5e8
"""Rows × width², up to which a QR takes no time worth saving."""
MOST_HELD_CELLS = 2**23


@dataclass(frozen=True)
class Encoded:
    survey: Survey
    split: Split
    design: Design
    target: Floats
    """(n,): what is fitted, for each row."""
    reducer: Callable[[], Reducer] | None = None
    """For a design whose penalties make up for lost digits. Otherwise the table's condition decides."""
    amended: Mapping[int, Summary] = field(default_factory=dict)
    """Parts' summaries, if they are already known."""

    def summary(self, parts: Parts) -> Summary:
        return Summary.merged([self.amended.get(part) or self._reduction.summaries[part] for part in parts])

    def with_targets(self, places: Integers, targets: Floats, part: int, summary: Summary) -> "Encoded":
        """With new targets for some rows of one part, whose summary is then `summary`."""
        target = self.target.copy()
        target[places] = targets
        return replace(self, target=target, amended={**self._reduction.summaries, part: summary})

    def batches(self, parts: Parts) -> Iterator[tuple[Rows, Floats]]:
        """The rows of `parts` and their targets, in the table's order."""
        for share in self._shares:
            for _, rows, target in share.by_part([parts], self.survey.heartbeat):
                yield rows, target

    def outputs(self, layers: list[Layer], parts: Parts) -> Floats:
        """What `layers` make of the rows of `parts`."""
        predictor = Predictor(self.survey.fields, self.design, layers)
        if parts == (0,) and self._holds_rows:
            return predictor.outputs(Rows.stacked(self._reduction.held_out))
        work = partial(_outputs, predictor, parts)
        return np.vstack([outputs for share in self.survey.crew.map(work, self._shares) for outputs in share])

    @property
    def _holds_rows(self) -> bool:
        """Whether the held-out rows are kept from the pass that reduces them, which saves a pass to price them."""
        cells = self.split.count((0,)) * len(self.survey.fields.features)
        return self.split.held_out == 1 and not self.reducer and cells <= MOST_HELD_CELLS

    @cached_property
    def _shares(self) -> list["_Share"]:
        is_stored = self.target is self.survey.target
        return [
            _Share(each, self.split.parts[each.place], None if is_stored else self.target[each.place])
            for each in self.survey.shards
        ]

    @cached_property
    def _reduction(self) -> "_Reduction":
        if self.reducer:
            return self._reduce(self.reducer)
        if len(self.target) * self.design.width**2 > CHEAP_QR:
            reduction = self._reduce(partial(Gram, self.design))
            if is_well_conditioned(Summary.merged([*reduction.summaries.values()]), self.design):
                return reduction
        return self._reduce(partial(Orthogonal, self.design))

    def _reduce(self, reducer: Callable[[], Reducer]) -> "_Reduction":
        totals, held_out = whole = _Reduction({}, [])
        for piece in self.survey.crew.map(partial(_reduced, reducer, self._holds_rows), self._shares):
            held_out += piece.held_out
            for part, summary in piece.summaries.items():
                totals[part] = Summary.merged([totals[part], summary]) if part in totals else summary
        return whole


class _Reduction(NamedTuple):
    summaries: dict[int, Summary]
    """By part."""
    held_out: list[Rows]


@dataclass(frozen=True)
class _Share:
    """A shard, with the part of each of its kept rows."""

    shard: Shard
    parts: Integers
    target: Floats | None
    """Unless it is the table's own, which another trainer need not be sent."""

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


def _reduced(reducer: Callable[[], Reducer], hold: bool, share: _Share, heartbeat: Heartbeat) -> _Reduction:
    reducers, held_out = {part: reducer() for part in np.flatnonzero(np.bincount(share.parts)).tolist()}, []
    for (part,), rows, target in share.by_part([(part,) for part in reducers], heartbeat):
        reducers[part].add(rows, target)
        if hold and part == 0:
            held_out.append(rows)
    return _Reduction({part: each.summary() for part, each in reducers.items()}, held_out)


def _outputs(predictor: Predictor, parts: Parts, share: _Share, heartbeat: Heartbeat) -> list[Floats]:
    return [predictor.outputs(rows) for _, rows, _ in share.by_part([parts], heartbeat)]
