"""Builds the `Problem`s of an `auto` job, whose features and penalties are learned from the table."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pricefit.model.data.sales import Examples
from pricefit.model.features.encoder import FeatureEncoder
from pricefit.model.features.text import Text, terms_of
from pricefit.model.fields import Flags, Floats
from pricefit.model.link import Link
from pricefit.schemas.jobs import JobOptions
from pricefit.schemas.models import Choices
from pricefit.training.auto.additive import Family, FeatureChooser
from pricefit.training.auto.evidence import Tuned, tune
from pricefit.training.auto.gram import DeviceGram, needs_double_precision
from pricefit.training.auto.huber import clip_targets, largest_errors
from pricefit.training.auto.kernels.centres import KernelChoice
from pricefit.training.auto.kernels.choice import groups_with, kernels_for
from pricefit.training.auto.networks.descent import train_networks
from pricefit.training.auto.networks.stacking import Stack, fit_stack
from pricefit.training.auto.outliers import screen
from pricefit.training.auto.pilot import PilotFit
from pricefit.training.data.encoded import EncodedTable
from pricefit.training.data.profile import Profile
from pricefit.training.data.split import FOLDS, Split, distinct_count, sample_of, scramble, split, unsplit
from pricefit.training.plain import plain_problems
from pricefit.training.problem import Problem, may_whiten
from pricefit.training.problems import Problems, Stacked
from pricefit.training.progress import Progress
from pricefit.training.runtime import choose_devices

PILOT_ROWS, MOST_ROWS, MOST_CELLS = 20_000, 300_000, 6_000_000
"""PILOT_ROWS limits the pilot fit's sample. The other two limit the stacked model's larger one."""
FEWEST_FOR_NETWORKS, ROUNDS, ACCIDENTAL_COPIES = 300, 2, 5
MOST_ROWS_PER_SALE = 1.25
"""If a sale has more rows than this on average, the pilot fit samples one row of each sale."""
REPRESENTATIVE = 0.25
"""If at most this share is held out at random, the final model reuses the features learned from the other rows."""
NOTICEABLE = 1.0
"""A group with fewer effective degrees of freedom than this is not listed among the choices."""


def auto_problems(everything: Profile, options: JobOptions, progress: Progress) -> Problems:
    """Returns the final problem and the folds. A fold's features are learned without its held-out rows."""
    progress.note(stage="features")
    chooser = FeatureChooser(everything.fields, everything.sample.rows)
    screening = screen(everything, chooser)
    profile, link = screening.profile, screening.link
    if screening.is_exact_line:
        plain = plain_problems(profile, options)
        choices = Choices(weights=len(plain.names), effective_weights=len(plain.final.factor.kept) + 1)
        return replace(plain, notes=screening.notes + plain.notes, link=link, choices=choices)
    parts = split(profile, options)
    learner = _Learner(profile, chooser, link, parts.resolved(options))
    learned = [learner.line(parts.against(part), 1) for part in range(parts.held_out)]
    is_representative = len(learned) == 1 and parts.share <= REPRESENTATIVE and not options.split_by
    final = learned[0] if is_representative else learner.line(unsplit(len(profile.target)), 0)
    folds = [each.as_fold(learner.options) for each in learned]
    problems = Problems(final.as_final(learner.options), folds, [], screening.notes, link, final.choices)
    if not may_whiten(options) or len(final.pilot.rows) < FEWEST_FOR_NETWORKS:
        return problems
    progress.note(stage="networks")
    stacks = [learner.stack(each.pilot, each.encoded.split.rows_in((each.part,))) for each in learned]
    outputs = [
        line.encoded.outputs(layers, (0,), encoder)
        for line, ((encoder, layers), *_) in zip(learned, stacks, strict=True)
    ]
    model = learner.stack(final.pilot, None, stacks[0] if is_representative else None).model
    return replace(problems, stacked=Stacked(model, np.vstack([np.empty((0, 1)), *outputs])))


@dataclass(frozen=True)
class _Line:
    """A linear model's features and tuned penalties, before its weights are fitted."""

    encoded: EncodedTable
    part: int
    """The part of the split that they were learned from."""
    pilot: PilotFit
    tuned: Tuned
    choices: Choices

    def as_fold(self, options: JobOptions) -> Problem:
        """Uses the penalties from before the last update, which differ little and are already factorised."""
        return Problem(self.encoded, (self.part,), options, self.tuned.penalty, self.tuned.upper)

    def as_final(self, options: JobOptions) -> Problem:
        penalty = self.tuned.groups.penalty * (1 / _effective_rows(self.encoded.profile, slice(None)))
        return Problem(self.encoded, self.encoded.split.everything, options, penalty)


