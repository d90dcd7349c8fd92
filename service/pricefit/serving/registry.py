"""The versions that are in memory."""

import threading

from pricefit.errors import DamagedError
from pricefit.serving.pricer import Pricer
from pricefit.store.models import ModelStore

CAPACITY = 64


class Registry:
    """`loaded` never blocks, and may run on the event loop. The other methods read the store."""

    def __init__(self, models: ModelStore) -> None:
        self.models = models
        self._pricers: dict[tuple[str, int | None], Pricer] = {}
        self._lock = threading.Lock()  # keeps a load from putting back what a refresh has dropped

    def loaded(self, name: str, number: int | None) -> Pricer | None:
        """The version of that number, or the live one."""
        return self._pricers.get((name, number))

    def load(self, name: str, number: int | None) -> Pricer:
        with self._lock:
            pricer = self._pricers[name, number] = self.loaded(name, number) or self._read(name, number)
            if len(self._pricers) > CAPACITY:
                del self._pricers[next(iter(self._pricers))]
            return pricer

    def refresh(self) -> None:
        """Forgets the versions of each model that any process has changed."""
        with self._lock:
            revisions = self.models.revisions() if self._pricers else {}
            self._pricers = {
                key: pricer for key, pricer in self._pricers.items() if pricer.stored.revision == revisions[key[0]]
            }

    def _read(self, name: str, number: int | None) -> Pricer:
        while True:
            stored = self.models.version(name, number)
            try:
                return Pricer(stored)
            except (DamagedError, FileNotFoundError):
                # Unless it was deleted while we read it, its files really are at fault.
                if self.models.version(name, number).folder == stored.folder:
                    raise
