"""The versions that are loaded in memory."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pricefit.model.saved import SavedVersion
from pricefit.serving.facts import Warnings
from pricefit.serving.pricer import Pricer
from pricefit.store.models import ModelStore, Stored


@dataclass(frozen=True)
class Loaded:
    stored: Stored
    pricer: Pricer


class Registry:
    """`loaded` and `is_empty` never block, and may run on the event loop. The other methods read the store."""

    def __init__(self, models: ModelStore, capacity: int, observe: Callable[[str, int, Warnings], None]) -> None:
        """`observe` is told of each pricing: the model, the number of rows and the warnings about them."""
        self.models, self.capacity, self.observe = models, capacity, observe
        self._loaded: dict[tuple[str, int | None], Loaded] = {}
        self._lock = threading.Lock()  # keeps a load from putting back what a refresh has dropped

    def loaded(self, name: str, number: int | None) -> Loaded | None:
        """The version of that number, or the live one."""
        return self._loaded.get((name, number))

    @property
    def is_empty(self) -> bool:
        return not self._loaded

    def load(self, name: str, number: int | None) -> Loaded:
        if loaded := self.loaded(name, number):  # without the lock, which a refresh holds while the catalogue is away
            return loaded
        with self._lock:
            loaded = self.loaded(name, number) or self.models.using(name, number, self._read)
            self._loaded[name, number] = loaded
            if len(self._loaded) > self.capacity:
                del self._loaded[next(iter(self._loaded))]
            return loaded

    def refresh(self) -> None:
        """Forgets the versions of each model that any process has changed."""
        with self._lock:
            revisions = self.models.revisions() if self._loaded else {}
            self._loaded = {
                key: each for key, each in self._loaded.items() if each.stored.revision == revisions[key[0]]
            }

    def _read(self, stored: Stored) -> Loaded:
        return Loaded(
            stored, Pricer(SavedVersion(stored.folder), partial(self.observe, stored.version.model), stored.accepted)
        )
