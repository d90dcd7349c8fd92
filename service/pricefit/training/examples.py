"""A problem's real rows, scaled and laid out for the device."""

from dataclasses import replace

import numpy as np

from pricefit.model.design import NO_SLOT
from pricefit.model.fields import Integers
from pricefit.training.problem import Examples, Problem, padded
from pricefit.training.scaling import Scaling
from pricefit.training.slotted import Slots, is_sparse, parted
from pricefit.training.split import Parts


def rows_of(problem: Problem, parts: Parts, scaling: Scaling, places: Integers | None = None) -> Examples:
    """The rows of `parts`, each in its one of `places`, or else in the table's order."""
    design, count, start = problem.encoded.design, problem.encoded.split.count(parts), 0
    if sparse := is_sparse(design):
        z_scores, centre, basis = parted(scaling, problem.summary.spread[: design.dense_width])
        basis = basis if basis.ndim == 1 else np.pad(basis, [(0, 0), (0, padded(design.width) - design.width)])
        examples = problem.blank(padded(count), count, design.dense_width)
        fields = design.slots(problem.encoded.survey.sample.rows).shape[1]
        set_columns = np.full((padded(count), fields), design.width, np.int32)
    else:
        examples = problem.blank(padded(count), count, padded(design.width))
    for rows, target in problem.encoded.batches(parts):
        span = slice(start, start := start + len(rows))
        at = span if places is None else places[span]
        examples.y[at] = scaling.targets(problem.labels(target))
        if sparse:
            slots = design.slots(rows)
            examples.x[at] = z_scores.inputs(design.dense(rows))
            set_columns[at] = np.where(slots == NO_SLOT, design.width, design.dense_width + slots)
        else:
            examples.x[at, : design.width] = scaling.inputs(design.matrix(rows))
    if not sparse:
        return examples
    return replace(examples, slots=Slots(set_columns, *(each.astype(examples.x.dtype) for each in (centre, basis))))


def longest_row(examples: Examples) -> float:
    """The greatest squared length of a scaled row. The scaling must be diagonal."""
    if not examples.slots:
        return float(np.einsum("nd,nd->n", examples.x, examples.x).max())
    places, centre, basis = examples.slots
    x, squares = examples.x * basis[: examples.x.shape[1]], basis**2
    of_slots = squares @ centre**2 + np.append(squares * (1 - 2 * centre), 0)[places].sum(axis=1)
    return float(np.max(np.einsum("nd,nd->n", x, x) + of_slots, where=np.arange(len(x)) < examples.count, initial=0))
