"""A split table, encoded by one design: as summaries, or row by row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from pricefit.model.design import Design
from pricefit.model.fields import Flags, Floats, Integers, Rows
from pricefit.model.forward import Layer
from pricefit.model.learned import LearnedDesign
from pricefit.model.predictor import Predictor
from pricefit.training.reduction import Gram, Orthogonal, Reducer, is_well_conditioned
from pricefit.training.shards import Heartbeat
from pricefit.training.split import Parts, Split
from pricefit.training.summary import Summary
from pricefit.training.survey import Shard, Survey

CHEAP_QR = 5e8
"""Rows × width², up to which a QR takes no time worth saving."""


@dataclass(frozen=True)
class Encoded:
    survey: Survey
    split: Split
    design: Design
    target: Floats
    """(n,): what is fitted, for each row."""
    amended: Mapping[int, Summary] = field(default_factory=dict)
    """Parts' summaries, if they are already known."""

    def summary(self, parts: Parts) -> Summary:
        return Summary.merged([self.amended.get(part) or self._summaries[part] for part in parts])

    def with_targets(self, places: Integers, targets: Floats, part: int, summary: Summary) -> "Encoded":
        """With new targets for some rows of one part, whose summary is then `summary`."""
        target = self.target.copy()
        target[places] = targets
        return replace(self, target=target, amended={**dict(enumerate(self._summaries)), part: summary})

    def batches(self, parts: Parts) -> Iterator[tuple[Rows, Floats]]:
        """The rows of `parts` and their targets, in the table's order."""
        for share in self._shares:
            yield from share.batches(parts, self.survey.heartbeat)

    def outputs(self, layers: list[Layer], parts: Parts) -> Floats:
        """What `layers` make of the rows of `parts`."""
        work = partial(_outputs, Predictor(self.survey.fields, self.design, layers), parts)
        return np.vstack([outputs for share in self.survey.crew.map(work, self._shares) for outputs in share])

    @cached_property
    def _shares(self) -> list["_Share"]:
        return [_Share(each, self.target[each.place], self.split.parts[each.place]) for each in self.survey.shards]

    @cached_property
    def _summaries(self) -> list[Summary]:
        if isinstance(self.design, LearnedDesign):  # its penalties make up for the lost digits
            return self._reduce(Gram)
        if len(self.target) * self.design.width**2 > CHEAP_QR:
            summaries = self._reduce(Gram)
            if is_well_conditioned(Summary.merged(summaries), self.design):
                return summaries
        return self._reduce(Orthogonal)

    def _reduce(self, method: type[Reducer]) -> list[Summary]:
        totals: dict[int, Summary] = {}
        for summaries in self.survey.crew.map(partial(_summaries, method, self.design), self._shares):
            for part, summary in summaries.items():
                totals[part] = Summary.merged([totals[part], summary]) if part in totals else summary
        return [totals[part] for part in self.split.everything]


@dataclass(frozen=True)
class _Share:
    """A shard, with the target and the part of each of its kept rows."""

    shard: Shard
    target: Floats
    parts: Integers

    def batches(self, parts: Parts, heartbeat: Heartbeat) -> Iterator[tuple[Rows, Floats]]:
        is_wanted = np.isin(self.parts, parts)
        for rows, span in self.shard.batches(heartbeat):
            yield from _chosen(rows, self.target[span], is_wanted[span])


def _summaries(method: type[Reducer], design: Design, share: _Share, heartbeat: Heartbeat) -> dict[int, Summary]:
    reducers = {part: method(design) for part in np.flatnonzero(np.bincount(share.parts)).tolist()}
    for rows, span in share.shard.batches(heartbeat):
        for part, reducer in reducers.items():
            for chosen in _chosen(rows, share.target[span], share.parts[span] == part):
                reducer.add(*chosen)
    return {part: reducer.summary() for part, reducer in reducers.items()}


def _outputs(predictor: Predictor, parts: Parts, share: _Share, heartbeat: Heartbeat) -> list[Floats]:
    return [predictor.outputs(rows) for rows, _ in share.batches(parts, heartbeat)]


def _chosen(rows: Rows, target: Floats, wanted: Flags) -> Iterator[tuple[Rows, Floats]]:
    if wanted.all():
        yield rows, target
    elif wanted.any():
        yield rows.take(np.flatnonzero(wanted)), target[wanted]
