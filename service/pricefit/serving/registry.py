"""The versions that are in memory."""

import threading
from dataclasses import dataclass

from pricefit.errors import DamagedError
from pricefit.model.saved import SavedVersion
from pricefit.serving.pricer import Pricer
from pricefit.store.models import ModelStore, Stored

CAPACITY = 64


@dataclass(frozen=True)
class Loaded:
    stored: Stored
    pricer: Pricer


class Registry:
    """`loaded` never blocks, and may run on the event loop. The other methods read the store."""

    def __init__(self, models: ModelStore) -> None:
        self.models = models
        self._loaded: dict[tuple[str, int | None], Loaded] = {}
        self._lock = threading.Lock()  # keeps a load from putting back what a refresh has dropped

    def loaded(self, name: str, number: int | None) -> Loaded | None:
        """The version of that number, or the live one."""
        return self._loaded.get((name, number))

    def load(self, name: str, number: int | None) -> Loaded:
        with self._lock:
            loaded = self._loaded[name, number] = self.loaded(name, number) or self._read(name, number)
            if len(self._loaded) > CAPACITY:
                del self._loaded[next(iter(self._loaded))]
            return loaded

    def refresh(self) -> None:
        """Forgets the versions of each model that any process has changed."""
        with self._lock:
            revisions = self.models.revisions() if self._loaded else {}
            self._loaded = {
                key: each for key, each in self._loaded.items() if each.stored.revision == revisions[key[0]]
            }

    def _read(self, name: str, number: int | None) -> Loaded:
        while True:
            stored = self.models.version(name, number)
            try:
                return Loaded(stored, Pricer(SavedVersion(stored.folder)))
            except (DamagedError, FileNotFoundError):
                # Unless it was deleted while we read it, its files really are at fault.
                if self.models.version(name, number).folder == stored.folder:
                    raise
