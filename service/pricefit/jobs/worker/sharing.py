"""Offers parts of a job's pass over its table to the other trainers, as Dask tasks."""

import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Future, get_client, get_worker

from pricefit.jobs.routing import TRAINER, trainer_resources
from pricefit.logs import fields
from pricefit.store.folders import new_id

log = logging.getLogger(__name__)

FETCH_SECONDS = 10


class OtherTrainers:
    """Implements `training.data.shards.RemoteWorkers`, from within a job's task.

    The job never waits for another trainer. It computes any part that is not ready itself, so one that is busy, slow or
    dead delays nothing.
    """

    def __init__(self, job: str) -> None:
        self.job = job

    def count(self) -> int:
        return len(self._addresses())

    @contextmanager
    def offered(self, parts: Sequence[Callable[[], Any]]) -> Iterator[Callable[[int], Any]]:
        addresses, name, taken = self._addresses(), f"part-{new_id()}", []
        # The first parts are not offered, since this trainer reaches them before another could.
        own = max(1, len(parts) // (len(addresses) + 1) - 1) if addresses else len(parts)
        tasks: dict[int, Future[bytes]] = {
            # As bytes, so that the scheduler does not unpickle them.
            place: get_client().submit(
                _do, pickle.dumps(parts[place]), key=(name, place), workers=addresses, resources=TRAINER, priority=place
            )
            for place in reversed(range(own, len(parts)))
        }

        def result_of(place: int) -> Any:
            tasks.pop(place - 1, None)  # Dask drops a task once nobody holds its future
            if place in tasks and tasks[place].status == "finished":
                with suppress(Exception):  # its trainer has just died
                    result = pickle.loads(tasks.pop(place).result(FETCH_SECONDS))
                    taken.append(place)
                    return result
            return None

        try:
            yield result_of
            log.info("A pass was shared out", extra=fields(job=self.job, parts=len(parts), by_others=len(taken)))
        finally:
            tasks.clear()

    def _addresses(self) -> list[str]:
        others = trainer_resources(get_client().scheduler_info().get("workers", {}))
        return [address for address in others if address != get_worker().address]


def _do(part: bytes) -> bytes:
    return pickle.dumps(pickle.loads(part)())
