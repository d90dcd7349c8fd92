"""`pricefit backup`: copies the store, and checks the copy for damage."""

from collections.abc import Callable, Iterator
from pathlib import Path

from pricefit.errors import DamagedDatasetError, DamagedError
from pricefit.model.saved import SavedVersion
from pricefit.store.backup import back_up
from pricefit.store.store import Store
from pricefit.tables.table import Table


def back_up_and_verify(store: Store, destination: Path) -> None:
    def damaged(folders: dict[Path, str], opened: Callable[[Path], Table | SavedVersion]) -> Iterator[str]:
        for folder, name in folders.items():
            try:
                opened(destination / folder.relative_to(store.root)).verify()
            except (DamagedError, DamagedDatasetError):
                yield name

    contents = back_up(store, destination)
    if names := [*damaged(contents.datasets, Table), *damaged(contents.versions, SavedVersion)]:
        raise DamagedError(
            f"These are damaged: {', '.join(names)}. All else was copied to {destination}. "
            "Keep your earlier backups, and restore these from one or delete them.",
            "damaged_store",
        )
