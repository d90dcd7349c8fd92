"""A running fit's periodic checkpoint, as the bytes of an npz archive."""

import io
from dataclasses import dataclass

import numpy as np

from pricefit.model.saved import Arrays
from pricefit.training.checkpoint import named_snapshots, snapshots_in
from pricefit.training.course import Course, Patience, Slice
from pricefit.training.run import Snapshot


@dataclass(frozen=True)
class Bookmark:
    trial_losses: list[float]
    """Of the random starts that have been tried to their end."""
    course: Course
    snapshots: list[Snapshot]

    def packed(self) -> bytes:
        course, archive = self.course, io.BytesIO()
        arrays = {
            "trial_losses": np.array(self.trial_losses),
            "marks": np.array(course.marks),
            "distances": np.array(course.distances),
            **_named_slice(course.first, "first"),
            **_named_slice(course.last, "last"),
            **named_snapshots(self.snapshots),
        }
        if patience := course.patience:
            arrays["patience"] = np.array([patience.epochs, patience.offset])
            arrays |= {**_named_slice(patience.best, "best"), **named_snapshots(patience.snapshots, "best_run_")}
        np.savez(archive, allow_pickle=False, **arrays)
        return archive.getvalue()

    @classmethod
    def unpacked(cls, content: bytes) -> "Bookmark":
        with np.load(io.BytesIO(content)) as arrays:
            first, last, patience = _slice_in(arrays, "first"), _slice_in(arrays, "last"), None
            if "patience" in arrays:
                epochs, offset = arrays["patience"].tolist()
                patience = Patience(epochs, _slice_in(arrays, "best"), snapshots_in(arrays, "best_run_"), offset)
            course = Course(first, last, patience, arrays["marks"].tolist(), arrays["distances"].tolist())
            return cls(arrays["trial_losses"].tolist(), course, snapshots_in(arrays))


def _named_slice(piece: Slice, name: str) -> Arrays:
    return {f"{name}/{part}": array for part, array in vars(piece).items() if array is not None}


def _slice_in(arrays: Arrays, name: str) -> Slice:
    validation = arrays.get(f"{name}/validation_loss")
    return Slice(arrays[f"{name}/epochs"], arrays[f"{name}/loss"], validation, arrays[f"{name}/weights"])
