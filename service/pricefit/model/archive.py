"""A version as one zip, which another service imports and `pricefit.load` opens.

TensorFlow's checkpoint is at the top, so that `tf.train.load_checkpoint` opens the unpacked folder. Beside it are the
version's other files and `version.json`. Nothing in it is ever run: it is JSON and plain arrays.
"""

import json
import shutil
import zipfile
from pathlib import Path

from pricefit.errors import DamagedError, DiskFullError, InvalidError, explained, quoted
from pricefit.model.saved import FORMAT, SavedVersion
from pricefit.schemas.common import Reply
from pricefit.schemas.jobs import JobOptions
from pricefit.schemas.models import Version

CHECKPOINT_FILES = ("checkpoint", "weights.index", "weights.data-00000-of-00001")
PATHS = {name: f"checkpoint/{name}" for name in CHECKPOINT_FILES} | {
    name: name for name in ("model.json", "weights.npz", "rows.npz", "digests.json")
}
"""Each file's path in a version's folder, by its name in the zip."""
DOCUMENT = "version.json"
MOST_BYTES, MOST_COMPRESSION, LARGEST_DOCUMENT = 2**31, 50, 2**26


class Document(Reply):
    version: Version
    request: JobOptions
    """The options of the job that trained the version, as they were queued."""


def write_archive(saved: SavedVersion, document: Document, out: Path) -> None:
    saved.verify()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(DOCUMENT, document.model_dump_json())
        for name, path in PATHS.items():
            archive.write(saved.folder / path, name)


def read_archive(file: Path, folder: Path) -> Document:
    """Unpacks the version into the new `folder`. Only the known names are read, so no path can climb out of it."""
    try:
        with zipfile.ZipFile(file) as archive:
            _check_listing(archive, file.stat().st_size)
            if (format := json.loads(archive.read("model.json"))["format"]) > FORMAT:
                raise refusal(
                    f"has format {format}, from a newer pricefit. This one reads up to {FORMAT}, so upgrade it"
                )
            (folder / "checkpoint").mkdir(parents=True)
            for name, path in PATHS.items():
                with archive.open(name) as source, (folder / path).open("wb") as target:
                    shutil.copyfileobj(source, target)
            document = Document.model_validate_json(archive.read(DOCUMENT))
        _check_files(folder)
    except Exception as fault:
        if isinstance(explained(fault) or fault, InvalidError | DiskFullError) or not file.exists():
            raise
        raise refusal("is damaged, or is not a checkpoint of pricefit's") from None
    return document


def refusal(fault: str) -> InvalidError:
    return InvalidError(f"That zip {fault}.", "invalid_checkpoint")


def _check_listing(archive: zipfile.ZipFile, size: int) -> None:
    members, expected = archive.infolist(), {DOCUMENT, *PATHS}
    if expected.isdisjoint(archive.namelist()):  # a truncated zip may be read as an .npz file that it holds
        raise zipfile.BadZipFile
    if unexpected := [each.filename for each in members if each.filename not in expected]:
        raise refusal(f"holds {quoted(unexpected[0])}, which is no part of a checkpoint")
    if absent := expected - set(archive.namelist()):
        raise refusal(f"lacks {quoted(min(absent))}. Download the version's checkpoint again")
    has_large_json = any(each.file_size > LARGEST_DOCUMENT for each in members if each.filename.endswith(".json"))
    if has_large_json or sum(each.file_size for each in members) > min(MOST_BYTES, MOST_COMPRESSION * size):
        raise refusal("is too large once unpacked")


def _check_files(folder: Path) -> None:
    if json.loads((folder / "digests.json").read_bytes()).keys() != set(PATHS.values()) - {"digests.json"}:
        raise DamagedError("The digests are not those of its files.")
    SavedVersion(folder).verify()
    for name in ("weights.npz", "rows.npz"):
        with zipfile.ZipFile(folder / name) as arrays:
            if sum(each.file_size for each in arrays.infolist()) > (folder / name).stat().st_size:
                raise refusal("is too large once unpacked")
