"""A pass over a large table is shared out by ranges of rows: among threads, and among trainers."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

Shard = TypeVar("Shard")
Result = TypeVar("Result")
Heartbeat = Callable[[], None]

SMALLEST_SHARD, LARGEST_SHARD, USUAL_SHARDS = 32_768, 131_072, 8
PARTS_A_TRAINER = 16
"""Offered at once. It bounds the results that wait in the helpers' memory."""


def shards_of(rows: int) -> list[range]:
    """They depend on the table alone, so that sums come out the same on any number of cores and trainers."""
    count = max(min(USUAL_SHARDS, rows // SMALLEST_SHARD or 1), rows // LARGEST_SHARD)
    return [range(rows * i // count, rows * (i + 1) // count) for i in range(count)]


class Helpers(Protocol):
    """Other trainers."""

    def count(self) -> int: ...

    def offered(self, parts: Sequence[Callable[[], Any]]) -> AbstractContextManager[Callable[[int], Any]]:
        """They work from the last part back. Yields the way to take back a part: its result if done, else None."""


@dataclass(frozen=True)
class Crew:
    """Who makes a job's passes."""

    heartbeat: Heartbeat = lambda: None
    """Called between batches, from any thread, so that a long pass can be cancelled."""
    helpers: Helpers | None = None

    def map(self, work: Callable[[Shard, Heartbeat], Result], shards: Sequence[Shard]) -> Iterator[Result]:
        """Results in order. `work` and the shards must pickle."""
        if not (self.helpers and len(shards) > USUAL_SHARDS and (others := self.helpers.count())):
            yield from self._in_threads(work, shards)
            return
        for lot in _cut(_cut(shards, _threads()), PARTS_A_TRAINER * (others + 1)):
            with self.helpers.offered([partial(_alone, work, part) for part in lot]) as take:
                for place, part in enumerate(lot):
                    yield from take(place) or self._in_threads(work, part, is_all=False)

    def _in_threads(
        self, work: Callable[[Shard, Heartbeat], Result], shards: Sequence[Shard], is_all: bool = True
    ) -> Iterator[Result]:
        """The trainer's BLAS threads each take whole shards instead, since a pass is mostly not BLAS."""
        if is_all and len(shards) == 1:
            yield work(shards[0], self.heartbeat)
            return
        with ThreadPoolExecutor(_threads()) as pool, _blas().limit(limits=1):
            yield from pool.map(lambda shard: work(shard, self.heartbeat), shards)


def _alone(work: Callable[[Shard, Heartbeat], Result], shards: Sequence[Shard]) -> list[Result]:
    return list(Crew()._in_threads(work, shards, is_all=False))


def _cut(items: Sequence[Shard], size: int) -> list[Sequence[Shard]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


@cache
def _threads() -> int:
    return max((int(library["num_threads"]) for library in _blas().info()), default=1)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
