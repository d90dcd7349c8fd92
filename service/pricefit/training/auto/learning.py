"""Learns a design and its penalties from one part of a split table."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pricefit.model.learned import LearnedDesign
from pricefit.model.link import Link
from pricefit.model.sales import Fingerprints
from pricefit.schemas.jobs import JobOptions
from pricefit.schemas.models import Choices
from pricefit.training.auto.additive import additive_design
from pricefit.training.auto.centres import Likeness
from pricefit.training.auto.deflation import DeflatedGram, Deflation
from pricefit.training.auto.evidence import Groups, Shape, Tuned, tune
from pricefit.training.auto.interactions import interactions
from pricefit.training.auto.location import map_kernel
from pricefit.training.auto.pilot import Family, Pilot, families_of, owners_of
from pricefit.training.auto.tempering import suspects, temper
from pricefit.training.encoded import Encoded
from pricefit.training.prior import Prior
from pricefit.training.problem import Problem
from pricefit.training.reduction import Gram
from pricefit.training.split import Parts, Split, distinct_count, sample_of
from pricefit.training.survey import Survey

SAMPLE, FEWEST_FOR_KERNELS = 20_000, 30
CENTRES, ALL_CENTRES = 1_400, 2_100
ROUNDS, JITTER, ACCIDENTAL_COPIES = 2, 1e-6, 5
CHEAP = 2e10
"""Rows × dense width², up to which single precision saves less time than it takes to prepare."""
FINE = 1e-3
"""A fit that leaves less than this share of the variance could be held back by single precision."""
NOTICEABLE = 1.0
"""A group that amounts to fewer free weights than this is not listed among the choices."""


@dataclass(frozen=True)
class Learned:
    encoded: Encoded
    prior: Prior
    choices: Choices

    def problem(self, parts: Parts, options: JobOptions) -> Problem:
        rows = _evidence_in(self.encoded.survey.fingerprints[self.encoded.split.rows_in(parts)])
        return Problem(self.encoded, parts, options, self.prior * (1 / rows))


def learn(survey: Survey, split: Split, part: int, link: Link, with_kernels: bool) -> Learned:
    """Nothing is learned from rows outside that part."""
    chosen, target = split.rows_in((part,)), link.outputs(survey.target)
    rows, places = sample_of(survey, chosen, SAMPLE)
    pilot = Pilot.fit(additive_design(survey.fields, rows, may_warp=link.log), rows, target[places]).tempered()
    found = _likenesses(pilot) if with_kernels and len(rows) >= FEWEST_FOR_KERNELS else {}
    design = replace(pilot.design, kernels=tuple(each.kernel for each in found.values()))
    encoded = Encoded(survey, split, design, target, partial(Gram, design))
    encoded, tuned = _tuned(encoded, part, _with_kernels(pilot, list(found.values())), pilot)
    summary = encoded.summary((part,))
    far = suspects(target[places] - pilot.predict())
    summary, pulled = temper(summary, tuned, design.matrix(rows.take(far)), target[places[far]])
    names = survey.fields.names
    noticed = {name: [names[j] for j in fields] for name, fields in _noticeable(pilot, tuned, found).items()}
    choices = Choices(
        log_target=link.log, weights=design.width + 1, effective_weights=round(tuned.freedom.sum() + 1, 1), **noticed
    )
    return Learned(encoded.with_targets(places[far], pulled, part, summary), tuned.groups.prior, choices)


def _tuned(exact: Encoded, part: int, groups: Groups, pilot: Pilot) -> tuple[Encoded, Tuned]:
    """From sums in single precision, if those are worth it and prove good enough. Else from `exact`'s."""
    assert isinstance(design := exact.design, LearnedDesign)
    rows = _evidence_in(exact.survey.fingerprints[exact.split.rows_in((part,))])
    least = FINE * pilot.target.var()
    if len(exact.target) * design.dense_width**2 > CHEAP and pilot.tuned.error > least:
        quick = replace(exact, reducer=partial(DeflatedGram, Deflation.of(design, pilot.rows, pilot.target)))
        with suppress(np.linalg.LinAlgError):
            if (tuned := tune(quick.summary((part,)), rows, groups, ROUNDS)).error > least:
                return quick, tuned
    return exact, tune(exact.summary((part,)), rows, groups, ROUNDS)


def _evidence_in(fingerprints: Fingerprints) -> float:
    """How many rows these count as. A few copies are an export's accident, but many are sales at a list price."""
    return max(distinct_count(fingerprints), len(fingerprints) / ACCIDENTAL_COPIES)


def _likenesses(pilot: Pilot) -> dict[str, Likeness]:
    """By their names among the version's choices."""
    found = {}
    if location := map_kernel(pilot):
        found["location"] = location
    room = ALL_CENTRES - (len(location.kernel.centres) if location else 0)
    if mixing := interactions(pilot, min(CENTRES, room)):
        found["interactions"] = mixing
    return found


def _with_kernels(pilot: Pilot, likenesses: list[Likeness]) -> Groups:
    """The pilot's groups, and one for each kernel, whose columns come between the curves and the slots.

    A kernel's penalty is its centres' likeness to one another. That makes the fit a Gaussian process's mean,
    in Nyström's approximation.
    """
    additive, start = pilot.tuned.groups, pilot.design.curve_width
    of_column, families, strengths = additive.of_column, additive.families, additive.strengths
    shapes: list[Shape] = []
    for each in likenesses:
        size = len(each.kernel.centres)
        shape = each.kernel.likeness(each.kernel.centres, np.empty((size, size)))
        shape[np.diag_indices(size)] += JITTER
        of_column = np.insert(of_column, start, np.full(size, len(strengths)))
        families, strengths = np.append(families, len(Family) + len(shapes)), np.append(strengths, each.strength)
        shapes.append(Shape.of(slice(start, start := start + size), shape))
    return Groups(of_column, families, strengths, tuple(shapes))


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
