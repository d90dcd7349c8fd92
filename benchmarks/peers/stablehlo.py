"""Runs the programs that `benchmarks.gpu` exported on JAX's first device, and compares their losses and weights.

A difference is given as a share of the largest expected value. The exit code is 1 if any is beyond rounding.
"""

import sys
from pathlib import Path

import jax
import numpy as np
from jax.extend.backend import get_backend, get_compile_options

TOLERANCES = {"float64": 1e-9, "float32": 1e-3}

jax.config.update("jax_enable_x64", True)
backend = get_backend()
[device, *_] = backend.local_devices()
print(device.device_kind, "with JAX", jax.__version__)
failed = []
for folder in sorted(Path(sys.argv[1]).iterdir()):
    program = backend.compile_and_load((folder / "program.mlir").read_text(), [device], get_compile_options(1, 1))
    inputs = [jax.device_put(array, device) for array in np.load(folder / "inputs.npz").values()]
    expected, result = np.load(folder / "expected.npy"), np.asarray(program.execute(inputs)[0])
    difference = np.abs(result - expected).max() / np.abs(expected).max()
    print(f"{folder.name}: {expected.dtype}, off by at most {difference:.1e}")
    if not difference <= TOLERANCES[expected.dtype.name]:  # also true for NaN
        failed.append(folder.name)
if failed:
    sys.exit(f"Beyond rounding: {', '.join(failed)}")
