"""A pass over a large table is shared out by ranges of rows."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Shard = TypeVar("Shard")
Result = TypeVar("Result")

SMALLEST_SHARD, MOST_SHARDS = 32_768, 8


def shards_of(rows: int) -> list[range]:
    """They depend on the table alone, so that sums come out the same on any number of cores."""
    count = min(MOST_SHARDS, rows // SMALLEST_SHARD or 1)
    return [range(rows * i // count, rows * (i + 1) // count) for i in range(count)]


def in_parallel(work: Callable[[Shard], Result], shards: Sequence[Shard]) -> Iterator[Result]:
    """Results in order. The trainer's BLAS threads each take whole shards instead, since a pass is mostly not BLAS."""
    if len(shards) == 1:
        yield work(shards[0])
        return
    threads = max((library["num_threads"] for library in _blas().info()), default=1)
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, shards)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
