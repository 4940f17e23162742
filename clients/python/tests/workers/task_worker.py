"""Works a queue. Each task says that it has begun, and ends when a line arrives on stdin."""

import asyncio
import signal
import sys

from fencelog import AsyncFencelog, Fencelog

style, name = sys.argv[1:]
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits SIG_IGN.


def handle(task):
    print("began", task.id)
    sys.stdin.readline()


async def main():
    async with AsyncFencelog() as fencelog:
        await fencelog.queue(name).work(lambda task: asyncio.to_thread(handle, task))


if style == "async":
    asyncio.run(main())
else:
    Fencelog().queue(name).work(handle)
