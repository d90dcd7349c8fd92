"""A version's folder.

checkpoint/   TensorFlow's checkpoint: the source of every array below
weights.npz   those arrays as TensorFlow's reader restored them, so that serving needs no TensorFlow
model.json    the fields, and the link from outputs to prices
rows.npz      what is kept of the training rows
digests.json  the SHA-256 of each of the others
"""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from pricefit.errors import DamagedError
from pricefit.model.data.sales import Examples, Fingerprints
from pricefit.model.features.block import NO_COLUMN
from pricefit.model.features.encoder import Arrays
from pricefit.model.fields import Fields, Floats, Integers, Rows
from pricefit.model.link import Link
from pricefit.model.predictor import Predictor
from pricefit.store.digests import is_intact, write_digests

FORMAT = 2


class Metadata(BaseModel):
    format: int = FORMAT
    fields: Fields
    link: Link


@dataclass(frozen=True)
class Sample(Examples):
    """A sample of the training rows, in random order."""

    groups: Fingerprints
    """Random keys, which are equal for the rows of one sale."""
    held_out: Integers
    """Each row's index among the held-out rows, or −1 if it was not held out."""


@dataclass(frozen=True)
class TrainingRows:
    """What a version keeps of its training rows, with its out-of-sample outputs for the held-out ones."""

    seen: Fingerprints
    """The fingerprint of every row that had a target, in the table's order."""
    held_out: Fingerprints
    actual: Floats
    outputs: Floats
    """(held-out rows, outputs), before the link."""
    sample: Sample | None = None
    """None for a version in format 1, which has no sample."""
    outliers: Integers = field(default_factory=lambda: np.empty(0, int))
    """The indices in `seen` of the rows that were set aside as outliers."""

    def arrays(self) -> dict[str, Any]:
        arrays = {"seen": self.seen, "held_out": self.held_out, "actual": self.actual, "outputs": self.outputs}
        arrays["outliers"] = self.outliers
        if sample := self.sample:
            arrays |= {"numbers": sample.rows.numbers, "codes": sample.rows.codes, "target": sample.target}
            arrays |= {"groups": sample.groups, "places": sample.held_out}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> TrainingRows:
        sample = None
        if "groups" in arrays:
            rows = Rows(arrays["numbers"], arrays["codes"])
            sample = Sample(rows, arrays["target"], arrays["groups"], arrays["places"])
        return cls(
            arrays["seen"],
            arrays["held_out"],
            arrays["actual"],
            arrays["outputs"],
            sample,
            arrays.get("outliers", np.empty(0, int)),
        )


class SavedVersion:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.checkpoint = folder / "checkpoint"

    def write(self, metadata: Metadata, restored: Arrays, rows: TrainingRows) -> None:
        """Writes the files beside the checkpoint, which must exist. `restored` is the arrays read back from it."""
        np.savez(self.folder / "weights.npz", allow_pickle=False, **restored)
        np.savez(self.folder / "rows.npz", allow_pickle=False, **rows.arrays())
        (self.folder / "model.json").write_text(metadata.model_dump_json(), encoding="utf-8")
        write_digests(self.folder, hashlib.sha256)

    def verify(self) -> None:
        if not is_intact(self.folder, hashlib.sha256):
            raise DamagedError(
                "This version's checkpoint is damaged, so it is not used. "
                "Restore the store from a backup, or promote another version."
            )

    def metadata(self) -> Metadata:
        return Metadata.model_validate_json((self.folder / "model.json").read_bytes())

    def predictor(self) -> Predictor:
        self.verify()
        metadata = self.metadata()
        with np.load(self.folder / "weights.npz") as arrays:
            current = _from_format_1(arrays) if metadata.format == 1 else arrays
            return Predictor.from_arrays(metadata.fields, metadata.link, current)

    def rows(self) -> TrainingRows:
        with np.load(self.folder / "rows.npz") as arrays:
            return TrainingRows.from_arrays(arrays)


def _from_format_1(old: Arrays) -> Arrays:
    """Converts format 1's arrays, which have other names and number the word columns after the one-hot columns."""
    names = {
        "design/fills": "splines_0/fills" if "curves/scale" in old else "numbers_0/fills",
        "design/slot_of": "one_hot_0/column_of",
        "design/owners": "one_hot_0/fields",
        "curves/feet": "splines_0/knots",
    }
    new = {
        names.get(key, key.replace("design/", "one_hot_0/").replace("curves/", "splines_0/")): old[key] for key in old
    }
    if "splines_0/fills" in new:
        new["splines_0/fields"] = np.arange(len(new["splines_0/fills"]))
    for key in [key for key in new if key.endswith("/first_slot")]:
        first, columns = new.pop(key), key.replace("first_slot", "of_code")
        new[columns] = np.where(new[columns] == NO_COLUMN, NO_COLUMN, new[columns] - first)
        new |= {each: new[each][:first] for each in ("one_hot_0/fields", "one_hot_0/shares")}
    return new