@dataclass(frozen=True)
class _Learner:
    profile: Profile
    chooser: FeatureChooser
    link: Link
    options: JobOptions

    def line(self, parts: Split, part: int) -> _Line:
        """Learns a linear model's features and penalties, from only the rows in that part of the split."""
        profile, target, chosen = self.profile, self._target, parts.rows_in((part,))
        rows, places = sample_of(profile, chosen, PILOT_ROWS, one_per_sale=profile.rows_per_sale > MOST_ROWS_PER_SALE)
        features = self.chooser.features(rows, target[places], may_warp=self.link.log)
        pilot, count = PilotFit.of(features, rows, target[places]).with_huber_loss(), _effective_rows(profile, chosen)
        kernels = kernels_for(pilot, count) if may_whiten(self.options) else {}
        width = features.encoder.dense_width + sum(each.kernel.width for each in kernels.values())
        is_double = needs_double_precision(len(target), width, pilot.tuned.error, float(pilot.target.var()))
        [device] = choose_devices(self.options.device, 1)
        groups = groups_with(pilot, list(kernels.values()))

        def tuned_in(is_double: bool) -> tuple[EncodedTable, Tuned]:
            rounded = [replace(each.kernel, is_single=np.array(not is_double)) for each in kernels.values()]
            encoder = FeatureEncoder.of(*features.encoder.blocks, *rounded)
            encoded = EncodedTable(profile, parts, encoder, target, partial(DeviceGram, encoder, device, is_double))
            return encoded, tune(encoded.statistics((part,)), count, groups, ROUNDS)

        try:
            encoded, tuned = tuned_in(is_double)
        except np.linalg.LinAlgError:  # single precision made a variance negative
            encoded, tuned = tuned_in(is_double=True)
        encoder, far = encoded.encoder, largest_errors(target[places] - pilot.predict())
        x, y = encoder.toarray(rows.take(far)), target[places[far]]
        statistics, clipped = clip_targets(encoded.statistics((part,)), tuned, x, y)
        noticed = {
            name: list(dict.fromkeys(self.chooser.names[j] for j in fields))
            for name, fields in _noticeable(pilot, tuned, kernels).items()
        }
        effective = round(tuned.degrees_of_freedom.sum() + 1, 1)
        choices = Choices(log_target=self.link.log, weights=encoder.width + 1, effective_weights=effective, **noticed)
        return _Line(encoded.with_targets(places[far], clipped, part, statistics), part, pilot, tuned, choices)

    def stack(self, pilot: PilotFit, chosen: Flags | None, earlier: Stack | None = None) -> Stack:
        """Fits the stacked model to a sample of the `chosen` rows, or of all the rows if that is None."""
        rows, places = sample_of(self.profile, chosen, min(MOST_ROWS, MOST_CELLS // len(self.profile.fields.features)))
        keys = self.profile.groups if self.profile.rows_per_sale > MOST_ROWS_PER_SALE else self.profile.fingerprints
        folds = (scramble(keys[places], seed=-2) % FOLDS).astype(int)
        train = partial(train_networks, seed=self.options.seed, heartbeat=self.profile.heartbeat)
        return fit_stack(pilot, Examples(rows, self._target[places]), folds, self._texts, train, earlier)

    @cached_property
    def _target(self) -> Floats:
        return self.link.outputs(self.profile.target)

    @cached_property
    def _texts(self) -> list[Text]:
        return [Text(field.levels, terms_of) for field in self.profile.fields.categorical]


def _effective_rows(profile: Profile, chosen: Flags | slice) -> float:
    """Returns how many independent sales the chosen rows amount to.

    A few identical rows count once, as an accident of the export. Many are taken to be real sales at a list price.
    """
    fingerprints = profile.fingerprints[chosen]
    return max(distinct_count(fingerprints), len(fingerprints) / ACCIDENTAL_COPIES) / profile.rows_per_sale


def _noticeable(pilot: PilotFit, tuned: Tuned, kernels: dict[str, KernelChoice]) -> dict[str, list[int]]:
    """Returns the fields whose curves, words or kernels have more than NOTICEABLE degrees of freedom."""
    features, is_noticeable = pilot.features, tuned.degrees_of_freedom > NOTICEABLE
    noticed = {
        name: np.unique(
            features.fields[(features.families == family) & is_noticeable[pilot.tuned.groups.of_column]]
        ).tolist()
        for name, family in (("curves", Family.RAMP), ("words", Family.WORD))
    }
    last = zip(kernels.items(), is_noticeable[len(pilot.tuned.degrees_of_freedom) :], strict=True)
    return noticed | {name: each.fields for (name, each), is_noticed in last if is_noticed}
