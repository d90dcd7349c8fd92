"""What the service's processes share: their care of memory, and a life no longer than their parent's."""

import gc
import multiprocessing
import os
import threading
from contextlib import suppress
from pathlib import Path

import psutil

CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def total_memory() -> int:
    """The container's limit in bytes, or else the machine's memory."""
    limits: list[int] = [psutil.virtual_memory().total]
    for file in CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(Path(file).read_text()))
    return min(limits)


def private_memory(pid: int | None = None) -> int:
    """A process's resident bytes, less the files that it has mapped."""
    usage = psutil.Process(pid).memory_info()
    return int(usage.rss - getattr(usage, "shared", 0))


def ease_collection() -> None:
    """Once the imports are done. Otherwise each large list of objects sets off searches for cycles through them all."""
    gc.freeze()
    gc.set_threshold(50_000)


def die_with_parent() -> None:
    """A parent that was killed cannot stop its children, so they watch it."""

    def watch(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=[parent], daemon=True).start()
