"""How the dispatcher and the trainers reach Dask's scheduler, and the Dask settings that both use."""

import logging
from dataclasses import dataclass, field
from typing import Any, Self

import dask

from pricefit.settings import Settings


@dataclass(frozen=True)
class Scheduler:
    """The address of Dask's scheduler, and TLS credentials for it: paths of PEM files, or their text."""

    address: str
    ca: str
    cert: str
    key: str = field(repr=False)

    @classmethod
    def named_in(cls, settings: Settings) -> Self | None:
        files = (settings.scheduler_ca, settings.scheduler_cert, settings.scheduler_key)
        return cls(settings.scheduler, *map(str, files)) if settings.scheduler else None

    @property
    def credentials(self) -> dict[str, Any]:
        """The arguments of Dask's `Security`."""
        own = {f"tls_{role}_{part}": getattr(self, part) for role in ("client", "worker") for part in ("cert", "key")}
        return {"require_encryption": True, "tls_ca_file": self.ca, **own}


def configure_dask() -> None:
    """Turns off Dask's web pages, which have no TLS, its log, which quotes exceptions, and its profiler."""
    logging.getLogger("distributed").handlers = [logging.NullHandler()]
    dask.config.set(
        {
            "distributed.scheduler.http.routes": [],
            "distributed.worker.http.routes": [],
            "distributed.worker.profile.enabled": False,
            "distributed.admin.tick.interval": "1s",
            "distributed.admin.tick.limit": "1h",
        }
    )
