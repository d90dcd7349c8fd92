"""From a table and a job's options to a saved version."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from pricefit.model.comparison import has_skill
from pricefit.model.explanation import importance
from pricefit.model.metrics import measure
from pricefit.model.predictor import Predictor
from pricefit.model.sales import digest_of
from pricefit.model.saved import Manifest, Memory, SavedVersion, arrays_of
from pricefit.schemas.common import Note
from pricefit.schemas.jobs import JobOptions
from pricefit.schemas.models import Feature, Findings
from pricefit.tables.table import Table
from pricefit.training import checkpoint
from pricefit.training.coefficients import interpret
from pricefit.training.direct import fit_directly
from pricefit.training.fit import fit_by_descent
from pricefit.training.leaks import leaks
from pricefit.training.posing import pose
from pricefit.training.progress import Progress
from pricefit.training.runtime import choose_devices
from pricefit.training.shards import Helpers
from pricefit.training.task import Fit, Task


@dataclass(frozen=True)
class Assignment:
    """What to train, and where the version goes."""

    table: Table
    options: JobOptions
    destination: SavedVersion
    continued: SavedVersion | None = None
    helpers: Helpers | None = None


def train(assignment: Assignment, progress: Progress) -> Findings:
    options = assignment.options
    device, *_ = choose_devices(options.device, options.replicas)
    # A diverging run overflows, and is diagnosed from its loss.
    with tf.device(device), np.errstate(over="ignore", invalid="ignore"):
        task = pose(assignment.table, options, progress, assignment.helpers)
        if options.optimizer == "direct":
            fit = fit_directly(task)
        else:
            fit = fit_by_descent(task, _resumption(assignment.continued))
        return _publish(assignment, task, fit)


def _publish(assignment: Assignment, task: Task, fit: Fit) -> Findings:
    surveyed, fields = task.served.encoded.survey, task.served.encoded.survey.fields
    predictor = Predictor(fields, task.served.encoded.design, fit.layers, task.link)
    held_out = surveyed.fingerprints[task.held_out], surveyed.target[task.held_out]
    memory = Memory(surveyed.all_fingerprints, *held_out, fit.held_out_outputs, surveyed.sample)
    _save(assignment.destination, predictor, fit, memory)
    coefficients, doubts = interpret(task, fit) if task.names else (None, [])
    return Findings(
        kind=assignment.options.kind,
        target=fields.target.name,
        classes=fields.classes,
        rows=len(surveyed.target),
        table_digest=digest_of(assignment.table),
        features=[Feature(name=field.name, type=field.reading.type) for field in fields.features],
        example=fields.example,
        coefficients=coefficients,
        chosen=task.choices,
        metrics=measure(memory.actual, predictor.results(memory.outputs), fields.target.mean),
        importance=importance(predictor.outputs, surveyed.sample.rows, fields),
        warnings=[*fit.warnings, *task.notes, *doubts, *leaks(fields, surveyed.sample), *_no_skill(memory, predictor)],
    )


def _no_skill(memory: Memory, predictor: Predictor) -> list[Note]:
    if (
        not len(memory.actual)
        or not np.ptp(memory.actual)
        or has_skill(memory.actual, predictor.results(memory.outputs))
    ):
        return []
    message = (
        f"On {len(memory.actual):,} held-out rows, the model is no better than always giving the same answer. "
        "Check that the target is the right column, and that the table's rows were not mixed up."
    )
    return [Note(code="no_skill", message=message)]


def _resumption(continued: SavedVersion | None) -> checkpoint.Resumption | None:
    if continued is None:
        return None
    continued.verify()
    return checkpoint.Resumption(checkpoint.restore(continued.checkpoint))


def _save(saved: SavedVersion, predictor: Predictor, fit: Fit, memory: Memory) -> None:
    """What is served is what TensorFlow reads back from the checkpoint, not what was in memory."""
    saved.folder.mkdir(parents=True)
    checkpoint.save(saved.checkpoint, arrays_of(predictor), fit.snapshots)
    restored = checkpoint.served(checkpoint.restore(saved.checkpoint))
    saved.write(Manifest(fields=predictor.fields, link=predictor.link), restored, memory)
