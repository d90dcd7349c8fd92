"""Sets up a `linear`, `logistic` or `mlp` job, whose features are the table's numbers and its one-hot levels."""

from pricefit.schemas.jobs import JobOptions
from pricefit.training.data.encoded import EncodedTable
from pricefit.training.data.levels import one_hot_for, plain_encoder
from pricefit.training.data.profile import Profile
from pricefit.training.data.split import split
from pricefit.training.problem import Problem
from pricefit.training.problems import Problems
from pricefit.training.report.coefficients import weight_names


def plain_problems(profile: Profile, options: JobOptions) -> Problems:
    """The final problem and the folds have the same features, and so share one pass over the table."""
    parts, fields = split(profile, options), profile.fields
    options, levels = parts.resolved(options), one_hot_for(fields, len(profile.target))
    encoded = EncodedTable(profile, parts, plain_encoder(fields, levels), profile.target)
    folds = [Problem(encoded, parts.without(part), options) for part in range(parts.held_out)]
    everything = Problem(encoded, parts.everything, options)
    if options.traits.is_network:
        return Problems(folds[0] if folds else everything, folds, [], levels.notes)
    names = weight_names([field.name for field in fields.numeric] + levels.names, fields.classes)
    return Problems(everything, folds, names, levels.notes)
