"""A problem's rows, scaled and laid out for the device."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pricefit.model.design import NO_SLOT
from pricefit.model.fields import Floats, Integers
from pricefit.training.problem import Problem
from pricefit.training.scaling import Scaling
from pricefit.training.slotted import Slots, Sparse, is_sparse, parted
from pricefit.training.split import Parts


@dataclass(frozen=True)
class Examples:
    """Scaled rows, padded with zeros to one of a few shapes so that jobs can share compiled code."""

    x: Floats
    y: Floats
    count: int
    slots: Sparse = ()
    """If there are any, `x` is the dense columns alone."""


def rows_of(problem: Problem, parts: Parts, scaling: Scaling, places: Integers | None = None) -> Examples:
    """The rows of `parts`, each in its one of `places`, or else in the table's order."""
    design, count, start = problem.encoded.design, problem.encoded.split.count(parts), 0
    if sparse := is_sparse(design):
        z_scores, centre, basis = parted(scaling, problem.summary.spread[: design.dense_width])
        basis = basis if basis.ndim == 1 else np.pad(basis, [(0, 0), (0, padded(design.width) - design.width)])
        examples = blank(problem, padded(count), count, design.dense_width)
        fields = design.slots(problem.encoded.survey.sample.rows).shape[1]
        set_columns = np.full((padded(count), fields), design.width, np.int64)  # a GPU holds no int32 variable
    else:
        examples = blank(problem, padded(count), count, padded(design.width))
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
    if not isinstance(examples.slots, Slots):
        return float(np.einsum("nd,nd->n", examples.x, examples.x).max())
    places, centre, basis = examples.slots
    x, squares = examples.x * basis[: examples.x.shape[1]], basis**2
    of_slots = squares @ centre**2 + np.append(squares * (1 - 2 * centre), 0)[places].sum(axis=1)
    return float(np.max(np.einsum("nd,nd->n", x, x) + of_slots, where=np.arange(len(x)) < examples.count, initial=0))


def blank(problem: Problem, length: int, count: int, width: int) -> Examples:
    dtype = np.dtype(np.float32 if problem.is_network else np.float64)
    return Examples(_aligned_zeros(length, width, dtype), _aligned_zeros(length, problem.outputs, dtype), count)


def padded(size: int) -> int:
    """The next multiple of 16, or of a sixteenth of the next power of two if that is more."""
    step = max(16, 1 << (size - 1).bit_length() >> 4)
    return -(-size // step) * step


def _aligned_zeros(length: int, width: int, dtype: np.dtype[Any]) -> Floats:
    """TensorFlow can use an array in place only if it starts at a multiple of 64 bytes."""
    memory = np.zeros(length * width * dtype.itemsize + 64, np.uint8)
    start = -memory.ctypes.data % 64
    zeros: Floats = memory[start : start - 64].view(dtype).reshape(length, width)
    return zeros
