"""From a table and a job's options to the problems to solve."""

from pricefit.schemas.common import Note
from pricefit.schemas.jobs import JobOptions
from pricefit.tables.table import Table
from pricefit.training.coefficients import weight_names
from pricefit.training.encoded import Encoded
from pricefit.training.problem import Problem
from pricefit.training.progress import Progress
from pricefit.training.slots import lay_out
from pricefit.training.split import split
from pricefit.training.survey import survey
from pricefit.training.task import Task


def pose(table: Table, options: JobOptions, progress: Progress) -> Task:
    surveyed = survey(table, options)
    parts, fields, rows = split(surveyed, options), surveyed.fields, len(surveyed.target)
    options = options.model_copy(update={"validation": options.validation or parts.share})
    progress.note(options=options, loss_name="cross_entropy" if fields.classes else "mse")
    layout = lay_out(fields, rows)
    encoded = Encoded(surveyed, parts, layout.design, surveyed.target, progress.heartbeat)
    probes = [Problem(encoded, parts.without(part), options) for part in range(parts.held_out)]
    served = probes[0] if options.kind == "mlp" and probes else Problem(encoded, parts.everything, options)
    names = [] if options.kind == "mlp" else weight_names(layout.names, fields.classes)
    return Task(served, probes, names, [*_left_out(table.rows - rows, options.target), *layout.notes], progress)


def _left_out(count: int, target: str) -> list[Note]:
    message = f"Rows with no target were left out: {count:,}."
    return [Note(code="missing_target", message=message, column=target)] if count else []
