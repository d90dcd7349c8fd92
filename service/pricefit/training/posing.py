"""From a table and a job's options to the problems to solve."""

from dataclasses import replace

from pricefit.schemas.common import Note
from pricefit.schemas.jobs import JobOptions
from pricefit.schemas.models import Choices
from pricefit.tables.table import Table
from pricefit.training.auto.additive import Additive
from pricefit.training.auto.learning import Learner
from pricefit.training.auto.screening import screen
from pricefit.training.coefficients import weight_names
from pricefit.training.encoded import Encoded
from pricefit.training.problem import Problem, may_whiten
from pricefit.training.progress import Progress
from pricefit.training.shards import Crew, Helpers
from pricefit.training.slots import lay_out
from pricefit.training.split import Split, split, unsplit
from pricefit.training.survey import Survey, survey
from pricefit.training.task import Task

REPRESENTATIVE = 0.25


def pose(table: Table, options: JobOptions, progress: Progress, helpers: Helpers | None = None) -> Task:
    surveyed = survey(table, options, Crew(progress.heartbeat, helpers))
    task = _learned(surveyed, options, progress) if options.kind == "auto" else _plain(surveyed, options, progress)
    loss_name = "cross_entropy" if surveyed.fields.classes else "mse_log" if task.link.log else "mse"
    progress.note(options=task.served.options, loss_name=loss_name)
    return replace(task, notes=[*_left_out(table, len(surveyed.target), options.target), *task.notes])


def _plain(surveyed: Survey, options: JobOptions, progress: Progress) -> Task:
    """One weight a column or level. All the problems share one design, and so one pass over the table."""
    parts, options = _split(surveyed, options)
    layout = lay_out(surveyed.fields, len(surveyed.target))
    encoded = Encoded(surveyed, parts, layout.design, surveyed.target)
    probes = [Problem(encoded, parts.without(part), options) for part in range(parts.held_out)]
    served = probes[0] if options.kind == "mlp" and probes else Problem(encoded, parts.everything, options)
    names = [] if options.kind == "mlp" else weight_names(layout.names, surveyed.fields.classes)
    return Task(served, probes, names, layout.notes, progress)


def _learned(everything: Survey, options: JobOptions, progress: Progress) -> Task:
    """Each probe's design is learned without the rows that it is measured on."""
    additive = Additive(everything.fields)
    screened = screen(everything, additive)
    surveyed, link, notes = screened.survey, screened.link, screened.notes
    if screened.is_exact_line:
        task = _plain(surveyed, options, progress)
        choices = Choices(weights=len(task.names), effective_weights=len(task.served.factor.kept) + 1)
        return replace(task, notes=notes + task.notes, link=link, choices=choices)
    parts, options = _split(surveyed, options)
    learner = Learner(surveyed, additive, link, with_kernels=may_whiten(options))
    lessons = [learner.learn(parts.against(part), 1) for part in range(parts.held_out)]
    probes = [lesson.probe(options) for lesson in lessons]
    # Most of a table, drawn at random, teaches as good a design as all of it. Its earlier sales alone do not.
    if len(lessons) == 1 and parts.share <= REPRESENTATIVE and not options.split_by:
        [final] = lessons
    else:
        final = learner.learn(unsplit(len(surveyed.target)), 0)
    return Task(final.served(options), probes, [], notes, progress, link, final.choices)


def _split(surveyed: Survey, options: JobOptions) -> tuple[Split, JobOptions]:
    parts = split(surveyed, options)
    return parts, options.model_copy(update={"validation": options.validation or parts.share})


def _left_out(table: Table, rows: int, target: str) -> list[Note]:
    message = f"Rows with no target were left out: {table.rows - rows:,}."
    if texts := table.unreadable(target):
        message += f" In {texts:,} of them it is text that is not a number."
    return [Note(code="missing_target", message=message, column=target)] if rows < table.rows else []
