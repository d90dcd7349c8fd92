"""A problem's rows, scaled and laid out for the device."""

from typing import Any

import numpy as np
import tensorflow as tf

from pricefit.model.features.encoder import FeatureEncoder
from pricefit.model.features.matrix import FeatureMatrix
from pricefit.model.fields import Floats, Rows
from pricefit.training.data.split import Parts
from pricefit.training.descent.batches import Data
from pricefit.training.linalg.scaling import Scaling
from pricefit.training.problem import Problem

FEWEST_SPARSE_COLUMNS, COLUMNS_PER_ENTRY = 64, 16
"""With no more sparse columns than this in all, or for each entry, multiplying by the zeros is as quick as a lookup."""


def stays_sparse(encoder: FeatureEncoder) -> bool:
    return encoder.sparse_width > max(FEWEST_SPARSE_COLUMNS, COLUMNS_PER_ENTRY * encoder.entries)


def scaled_rows(problem: Problem, parts: Parts, scaling: Scaling) -> Data:
    """The rows of `parts`, in the table's order."""
    encoder, count = problem.encoded.encoder, problem.encoded.split.count(parts)
    if is_sparse := stays_sparse(encoder):
        z_scores, rest = scaling.after_z_scores(problem.statistics.spread[: encoder.dense_width])
        data = blank(problem, padded(count), count, encoder.dense_width, encoder.entries)
        centre, basis = (np.pad(each, (0, padded(encoder.width) - encoder.width)) for each in rest[:2])
        data = data._replace(scaling=Scaling._make(np.asarray(each, data.y.dtype) for each in (centre, basis, 0, 1)))
    else:
        data = blank(problem, padded(count), count, padded(encoder.width))

    def fill(span: slice, rows: Rows, target: Floats) -> None:
        x = encoder.encode(rows)
        data.y[span] = scaling.targets(problem.labels(target))
        if is_sparse:
            data.x.dense[span], data.x.indices[span], data.x.values[span] = x._replace(dense=z_scores.inputs(x.dense))
        else:
            data.x.dense[span, : encoder.width] = scaling.inputs(x.toarray(encoder.width))

    problem.encoded.for_each_batch(parts, fill)
    return data


def longest_row(data: Data) -> float:
    """The greatest squared length of a scaled row. The scaling must be diagonal."""
    x = data.x
    if not data.scaling:
        return float(np.vecdot(x.dense, x.dense).max())
    centre, squares = data.scaling.centre, data.scaling.basis**2
    # For a column of 0 and 1, (x − centre)² is centre² + x·(1 − 2·centre). The dense columns' centre is 0.
    lengths = x._replace(dense=x.dense**2).times((squares * (1 - 2 * centre))[:, None]) + squares @ centre**2
    return float(lengths[: data.size].max())


def blank(problem: Problem, length: int, count: int, width: int, entries: int = 0) -> Data:
    dtype = np.dtype(np.float32 if problem.is_network else np.float64)
    indices = _aligned_zeros(length, entries, np.dtype(np.int64))  # a GPU holds no int32 variable
    x = FeatureMatrix(_aligned_zeros(length, width, dtype), indices, _aligned_zeros(length, entries, dtype))
    return Data(x, _aligned_zeros(length, problem.outputs, dtype), np.int64(count))


def on_device(data: Data) -> Data:
    """On a CPU, the tensors share the rows' memory. A copy would stay in TensorFlow's pool after the job."""

    def tensor(array: Any) -> tf.Tensor:
        is_rows = array.size and any(array is each for each in (*data.x, data.y))
        return tf.identity(tf.experimental.dlpack.from_dlpack(array.__dlpack__()) if is_rows else array)

    placed: Data = tf.nest.map_structure(tensor, data)
    return placed


def padded(size: int) -> int:
    """The next multiple of 16, or of a sixteenth of the next power of two if that is more."""
    step = max(16, 1 << (size - 1).bit_length() >> 4)
    return -(-size // step) * step


def padded_width(problem: Problem) -> int:
    """The first layer's inputs, with padding. `auto` is padded more, so that its jobs share one compiled program."""
    if problem.learned and problem.is_compressible and not problem.scaling.is_diagonal:
        return -(-problem.width // 4_096) * 4_096
    return padded(problem.width)


def lengthened(array: Floats, length: int) -> Floats:
    """The array with rows of zeros added up to `length`."""
    return np.pad(array, [(0, length - len(array)), (0, 0)])


def _aligned_zeros(length: int, width: int, dtype: np.dtype[Any]) -> Any:
    """TensorFlow can use an array in place only if it starts at a multiple of 64 bytes."""
    memory = np.zeros(length * width * dtype.itemsize + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start - 64].view(dtype).reshape(length, width)
