"""A version's folder.

checkpoint/   TensorFlow's checkpoint: the source of every array below
weights.npz   those arrays as TensorFlow's reader restored them, so that serving needs no TensorFlow
model.json    the fields, and the link from outputs to prices
rows.npz      what is remembered of the training rows
digests.json  the SHA-256 of each of the others
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from pricefit.errors import DamagedError
from pricefit.model.design import Design
from pricefit.model.fields import Fields, Floats, Rows
from pricefit.model.forward import Layer
from pricefit.model.learned import Curves, Kernel, LearnedDesign, Words
from pricefit.model.link import Link
from pricefit.model.predictor import Predictor
from pricefit.model.sales import Batch, Fingerprints
from pricefit.store.digests import is_intact, write_digests

Arrays = Mapping[str, NDArray[Any]]


class Manifest(BaseModel):
    format: int = 1
    fields: Fields
    link: Link


@dataclass(frozen=True)
class Memory:
    """The rows that a version saw, and its honest predictions for the held-out ones."""

    seen: Fingerprints
    """Of every row that had a target, in the table's order."""
    held_out: Fingerprints
    actual: Floats
    outputs: Floats
    """(held-out rows, outputs), before the link."""
    sample: Batch | None = None
    """Some of the training rows. Store format 0002 kept none."""


def arrays_of(predictor: Predictor) -> Arrays:
    """The predictor's arrays, by their names in the checkpoint."""
    parts = {f"layer_{depth}": layer._asdict() for depth, layer in enumerate(predictor.layers)}
    design = predictor.design
    parts["design"] = _arrays(design)
    if isinstance(design, LearnedDesign):
        parts["curves"] = _arrays(design.curves)
        parts |= {f"words_{number}": _arrays(words) for number, words in enumerate(design.words)}
        parts |= {f"kernel_{number}": _arrays(kernel) for number, kernel in enumerate(design.kernels)}
    return {f"{part}/{name}": array for part, arrays in parts.items() for name, array in arrays.items()}


def predictor_of(manifest: Manifest, arrays: Arrays) -> Predictor:
    """The inverse of `arrays_of`."""
    parts: dict[str, dict[str, Any]] = {}
    for key, array in arrays.items():
        part, name = key.split("/")
        parts.setdefault(part, {})[name] = array

    def numbered(kind: str) -> list[dict[str, Any]]:
        return [parts[f"{kind}_{number}"] for number in range(sum(part.startswith(kind) for part in parts))]

    design = Design(**parts["design"])
    if "curves" in parts:
        words, kernels = (
            tuple(Words(**each) for each in numbered("words")),
            tuple(Kernel(**each) for each in numbered("kernel")),
        )
        design = LearnedDesign(**parts["design"], curves=Curves(**parts["curves"]), words=words, kernels=kernels)
    return Predictor(manifest.fields, design, [Layer(**each) for each in numbered("layer")], manifest.link)


def _arrays(part: Any) -> dict[str, NDArray[Any]]:
    values = {field.name: getattr(part, field.name) for field in fields(part)}
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


class SavedVersion:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.checkpoint = folder / "checkpoint"

    def write(self, manifest: Manifest, restored: Arrays, memory: Memory) -> None:
        """Completes a folder that already holds the checkpoint that `restored` was read from."""
        np.savez(self.folder / "weights.npz", allow_pickle=False, **restored)
        np.savez(self.folder / "rows.npz", allow_pickle=False, **_row_arrays(memory))
        (self.folder / "model.json").write_text(manifest.model_dump_json(), encoding="utf-8")
        write_digests(self.folder, hashlib.sha256)

    def verify(self) -> None:
        if not is_intact(self.folder, hashlib.sha256):
            raise DamagedError(
                "This version's checkpoint is damaged, so it is not used. "
                "Restore the store from a backup, or promote another version."
            )

    def manifest(self) -> Manifest:
        return Manifest.model_validate_json((self.folder / "model.json").read_bytes())

    def predictor(self) -> Predictor:
        self.verify()
        with np.load(self.folder / "weights.npz") as arrays:
            return predictor_of(self.manifest(), arrays)

    def memory(self) -> Memory:
        with np.load(self.folder / "rows.npz") as arrays:
            sample = Batch(Rows(arrays["numbers"], arrays["codes"]), arrays["target"]) if "target" in arrays else None
            return Memory(arrays["seen"], arrays["held_out"], arrays["actual"], arrays["outputs"], sample)


def _row_arrays(memory: Memory) -> dict[str, Any]:
    arrays = {"seen": memory.seen, "held_out": memory.held_out, "actual": memory.actual, "outputs": memory.outputs}
    if sample := memory.sample:
        arrays |= {"numbers": sample.rows.numbers, "codes": sample.rows.codes, "target": sample.target}
    return arrays
