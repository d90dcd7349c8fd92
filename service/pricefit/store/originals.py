"""The file that a table was read from, kept in the table's folder so that it can be read again.

Tables that were read from one upload share it by hard links, so it goes with the last of them. It has digests of its
own, which spares every job from checking it.
"""

from pathlib import Path

from xxhash import xxh3_64

from pricefit.errors import DamagedDatasetError
from pricefit.store.digests import is_intact, write_digests

_FOLDER, _FILE = "original", "file"


def keep_original(file: Path, table: Path) -> None:
    (table / _FOLDER).mkdir()
    (table / _FOLDER / _FILE).hardlink_to(file)
    write_digests(table / _FOLDER, xxh3_64)


def verify_original(table: Path) -> None:
    """Tables from before store format 0003 have none to verify."""
    if (table / _FOLDER).exists() and not is_intact(table / _FOLDER, xxh3_64):
        raise DamagedDatasetError(table.name)


def link_original(table: Path, link: Path) -> None:
    """Gives the file another name, which outlasts the table should that be deleted meanwhile."""
    try:
        link.hardlink_to(table / _FOLDER / _FILE)
    except FileNotFoundError:
        raise DamagedDatasetError(table.name) from None
    verify_original(table)
