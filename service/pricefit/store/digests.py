"""A hash of each file in a folder, kept beside them in `digests.json`, so that damage is noticed."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

DIGESTS = "digests.json"

Algorithm = Callable[[], Any]
"""A constructor such as `hashlib.sha256`."""


def write_digests(folder: Path, algorithm: Algorithm) -> None:
    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    digests = {path.relative_to(folder).as_posix(): _digest(path, algorithm) for path in files}
    (folder / DIGESTS).write_text(json.dumps(digests, indent=1))


def is_intact(folder: Path, algorithm: Algorithm) -> bool:
    try:
        digests = json.loads((folder / DIGESTS).read_bytes())
        return bool(digests) and all(_digest(folder / name, algorithm) == digests[name] for name in digests)
    except FileNotFoundError, ValueError, TypeError:
        return False


def _digest(path: Path, algorithm: Algorithm) -> str:
    with path.open("rb") as file:
        return str(hashlib.file_digest(file, algorithm).hexdigest())
