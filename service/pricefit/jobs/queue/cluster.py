"""A Dask client of the scheduler that the settings name, or else of an embedded one with its trainers."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask
from distributed import Client, LocalCluster, Security

from pricefit.jobs.scheduler import Scheduler, configure_dask
from pricefit.jobs.worker.supervisor import Supervisor
from pricefit.settings import Settings

CONNECTING_SECONDS, CLOSING_SECONDS = 5, 6


@contextmanager
def connected(settings: Settings) -> Iterator[Client]:
    configure_dask()
    with ExitStack() as stack:
        scheduler = Scheduler.named_in(settings) or stack.enter_context(_embedded(settings))
        security = Security(**scheduler.credentials)
        client = Client(scheduler.address, security=security, timeout=CONNECTING_SECONDS, set_as_default=False)
        stack.callback(client.close, timeout=CLOSING_SECONDS)
        yield client


@contextmanager
def _embedded(settings: Settings) -> Iterator[Scheduler]:
    """On loopback, with a certificate that only this process and its trainers have."""
    with dask.config.set({"distributed.scheduler.allowed-failures": 0}), ExitStack() as stack:
        cluster = LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        )
        stack.callback(cluster.close, timeout=CLOSING_SECONDS)
        tls = cluster.security.get_tls_config_for_role("worker")
        scheduler = Scheduler(cluster.scheduler_address, tls["ca_file"], tls["cert"], tls["key"])
        stack.enter_context(Supervisor(settings, scheduler))
        yield scheduler
