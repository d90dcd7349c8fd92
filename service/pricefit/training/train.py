"""From a table and a job's options to a saved version."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from pricefit.model.forward import probabilities
from pricefit.model.metrics import measure
from pricefit.model.predictor import Predictor
from pricefit.model.sales import digest_of
from pricefit.model.saved import Manifest, Memory, SavedVersion, arrays_of
from pricefit.schemas.jobs import JobOptions
from pricefit.schemas.models import Feature, Findings
from pricefit.tables.table import Table
from pricefit.training import checkpoint
from pricefit.training.coefficients import interpret
from pricefit.training.direct import fit_directly
from pricefit.training.fit import fit_by_descent
from pricefit.training.posing import pose
from pricefit.training.progress import Progress
from pricefit.training.runtime import choose_device
from pricefit.training.task import Fit, Task


@dataclass(frozen=True)
class Assignment:
    """What to train, and where the version goes."""

    table: Table
    options: JobOptions
    destination: SavedVersion
    continued: SavedVersion | None = None


def train(assignment: Assignment, progress: Progress) -> Findings:
    options = assignment.options
    # A diverging run overflows, and is diagnosed from its loss.
    with tf.device(choose_device(options.device)), np.errstate(over="ignore", invalid="ignore"):
        task = pose(assignment.table, options, progress)
        if options.optimizer == "direct":
            fit = fit_directly(task)
        else:
            fit = fit_by_descent(task, _resumption(assignment.continued))
    memory = _memory(task, fit)
    _save(assignment.destination, task, fit, memory)
    coefficients, doubts = interpret(task, fit) if task.names else (None, [])
    fields = task.served.encoded.survey.fields
    return Findings(
        kind=options.kind,
        target=fields.target.name,
        classes=fields.classes,
        rows=len(task.served.encoded.target),
        table_digest=digest_of(assignment.table),
        features=[Feature(name=field.name, type=field.reading.type) for field in fields.features],
        example=fields.example,
        coefficients=coefficients,
        metrics=measure(memory.actual, memory.predicted),
        warnings=[*fit.warnings, *task.notes, *doubts],
    )


def _resumption(continued: SavedVersion | None) -> checkpoint.Resumption | None:
    if continued is None:
        return None
    continued.verify()
    return checkpoint.Resumption(checkpoint.restore(continued.checkpoint))


def _memory(task: Task, fit: Fit) -> Memory:
    surveyed, outputs = task.served.encoded.survey, fit.held_out_outputs
    return Memory(
        seen=surveyed.fingerprints,
        held_out=surveyed.fingerprints[task.held_out],
        actual=surveyed.target[task.held_out],
        predicted=probabilities(outputs) if surveyed.fields.classes else outputs[:, 0],
    )


def _save(saved: SavedVersion, task: Task, fit: Fit, memory: Memory) -> None:
    """What is served is what TensorFlow reads back from the checkpoint, not what was in memory."""
    encoded = task.served.encoded
    predictor = Predictor(encoded.survey.fields, encoded.design, fit.layers)
    checkpoint.save(saved.checkpoint, arrays_of(predictor), fit.snapshots)
    saved.write(Manifest(fields=predictor.fields), checkpoint.served(checkpoint.restore(saved.checkpoint)), memory)
