"""Opens a version's zip, and makes sure that it prices."""

from pathlib import Path

from pricefit.model.archive import Document, read_archive, refusal
from pricefit.model.saved import SavedVersion
from pricefit.serving.pricer import Pricer


def open_archive(file: Path, folder: Path) -> tuple[Document, Pricer]:
    """Unpacks the version into the new `folder`, and loads it. The pricer still works once `folder` is deleted."""
    document = read_archive(file, folder)
    try:
        pricer = Pricer(SavedVersion(folder))
        fields = pricer.predictor.fields
        pricer.price([fields.example])
        if [each.name for each in fields.features] != [each.name for each in document.version.features]:
            raise ValueError("The features differ")
    except Exception:
        raise refusal("holds arrays or fields that do not fit together") from None
    return document, pricer
