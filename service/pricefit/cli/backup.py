"""`pricefit backup`: copies the store, and checks the copy for damage."""

from collections.abc import Callable, Iterator
from pathlib import Path

from pricefit.errors import DamagedDatasetError, DamagedError
from pricefit.model.saved import SavedVersion
from pricefit.store.backup import back_up
from pricefit.store.originals import verify_original
from pricefit.store.store import Store
from pricefit.tables.table import Table


def _verify_dataset(folder: Path) -> None:
    Table(folder).verify()
    verify_original(folder)


def _verify_version(folder: Path) -> None:
    SavedVersion(folder).verify()


def back_up_and_verify(store: Store, destination: Path) -> None:
    def damaged(folders: dict[Path, str], verify: Callable[[Path], None]) -> Iterator[str]:
        for folder, name in folders.items():
            try:
                verify(destination / folder.relative_to(store.root))
            except DamagedError, DamagedDatasetError:
                yield name

    contents = back_up(store, destination)
    if names := [*damaged(contents.datasets, _verify_dataset), *damaged(contents.versions, _verify_version)]:
        raise DamagedError(
            f"These are damaged: {', '.join(names)}. All else was copied to {destination}. "
            "Keep your earlier backups, and restore these from one or delete them.",
            "damaged_store",
        )
