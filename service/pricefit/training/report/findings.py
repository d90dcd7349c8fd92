"""A version's metrics, its columns' importance, and its warnings."""

import numpy as np

from pricefit.errors import quoted
from pricefit.model.comparison import has_skill
from pricefit.model.data.sales import digest_of
from pricefit.model.estimator import Estimator
from pricefit.model.explanation import importance
from pricefit.model.fields import Floats
from pricefit.model.metrics import measure
from pricefit.model.predictor import Predictor
from pricefit.model.saved import Sample, TrainingRows
from pricefit.schemas import remedies
from pricefit.schemas.common import Note
from pricefit.schemas.models import Feature, Findings
from pricefit.training.data.profile import Profile
from pricefit.training.data.split import scramble
from pricefit.training.problems import Fit, Problems
from pricefit.training.report.coefficients import interpret
from pricefit.training.report.leaks import leaks

MOST_ALIKE = 5


def training_rows(problems: Problems, fit: Fit) -> TrainingRows:
    profile = problems.final.encoded.profile
    held_out = profile.fingerprints[problems.held_out], profile.target[problems.held_out]
    places = np.full(len(profile.all_targets), -1)
    places[np.flatnonzero(profile.kept)[problems.held_out]] = np.arange(len(problems.held_out))
    groups = scramble(profile.all_groups[profile.sampled], seed=-3)
    order = np.argsort(groups, kind="stable")
    sample = Sample(
        profile.sample.rows.take(order), profile.sample.target[order], groups[order], places[profile.sampled[order]]
    )
    return TrainingRows(
        profile.all_fingerprints, *held_out, fit.held_out_outputs, sample, np.flatnonzero(~profile.kept)
    )


def findings(problems: Problems, fit: Fit, predictor: Predictor, rows: TrainingRows) -> Findings:
    profile, fields = problems.final.encoded.profile, predictor.fields
    coefficients, about_coefficients = interpret(problems, fit) if problems.names else (None, [])
    predicted = predictor.results(rows.outputs)
    return Findings(
        kind=problems.final.options.kind,
        target=fields.target.name,
        classes=fields.classes,
        time=fields.time,
        rows=len(profile.target),
        table_digest=digest_of(profile.sales.table),
        features=[Feature(name=field.name, type=field.reading.type) for field in fields.features],
        example=fields.example,
        coefficients=coefficients,
        chosen=problems.choices and problems.choices.model_copy(update={"networks": round(fit.network_share, 2)}),
        metrics=measure(rows.actual, predicted, fields.target.mean, Estimator(predictor, rows).covered),
        importance=importance(predictor.outputs, profile.sample.rows, fields),
        warnings=_merged(
            *fit.warnings,
            *_missing_targets(profile),
            *problems.notes,
            *about_coefficients,
            *leaks(predictor, rows),
            *_no_skill(rows.actual, predicted),
        ),
    )


def _merged(*notes: Note) -> list[Note]:
    """Merges warnings that share a code into one that lists their columns, if there are more than MOST_ALIKE."""
    merged = []
    for code in dict.fromkeys(note.code for note in notes):
        first, *others = alike = [note for note in notes if note.code == code]
        if len(alike) > MOST_ALIKE:
            listed = ", ".join(quoted(note.column or "") for note in others[:MOST_ALIKE]) + ", …" * (
                len(others) > MOST_ALIKE
            )
            more = f"The same is true of {len(others):,} more columns: {listed}."
            if (remedy := first.remedy) and "exclude" in remedy.options:
                columns = [note.column for note in alike]
                alike = [remedies.train(f"{remedy.finding} {more}", remedy.condition, exclude=columns).note(code)]
            else:
                alike = [Note(code=code, message=f"{first.message} {more}")]
        merged += alike
    return merged


def _missing_targets(profile: Profile) -> list[Note]:
    table, target = profile.sales.table, profile.fields.target.name
    count = table.column(target).missing
    message = f"Rows with no target were left out: {count:,}."
    if texts := table.unreadable(target):
        message += f" In {texts:,} of them it is text that is not a number."
    return [Note(code="missing_target", message=message, column=target)] if count else []


def _no_skill(actual: Floats, predicted: Floats) -> list[Note]:
    if not len(actual) or not np.ptp(actual) or has_skill(actual, predicted):
        return []
    message = (
        f"On {len(actual):,} held-out rows, the model is no better than always giving the same answer. "
        "Check that the target is the right column, and that the table's rows were not mixed up."
    )
    return [Note(code="no_skill", message=message)]
