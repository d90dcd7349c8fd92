"""The array functions that models are written in. Training has the same names for TensorFlow's ops."""

from types import SimpleNamespace

import numpy as np

# On one row, a function such as `np.take` spends most of its time finding the method that is named here.
NUMPY_OPS = SimpleNamespace(
    abs=np.abs,
    arcsinh=np.arcsinh,
    astype=np.ndarray.astype,
    concatenate=np.concatenate,
    exp=np.exp,
    fmax=np.fmax,
    interp=np.interp,
    isnan=np.isnan,
    maximum=np.maximum,
    minimum=np.minimum,
    reshape=np.ndarray.reshape,
    sqrt=np.sqrt,
    sum=np.add.reduce,
    take=np.ndarray.take,
    transpose=np.ndarray.transpose,
    vecmat=np.vecmat,
    where=np.where,
)
