"""Which rows are held out. Identical rows, and the rows of one sale, always fall on one side."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pricefit.model.data.sales import Fingerprints, places_among
from pricefit.model.fields import Flags, Floats, Integers, Rows
from pricefit.schemas import remedies
from pricefit.schemas.jobs import JobOptions
from pricefit.training.data.profile import Profile

FOLDS = 5
TOO_SMALL_TO_SPLIT = 10
SMALL_TABLE = 1_500
HELD_OUT_SHARE, MAX_HELD_OUT = 0.2, 50_000

Parts = tuple[int, ...]


@dataclass(frozen=True)
class Split:
    """The rows in numbered parts. Each of the first `held_out` parts is predicted by a fit to all the others."""

    parts: Integers
    held_out: int

    @cached_property
    def sizes(self) -> Integers:
        return np.array([np.count_nonzero(self.parts == part) for part in range(self.parts.max() + 1)])

    @property
    def everything(self) -> Parts:
        return tuple(range(len(self.sizes)))

    def count(self, parts: Parts) -> int:
        return int(self.sizes[list(parts)].sum())

    def without(self, part: int) -> Parts:
        return tuple(other for other in self.everything if other != part)

    def rows_in(self, parts: Parts) -> Flags:
        return np.isin(self.everything, parts)[self.parts]

    def against(self, part: int) -> Split:
        """A split in two, with that part held out and all the others joined."""
        return Split((self.parts != part).astype(np.int8), held_out=1)

    @property
    def share(self) -> float:
        """The fraction of the rows that one fold does not see."""
        return round(float(self.sizes[: self.held_out].mean()) / len(self.parts), 4) if self.held_out else 0.0

    def resolved(self, options: JobOptions) -> JobOptions:
        """The options, with `validation` set to the share of rows that this split holds out."""
        return options.model_copy(update={"validation": options.validation or self.share})


def split(profile: Profile, options: JobOptions) -> Split:
    """Cross-validation on a small table, unless told otherwise; one held-out part on a large one."""
    count = len(profile.target)
    keys = scramble(profile.groups, options.seed)
    whole = unsplit(count)
    chosen = options.validation is not None or options.split_by is not None
    if options.validation == 0:
        return whole
    if not chosen and distinct_count(keys) < TOO_SMALL_TO_SPLIT:
        return whole
    if not chosen and count < SMALL_TABLE and not options.traits.is_network:
        return Split(np.unique(keys, return_inverse=True)[1] % FOLDS, held_out=FOLDS)
    share = options.validation or min(HELD_OUT_SHARE, MAX_HELD_OUT / count)
    if options.split_by:
        dates = np.nan_to_num(profile.column(options.split_by)[profile.kept], nan=-np.inf)  # no date is the earliest
        held = _highest(dates, share)
        held &= places_among(keys, keys[~held]) < 0
    else:
        held = _highest(keys, share)
    if held.all() or not held.any():
        finding = f"The rows are too much alike, or too few, to hold out {share:.0%} of them."
        raise remedies.train(finding, validation=0).invalid("cannot_split")
    return Split((~held).astype(np.int8), held_out=1)


def unsplit(count: int) -> Split:
    return Split(np.zeros(count, np.int8), held_out=0)


def sample_of(profile: Profile, among: Flags | None, size: int, one_per_sale: bool = False) -> tuple[Rows, Integers]:
    """Up to `size` distinct rows, of those flagged or of all, in random order; and their places in the profile."""
    places = np.arange(len(profile.target)) if among is None else np.flatnonzero(among)
    keys = profile.groups if one_per_sale else profile.fingerprints
    places = places[np.unique(scramble(keys[places], seed=-1), return_index=True)[1][:size]]
    wanted = np.zeros(len(profile.target), bool)
    wanted[places] = True
    pieces = [rows.take(np.flatnonzero(wanted[span])) for rows, span in profile.batches()]
    return Rows.stacked(pieces).take(np.argsort(np.argsort(places))), places


def distinct_count(fingerprints: Fingerprints) -> int:
    return int(np.count_nonzero(np.diff(np.sort(fingerprints)))) + 1


def scramble(fingerprints: Fingerprints, seed: int) -> Fingerprints:
    """A random key for each row, the same for identical rows (the SplitMix64 finaliser)."""
    keys = fingerprints + np.uint64(seed * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        keys ^= keys >> shift
        keys *= np.uint64(factor)
    return keys.view(np.uint64)


def _highest(keys: Fingerprints | Floats, share: float) -> Flags:
    """Flags the highest keys: about `share` of them, and at least one. Equal keys get the same flag."""
    place = len(keys) - max(1, round(share * len(keys)))
    threshold = np.partition(keys, place)[place]
    held: Flags = keys >= threshold if threshold > keys.min() else keys > threshold
    return held
