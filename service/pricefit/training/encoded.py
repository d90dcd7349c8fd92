"""A split table, encoded by one design: as summaries, or row by row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pricefit.model.design import Design
from pricefit.model.fields import Flags, Floats, Integers, Rows
from pricefit.model.forward import Layer
from pricefit.model.learned import LearnedDesign
from pricefit.model.predictor import Predictor
from pricefit.training.reduction import Gram, Orthogonal, Reducer, is_well_conditioned
from pricefit.training.shards import in_parallel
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
        for shard in self.survey.shards:
            yield from self._batches(parts, shard)

    def outputs(self, layers: list[Layer], parts: Parts) -> Floats:
        """What `layers` make of the rows of `parts`."""
        predictor = Predictor(self.survey.fields, self.design, layers)

        def of_shard(shard: Shard) -> list[Floats]:
            return [predictor.outputs(rows) for rows, _ in self._batches(parts, shard)]

        return np.vstack([outputs for shard in in_parallel(of_shard, self.survey.shards) for outputs in shard])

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
        def of_shard(shard: Shard) -> list[Reducer]:
            reducers = [method(self.design) for _ in self.split.everything]
            for rows, span in self.survey.spans(shard):
                for part, reducer in enumerate(reducers):
                    for chosen in _chosen(rows, self.target[span], self.split.parts[span] == part):
                        reducer.add(*chosen)
            return reducers

        totals: dict[int, Summary] = {}
        for reducers in in_parallel(of_shard, self.survey.shards):
            for part, reducer in enumerate(reducers):
                if reducer.count:
                    totals[part] = Summary.merged([*([totals[part]] if part in totals else []), reducer.summary()])
        return [totals[part] for part in self.split.everything]

    def _batches(self, parts: Parts, shard: Shard) -> Iterator[tuple[Rows, Floats]]:
        for rows, span in self.survey.spans(shard):
            yield from _chosen(rows, self.target[span], self.split.rows_in(parts, span))


def _chosen(rows: Rows, target: Floats, wanted: Flags) -> Iterator[tuple[Rows, Floats]]:
    if wanted.all():
        yield rows, target
    elif wanted.any():
        yield rows.take(np.flatnonzero(wanted)), target[wanted]
