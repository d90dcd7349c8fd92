"""The problems of `auto`, whose features and penalties are learned from the table."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pricefit.model.features.encoder import FeatureEncoder
from pricefit.model.link import Link
from pricefit.model.sales import Fingerprints
from pricefit.schemas.jobs import JobOptions
from pricefit.schemas.models import Choices
from pricefit.training.auto.additive import Family, FeatureChooser
from pricefit.training.auto.evidence import Tuned, tune
from pricefit.training.auto.huber import largest_errors, pull_in
from pricefit.training.auto.kernels.centres import KernelChoice
from pricefit.training.auto.kernels.choice import groups_with, kernels_for
from pricefit.training.auto.outliers import screen
from pricefit.training.auto.pilot import PilotFit
from pricefit.training.data.encoded import EncodedTable
from pricefit.training.data.profile import Profile
from pricefit.training.data.split import Split, distinct_count, sample_of, split, unsplit
from pricefit.training.linalg.accumulators import GramAccumulator
from pricefit.training.plain import plain_problems
from pricefit.training.problem import Problem, may_whiten
from pricefit.training.problems import Problems

SAMPLE, ROUNDS, ACCIDENTAL_COPIES = 20_000, 2, 5
REPRESENTATIVE = 0.25
"""With no more than this share held out at random, the other rows teach features as good as all of them would."""
NOTICEABLE = 1.0
"""A group with fewer effective degrees of freedom than this is not listed among the choices."""


def auto_problems(everything: Profile, options: JobOptions) -> Problems:
    """Each fold's features are learned without the rows that it is measured on."""
    chooser = FeatureChooser(everything.fields)
    screening = screen(everything, chooser)
    profile, link = screening.profile, screening.link
    if screening.is_exact_line:
        plain = plain_problems(profile, options)
        choices = Choices(weights=len(plain.names), effective_weights=len(plain.final.factor.kept) + 1)
        return replace(plain, notes=screening.notes + plain.notes, link=link, choices=choices)
    parts = split(profile, options)
    options = parts.resolved(options)
    learn = partial(_learn, profile, chooser, link, may_whiten(options))
    learned = [learn(parts.against(part), 1) for part in range(parts.held_out)]
    is_representative = len(learned) == 1 and parts.share <= REPRESENTATIVE and not options.split_by
    final = learned[0] if is_representative else learn(unsplit(len(profile.target)), 0)
    folds = [each.as_fold(options) for each in learned]
    return Problems(final.as_final(options), folds, [], screening.notes, link, final.choices)


@dataclass(frozen=True)
class _Learned:
    encoded: EncodedTable
    part: int
    """The one that it was learned from."""
    tuned: Tuned
    choices: Choices

    def as_fold(self, options: JobOptions) -> Problem:
        """Its penalties are one update behind the final ones: too near to matter, and already factored."""
        return Problem(self.encoded, (self.part,), options, self.tuned.penalty, self.tuned.upper)

    def as_final(self, options: JobOptions) -> Problem:
        penalty = self.tuned.groups.penalty * (1 / _effective_rows(self.encoded.profile.fingerprints))
        return Problem(self.encoded, self.encoded.split.everything, options, penalty)


def _learn(
    profile: Profile, chooser: FeatureChooser, link: Link, with_kernels: bool, parts: Split, part: int
) -> _Learned:
    """Nothing is learned from rows outside that part."""
    chosen, target = parts.rows_in((part,)), link.outputs(profile.target)
    rows, places = sample_of(profile, chosen, SAMPLE)
    pilot = PilotFit.of(chooser.features(rows, may_warp=link.log), rows, target[places]).with_huber_loss()
    count = _effective_rows(profile.fingerprints[chosen])
    kernels = kernels_for(pilot, count) if with_kernels else {}
    encoder = FeatureEncoder.of(*pilot.features.encoder.blocks, *(each.kernel for each in kernels.values()))
    encoded = EncodedTable(profile, parts, encoder, target, partial(GramAccumulator, encoder))
    tuned = tune(encoded.statistics((part,)), count, groups_with(pilot, list(kernels.values())), ROUNDS)
    far = largest_errors(target[places] - pilot.predict())
    statistics, pulled = pull_in(
        encoded.statistics((part,)), tuned, encoder.toarray(rows.take(far)), target[places[far]]
    )
    names = profile.fields.names
    noticed = {name: [names[j] for j in fields] for name, fields in _noticeable(pilot, tuned, kernels).items()}
    effective = round(tuned.degrees_of_freedom.sum() + 1, 1)
    choices = Choices(log_target=link.log, weights=encoder.width + 1, effective_weights=effective, **noticed)
    return _Learned(encoded.with_targets(places[far], pulled, part, statistics), part, tuned, choices)


def _effective_rows(fingerprints: Fingerprints) -> float:
    """How many rows these count as. A few copies are an export's accident, but many are sales at a list price."""
    return max(distinct_count(fingerprints), len(fingerprints) / ACCIDENTAL_COPIES)


def _noticeable(pilot: PilotFit, tuned: Tuned, kernels: dict[str, KernelChoice]) -> dict[str, list[int]]:
    """The fields whose curves, words or kernels the penalties left some say."""
    features, has_say = pilot.features, tuned.degrees_of_freedom > NOTICEABLE
    noticed = {
        name: np.unique(features.fields[(features.families == family) & has_say[pilot.tuned.groups.of_column]]).tolist()
        for name, family in (("curves", Family.RAMP), ("words", Family.WORD))
    }
    last = zip(kernels.items(), has_say[len(pilot.tuned.degrees_of_freedom) :], strict=True)
    return noticed | {name: each.fields for (name, each), is_noticed in last if is_noticed}
