"""A pass over a large table is shared out by ranges of rows: among threads, and among trainers."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Protocol

from threadpoolctl import ThreadpoolController

Heartbeat = Callable[[], None]
type Work[Shard, Result] = Callable[[Shard, Heartbeat], Result]

SMALLEST_SHARD, LARGEST_SHARD, USUAL_SHARDS = 32_768, 131_072, 8
SHARDS_PER_THREAD, PARTS_PER_TRAINER = 32, 4
"""Limits for one round of sharing. They bound the results that wait in memory, and the number of Dask's tasks."""


def shards_of(rows: int) -> list[range]:
    """The shards' ranges. They depend only on `rows`, so sums are the same on any number of cores and trainers."""
    count = max(min(USUAL_SHARDS, rows // SMALLEST_SHARD), rows // LARGEST_SHARD)
    count = count // 2 * 2 or 1  # an odd one out would leave all cores but one idle
    return [range(rows * i // count, rows * (i + 1) // count) for i in range(count)]


class RemoteWorkers(Protocol):
    """Other trainers."""

    def count(self) -> int: ...

    def offered(self, parts: Sequence[Callable[[], Any]]) -> AbstractContextManager[Callable[[int], Any]]:
        """Offers the parts, last first. Yields a function that gives a part's result, or None if it is not yet done.

        Asking for a part withdraws those before it.
        """


@dataclass(frozen=True)
class ShardPool:
    """Runs a job's passes over its table."""

    heartbeat: Heartbeat
    """Called between batches, from any thread, so that a long pass can be cancelled."""
    remote: RemoteWorkers | None

    def map[Shard, Result](self, work: Work[Shard, Result], shards: Sequence[Shard]) -> Iterator[Result]:
        """Results in order. `work` and the shards must pickle."""
        if len(shards) == 1:
            yield work(shards[0], self.heartbeat)
        elif self.remote and len(shards) > USUAL_SHARDS and (others := self.remote.count()):
            for some in _cut(shards, SHARDS_PER_THREAD * _threads() * (others + 1)):
                yield from self._shared(work, some, self.remote, others + 1)
        else:
            yield from in_threads(work, shards, self.heartbeat)

    def _shared[Shard, Result](
        self, work: Work[Shard, Result], shards: Sequence[Shard], remote: RemoteWorkers, trainers: int
    ) -> Iterator[Result]:
        """This trainer works from the front until it meets the others' results. So it redoes any that are lost."""
        parts = _cut(shards, max(_threads(), -(-len(shards) // (PARTS_PER_TRAINER * trainers))))
        with remote.offered([partial(_for_another, work, part) for part in parts]) as result_of:
            for place, part in enumerate(parts):
                for start in range(0, len(part), _threads()):
                    self.heartbeat()
                    if results := result_of(place):
                        yield from results[start:]
                        break
                    yield from in_threads(work, part[start : start + _threads()], self.heartbeat)


def in_threads[Shard, Result](
    work: Work[Shard, Result], shards: Sequence[Shard], heartbeat: Heartbeat
) -> Iterator[Result]:
    """Results in order. Each thread takes whole shards and BLAS gets one thread, since a pass is mostly not BLAS."""
    with ThreadPoolExecutor(_threads()) as pool, one_blas_thread():
        yield from pool.map(lambda shard: work(shard, heartbeat), shards)


def one_blas_thread() -> AbstractContextManager[object]:
    limit: AbstractContextManager[object] = _blas().limit(limits=1)
    return limit


def _for_another[Shard, Result](work: Work[Shard, Result], shards: Sequence[Shard]) -> list[Result]:
    return list(in_threads(work, shards, lambda: None))


def _cut[Shard](items: Sequence[Shard], size: int) -> list[Sequence[Shard]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


@cache
def _threads() -> int:
    return max((int(library["num_threads"]) for library in _blas().info()), default=1)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
