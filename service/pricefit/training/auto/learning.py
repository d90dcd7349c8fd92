"""Learns a design and its penalties from one part of a split table."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pricefit.model.learned import LearnedDesign
from pricefit.model.link import Link
from pricefit.model.sales import Fingerprints
from pricefit.schemas.jobs import JobOptions
from pricefit.schemas.models import Choices
from pricefit.training.auto.additive import Additive
from pricefit.training.auto.centres import Likeness
from pricefit.training.auto.deflation import DeflatedGram, Deflation
from pricefit.training.auto.evidence import Tuned, tune
from pricefit.training.auto.kernels import groups_with, kernels_for
from pricefit.training.auto.pilot import Family, Pilot, families_of, owners_of
from pricefit.training.auto.tempering import suspects, temper
from pricefit.training.encoded import Encoded
from pricefit.training.problem import Problem
from pricefit.training.reduction import Gram, Reducer
from pricefit.training.split import Split, distinct_count, sample_of
from pricefit.training.survey import Survey

SAMPLE, ROUNDS, ACCIDENTAL_COPIES = 20_000, 2, 5
CHEAP = 2e10
"""Rows × dense width², up to which single precision saves less time than it takes to prepare."""
FINE = 1e-3
"""A fit that leaves less than this share of the variance could be held back by single precision."""
NOTICEABLE = 1.0
"""A group that amounts to fewer free weights than this is not listed among the choices."""


@dataclass(frozen=True)
class Learned:
    encoded: Encoded
    part: int
    """The one that it was learned from."""
    tuned: Tuned
    choices: Choices

    def probe(self, options: JobOptions) -> Problem:
        """Its penalties are one update behind the served ones: too near to matter, and already factored."""
        return Problem(self.encoded, (self.part,), options, self.tuned.prior, self.tuned.upper)

    def served(self, options: JobOptions) -> Problem:
        prior = self.tuned.groups.prior * (1 / _evidence_in(self.encoded.survey.fingerprints))
        return Problem(self.encoded, self.encoded.split.everything, options, prior)


@dataclass(frozen=True)
class Learner:
    survey: Survey
    additive: Additive
    link: Link
    with_kernels: bool

    def learn(self, split: Split, part: int) -> Learned:
        """Nothing is learned from rows outside that part."""
        chosen, target = split.rows_in((part,)), self.link.outputs(self.survey.target)
        rows, places = sample_of(self.survey, chosen, SAMPLE)
        pilot = Pilot.fit(self.additive.design(rows, may_warp=self.link.log), rows, target[places]).tempered()
        evidence = _evidence_in(self.survey.fingerprints[chosen])
        found = kernels_for(pilot, evidence) if self.with_kernels else {}
        design = replace(pilot.design, kernels=tuple(each.kernel for each in found.values()))
        groups = groups_with(pilot, list(found.values()))

        def tuned_on(reducer: Callable[[], Reducer]) -> tuple[Encoded, Tuned]:
            encoded = Encoded(self.survey, split, design, target, reducer)
            return encoded, tune(encoded.summary((part,)), evidence, groups, ROUNDS)

        encoded, tuned = _in_enough_precision(tuned_on, design, pilot, len(target))
        far = suspects(target[places] - pilot.predict())
        summary, pulled = temper(encoded.summary((part,)), tuned, design.matrix(rows.take(far)), target[places[far]])
        names = self.survey.fields.names
        noticed = {name: [names[j] for j in fields] for name, fields in _noticeable(pilot, tuned, found).items()}
        effective = round(tuned.freedom.sum() + 1, 1)
        choices = Choices(log_target=self.link.log, weights=design.width + 1, effective_weights=effective, **noticed)
        return Learned(encoded.with_targets(places[far], pulled, part, summary), part, tuned, choices)


def _in_enough_precision(
    tuned_on: Callable[[Callable[[], Reducer]], tuple[Encoded, Tuned]], design: LearnedDesign, pilot: Pilot, rows: int
) -> tuple[Encoded, Tuned]:
    """Single, if that saves time and proves good enough. Else double."""
    least = FINE * pilot.target.var()
    if rows * design.dense_width**2 > CHEAP and pilot.tuned.error > least:
        with suppress(np.linalg.LinAlgError):
            encoded, tuned = tuned_on(partial(DeflatedGram, Deflation.of(design, pilot.rows, pilot.target)))
            if least < tuned.error < np.inf:  # the squares of vast prices overflow
                return encoded, tuned
    return tuned_on(partial(Gram, design))


def _evidence_in(fingerprints: Fingerprints) -> float:
    """How many rows these count as. A few copies are an export's accident, but many are sales at a list price."""
    return max(distinct_count(fingerprints), len(fingerprints) / ACCIDENTAL_COPIES)


def _noticeable(pilot: Pilot, tuned: Tuned, found: dict[str, Likeness]) -> dict[str, list[int]]:
    """The fields whose curves, words or kernels the penalties left some say."""
    owners, families = owners_of(pilot.design), families_of(pilot.design)
    has_say = tuned.freedom > NOTICEABLE
    noticed = {
        name: np.unique(owners[(families == family) & has_say[pilot.tuned.groups.of_column]]).tolist()
        for name, family in (("curves", Family.RAMP), ("words", Family.WORD))
    }
    kernels = zip(found.items(), has_say[len(pilot.tuned.freedom) :], strict=True)
    return noticed | {name: each.fields for (name, each), is_noticed in kernels if is_noticed}
