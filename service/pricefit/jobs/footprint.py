"""Refuses, before it is queued, a job that could not fit in a trainer's memory.

The estimate errs low, so that a job which would fit is never refused. One that outgrows it fails in its trainer.
"""

from itertools import pairwise

from pricefit.errors import InvalidError
from pricefit.schemas.jobs import JobOptions
from pricefit.settings import Settings
from pricefit.tables.table import Table

WIDEST, FEWEST_ROWS = 2_500, 10
"""Training pools the levels that would make it wider than this, or that have fewer rows than this."""
BYTES_A_ROW = 32
"""Its target, its fingerprint and its side of the split."""
ROW_COPIES, WEIGHT_COPIES = 2, 6
"""Rows are on the host and on the device. Weights have gradients, the optimizer's slots and snapshots."""


def require_room(options: JobOptions, table: Table, settings: Settings) -> None:
    needs, room = _needs(options, table), settings.memory_bytes / settings.trainers
    if (total := sum(needs.values())) > room:
        raise InvalidError(
            f"This job needs at least {total / 1e9:,.1f} GB of memory, and a trainer has {room / 1e9:,.1f} GB "
            f"(PRICEFIT_MEMORY_BYTES, shared among the trainers). {max(needs, key=needs.__getitem__)}",
            "out_of_memory",
        )


def _needs(options: JobOptions, table: Table) -> dict[str, int]:
    """Bytes, by the remedy that would lessen them."""
    target = table.column(options.target)
    rows = table.rows - target.missing
    width = min(WIDEST, sum(_width(table, name) for name in options.features or ()))
    needs = {"Train on fewer rows.": rows * BYTES_A_ROW}
    if options.batch_size or options.kind == "logistic":
        remedy = "Exclude columns that have many levels, or fit prices with no batch_size, which keeps no rows."
        needs[remedy] = ROW_COPIES * rows * width * (4 if options.kind == "mlp" else 8)
    if layers := options.hidden_layers:
        weights = sum(inputs * outputs for inputs, outputs in pairwise([width, *layers, target.distinct or 1]))
        activations = max(rows * max(layers), min(options.batch_size or rows, rows) * sum(layers))
        needs["Use fewer or smaller hidden_layers."] = 4 * (WEIGHT_COPIES * weights + activations)
    return needs


def _width(table: Table, name: str) -> int:
    levels = table.column(name).distinct or 1
    return levels if levels * FEWEST_ROWS <= table.rows else 1
