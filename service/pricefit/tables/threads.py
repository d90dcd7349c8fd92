"""A thread pool for reading. Polars and NumPy release the GIL, so Python code runs alongside them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

AHEAD = 2


def in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, with the next few items worked on meanwhile. `Executor.map` would take them all into memory."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(AHEAD) as threads:
        for item in items:
            pending.append(threads.submit(work, item))
            if len(pending) > AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
