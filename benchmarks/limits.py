"""What the limits cost: the time and memory to refuse each bomb, and the monitor's share of a request."""

import asyncio
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
from tests.api.bombs import BOMBS
from tests.harness import Service
from tests.sales import homes

from pricefit.api.metrics import Counters
from pricefit.api.middleware.monitor import RequestMonitor
from pricefit.processes import private_memory

LIMITS = {"max_upload_bytes": 20_000_000, "max_reading_bytes": 300_000_000}
CALLS = 100_000


def refusal(service, content):
    """The status, the seconds, and the most memory that its reader had."""
    service.upload(homes())  # waits for a reader, should the last bomb have ended one
    readers, peak, started = service.readers(), 0, time.perf_counter()
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(service.http.post, "/datasets", content=content)
        while not reply.done():
            with suppress(psutil.NoSuchProcess):
                peak = max([peak, *(private_memory(each.pid) for each in readers)])
            time.sleep(0.005)
    return reply.result().status_code, time.perf_counter() - started, peak


async def seconds_a_call(app):
    async def send(message):
        pass

    scope, started = {"type": "http", "method": "GET", "headers": [(b"host", b"localhost")] * 5}, time.process_time()
    for _ in range(CALLS):
        await app(scope, None, send)
    return (time.process_time() - started) / CALLS


async def empty_reply(scope, receive, send):
    await send({"type": "http.response.start", "status": 200, "headers": []})
    await send({"type": "http.response.body"})


if __name__ == "__main__":
    bare, monitored = (
        asyncio.run(seconds_a_call(app)) for app in (empty_reply, RequestMonitor(empty_reply, Counters()))
    )
    print(f"Metrics and request id: {(monitored - bare) * 1e6:.1f} µs a request")
    with tempfile.TemporaryDirectory() as store, Service(store, log_level="error", **LIMITS) as service:
        service.train(homes(), kind="linear")
        for bomb in BOMBS:
            status, seconds, peak = refusal(service, content := bomb())
            print(f"{bomb.__name__}: {len(content):,} bytes, {status} in {seconds:.2f} s, peak {peak / 1e6:.0f} MB")
