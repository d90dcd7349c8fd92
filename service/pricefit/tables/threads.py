"""A thread pool for reading. Polars and NumPy release the GIL, so Python code runs alongside them."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

AHEAD = 2


def in_order[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, with the next few items worked on meanwhile."""
    with ThreadPoolExecutor(AHEAD) as threads:
        yield from threads.map(work, items, buffersize=AHEAD)
