"""A job from start to end: from a table and its options to a saved version."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from pricefit.model.predictor import Predictor
from pricefit.model.saved import SavedVersion
from pricefit.schemas.jobs import JobOptions
from pricefit.schemas.models import Findings
from pricefit.tables.table import Table
from pricefit.training import checkpoint
from pricefit.training.auto.networks.blend import blended
from pricefit.training.auto.problems import auto_problems
from pricefit.training.data.groups import with_groups
from pricefit.training.data.profile import profile_table
from pricefit.training.data.shards import RemoteWorkers, ShardPool
from pricefit.training.descent.trainer import Trainer
from pricefit.training.plain import plain_problems
from pricefit.training.progress import Progress
from pricefit.training.report.findings import findings, training_rows
from pricefit.training.runtime import choose_devices
from pricefit.training.solvers import solve_directly

IS_GROUPED = "training/is_grouped"
"""A checkpoint's key for whether the split kept each sale's rows together. In format 1 it did not.

A run must be continued on the split that it began with.
"""


@dataclass(frozen=True)
class Assignment:
    """What to train, and where the version goes."""

    table: Table
    options: JobOptions
    destination: SavedVersion
    continued: SavedVersion | None = None
    remote: RemoteWorkers | None = None


def train(job: Assignment, progress: Progress) -> Findings:
    options = job.options
    device, *_ = choose_devices(options.device, options.replicas)
    with tf.device(device), np.errstate(over="ignore", invalid="ignore"):  # a diverging run overflows
        # Read the table, hold some rows out, and choose the features.
        progress.note(stage="reading")
        continued = checkpoint.load(job.continued) if job.continued else None
        is_grouped = continued is None or bool(continued.get(IS_GROUPED))
        profile = profile_table(job.table, options, ShardPool(progress.heartbeat, job.remote))
        profile = with_groups(profile, options) if is_grouped else profile
        problems = (
            auto_problems(profile, options, progress)
            if options.traits.learns_features
            else plain_problems(profile, options)
        )
        progress.note(options=problems.final.options, loss_name=problems.loss_name)

        # Fit the weights. The trainer runs the inference, loss, step and evaluation of `loop.py`.
        if options.optimizer == "direct":
            fit = solve_directly(problems, progress)
        else:
            fit = Trainer(problems, progress, continued).fit()
        fit = blended(problems, fit, progress)

        # Save them, and say how good they are.
        progress.note(stage="saving")
        predictor = Predictor(problems.final.encoded.profile.fields, *fit.model, problems.link)
        rows = training_rows(problems, fit)
        checkpoint.save(job.destination, predictor, {**fit.state, IS_GROUPED: np.array(is_grouped)}, rows)
        return findings(problems, fit, predictor, rows)
