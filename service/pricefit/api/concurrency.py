"""Limits on how much heavy work runs at once, so that it can take neither every thread nor all the memory."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext

from anyio import CapacityLimiter, to_thread

from pricefit.serving.pricer import Effort


class TooLongError(Exception):
    """The work would hold up the event loop."""


def _refuse_long_work() -> None:
    raise TooLongError


ON_EVENT_LOOP = Effort(_refuse_long_work)
"""For pricing on the event loop. It raises `TooLongError` before slow work, so the caller can retry in a thread."""


class ThreadLimit:
    """Runs work in at most `threads` threads, which do not count against those of the quick routes."""

    def __init__(self, threads: int) -> None:
        self._limiter = CapacityLimiter(threads)
        self.tasks = 0
        """The number of tasks that are running or waiting."""

    async def run[**Arguments, Result](
        self, work: Callable[Arguments, Result], *arguments: Arguments.args, **options: Arguments.kwargs
    ) -> Result:
        self.tasks += 1
        try:
            return await to_thread.run_sync(lambda: work(*arguments, **options), limiter=self._limiter)
        finally:
            self.tasks -= 1


class ConcurrencyLimits:
    LARGE_BODY = 2**20
    LARGE_BATCH = 1_000

    def __init__(self) -> None:
        self.tables = ThreadLimit(2)
        """For reading, pricing or scoring a whole table."""
        self.listings = ThreadLimit(2)
        """For listing a table's rows or a job's history."""
        self.loads = ThreadLimit(2)
        """For loading a version, which blocks if the catalogue is slow."""
        self.exports = ThreadLimit(1)
        """For SavedModel exports, each of which starts a process that imports TensorFlow."""
        self.fits = ThreadLimit(1)
        """For small requests that must first fit a model for a new set of known fields."""
        self._large_bodies, self._no_wait = CapacityLimiter(1), nullcontext()
        self._batches, self._large_batches = ThreadLimit(4), ThreadLimit(1)

    def for_body(self, size: int) -> AbstractAsyncContextManager[None]:
        """Returns a lock that admits one large body at a time, to be held from parsing until the reply is built.

        Parsed JSON takes many times the memory of its text.
        """
        return self._large_bodies if size > self.LARGE_BODY else self._no_wait

    def for_rows(self, rows: int, explain: bool = False) -> ThreadLimit:
        """Returns the limit for pricing that many rows. A row to explain counts as 32, as it is priced many times."""
        return self._large_batches if rows * (32 if explain else 1) > self.LARGE_BATCH else self._batches
