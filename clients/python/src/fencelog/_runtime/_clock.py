"""The clock for leases' deadlines. It goes on while the machine is suspended, as their TTLs do.

`time.monotonic` stands still then on Linux and macOS, though not on Windows. None of these clocks
moves when the wall clock is set.
"""

import asyncio
import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

_WAKE_INTERVAL = 0.25
_TOLERANCE = 0.02


def now() -> float:
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    if sys.platform == "darwin":
        return time.clock_gettime(time.CLOCK_MONOTONIC_RAW)
    return time.monotonic()


class SuspendWatch:
    """Wakes those who wait for a deadline after a suspend, which makes a loop's timers late.

    It is used only on the session's loop.
    """

    def __init__(self) -> None:
        self._events: set[asyncio.Event] = set()
        self._running = False

    @contextmanager
    def setting(self, event: asyncio.Event) -> Iterator[None]:
        self._events.add(event)
        if not self._running:
            self._running = True
            self._check(math.inf)
        try:
            yield
        finally:
            self._events.discard(event)

    def _check(self, lead_before: float) -> None:
        loop = asyncio.get_running_loop()
        lead = now() - loop.time()
        if lead - lead_before > _TOLERANCE:
            for event in self._events:
                event.set()
        self._running = bool(self._events)
        if self._running:
            loop.call_later(_WAKE_INTERVAL, self._check, lead)
