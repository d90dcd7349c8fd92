"""Refuses, before it is queued, a job that could not fit in a trainer's memory.

The estimate errs low, so that a job which would fit is never refused. One that outgrows it fails in its trainer.
"""

from collections.abc import Collection
from itertools import pairwise

from pricefit.errors import InvalidError
from pricefit.schemas import remedies
from pricefit.schemas.jobs import JobOptions
from pricefit.settings import Settings
from pricefit.tables.table import Table

BYTES_PER_ROW = 32
"""For each row, a job keeps the target, a hash, and whether it is held out."""
WEIGHT_COPIES = 6
"""Weights have gradients, the optimizer's state and saved copies."""


def require_room(options: JobOptions, sent: Collection[str], table: Table, settings: Settings) -> None:
    """`sent` names the options that the user gave."""
    needs, room = _needs(options, table), settings.memory_bytes / settings.trainers
    if (total := sum(needs.values())) > room:
        finding = (
            f"This job needs at least {total / 1e9:,.1f} GB of memory, and a trainer has {room / 1e9:,.1f} GB "
            f"(PRICEFIT_MEMORY_BYTES, shared among the trainers). {max(needs, key=needs.__getitem__)}"
        )
        raise out_of_memory(finding, options, sent, table)


def out_of_memory(finding: str, options: JobOptions, sent: Collection[str], table: Table) -> InvalidError:
    """The error, which offers a linear model if the same request could be one. That keeps no rows in memory."""
    has_classes = options.traits.always_classifies or table.reading(options.target).type == "category"
    if options.kind == "linear" or has_classes or "hidden_layers" in sent or "batch_size" in sent:
        return InvalidError(finding, "out_of_memory")
    return remedies.train(finding, "For a model that needs far less", kind="linear").invalid("out_of_memory")


def _needs(options: JobOptions, table: Table) -> dict[str, int]:
    """The bytes of each use of memory, keyed by the advice that would reduce it."""
    target = table.column(options.target)
    rows, width = table.rows - target.missing, len(options.features or ())
    needs = {"Train on fewer rows.": rows * BYTES_PER_ROW}
    if options.batch_size or options.traits.always_classifies:
        remedy = "Exclude some columns, or fit prices with no batch_size, which keeps no rows."
        needs[remedy] = rows * width * (4 if options.traits.is_network else 8)
    if layers := options.hidden_layers:
        weights = sum(inputs * outputs for inputs, outputs in pairwise([width, *layers, target.distinct or 1]))
        activations = min(options.batch_size or rows, rows) * sum(layers)
        needs["Use fewer or smaller hidden_layers."] = 4 * (WEIGHT_COPIES * weights + activations)
    return needs
