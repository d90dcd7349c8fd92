"""Words a remedy as the flag or the command that applies it."""

import shlex
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pricefit.schemas.common import Remedy

FLAGS = {
    "types": "--type",
    "learning_rate": "--learning-rate",
    "epochs": "--epochs",
    "exclude": "--exclude",
    "kind": "--kind",
}
"""The options that have a flag of their own. The others go through --read or --set."""


def worded(message: str, remedy: Remedy | None) -> str:
    """The message, with any advice in the command line's terms."""
    return remedy.worded(_instruction(remedy)) if remedy else message


def _instruction(remedy: Remedy) -> str:
    options = remedy.options
    match remedy.action:
        case "reread":
            return f"read the file with {_flags(remedy, '--read')}"
        case "train":
            return f"train again with {_flags(remedy, '--set')}"
        case "promote":
            return f"run: pricefit promote {options['model']} {options['version'] or 'VERSION'}"
        case "list":
            return f"to list them, run: pricefit {' '.join(options.values())}"


def _flags(remedy: Remedy, general_flag: str) -> str:
    words: list[str] = []
    for name, value in remedy.settings():
        text = "VALUE" if value is None else value
        words += (FLAGS[name], text) if name in FLAGS else (general_flag, f"{name}={text}")
    return shlex.join(words)
