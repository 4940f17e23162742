"""Pauses between retries, and a wait with a timeout."""

import asyncio
from collections.abc import Iterator
from random import uniform


def backoff(first: float, most: float) -> Iterator[float]:
    while True:
        yield uniform(first / 2, first)
        first = min(first * 2, most)


async def until(event: asyncio.Event, timeout: float) -> None:
    """Waits for the event or the timeout, and clears the event."""
    timer = asyncio.get_running_loop().call_later(timeout, event.set)
    try:
        await event.wait()
        event.clear()
    finally:
        timer.cancel()
