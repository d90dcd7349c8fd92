"""Runs the programs that `benchmarks.gpu` exported on JAX's first device, and compares their losses and weights."""

import sys
from pathlib import Path

import jax
import numpy as np
from jax.extend.backend import get_backend, get_compile_options

jax.config.update("jax_enable_x64", True)
backend = get_backend()
[device, *_] = backend.local_devices()
print(device.device_kind, "with JAX", jax.__version__)
for folder in sorted(Path(sys.argv[1]).iterdir()):
    program = backend.compile_and_load((folder / "program.mlir").read_text(), [device], get_compile_options(1, 1))
    inputs = [jax.device_put(array, device) for array in np.load(folder / "inputs.npz").values()]
    expected = np.load(folder / "trace.npy")
    trace = np.asarray(program.execute(inputs)[0])[: len(expected)]
    gap = np.abs(trace - expected).max() / np.abs(expected).max()
    print(f"{folder.name}: {expected.dtype}, off by at most {gap:.1e}")
