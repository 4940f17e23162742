"""Holds 2,000 waiting acquires and 200 streams open at once, and checks that all are served."""

import asyncio
import json
import os
import resource
import time
from typing import Any
from urllib.parse import urlsplit

RESOURCES = 100
WAITERS = 2_000
STREAMS = 200
WRITES = 50
VALUE = "v" * 20_000
# Longer than a waiter lives unless the server keeps it alive, and than an idle connection lasts.
HOLD_SECONDS = 35

SERVER = urlsplit(os.environ["FENCELOG_URL"])
Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def send(path: str, body: dict[str, Any] | None = None) -> Connection:
    reader, writer = await asyncio.open_connection(SERVER.hostname, SERVER.port)
    text = "" if body is None else json.dumps(body)
    writer.write(
        f"{'GET' if body is None else 'POST'} /v1/{path} HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: Bearer {os.environ['FENCELOG_KEY']}\r\nConnection: close\r\n"
        f"Content-Length: {len(text)}\r\n\r\n{text}".encode()
    )
    head = await reader.readuntil(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200"), (path, head, await reader.read())
    return reader, writer


async def call(path: str, **body: Any) -> Any:
    reader, writer = await send(path, body or None)
    answer = json.loads(await reader.read())
    writer.close()
    return answer


async def take_a_turn(name: str) -> int:
    token: int = (await call("acquire", resource=name, waitMs=900_000, ttlMs=600_000))["token"]
    await call("release", resource=name, token=token)
    return token


async def follow(stream: Connection, versions: range) -> None:
    """Expects these versions of the entry, once and in order."""
    reader, _ = stream
    for version in versions:
        while not (line := await reader.readline()).startswith(b"data: "):
            assert line, "the stream ended"
        got = json.loads(line[6:])["version"]
        assert got == version, (got, version)


async def waiting() -> int:
    page = await call(f"leases?prefix=crowd/&limit={RESOURCES}")
    return sum(lease["waiters"] for lease in page["leases"])


async def main() -> None:
    names = [f"crowd/{n}" for n in range(RESOURCES)]
    grants = await asyncio.gather(*(call("acquire", resource=n, ttlMs=900_000) for n in names))
    token = (await call("acquire", resource="news", ttlMs=900_000))["token"]
    turns: list[asyncio.Task[int]] = []
    # In waves, so that a slow machine is not asked to accept them all within one timeout.
    while len(turns) < WAITERS:
        turns += [asyncio.create_task(take_a_turn(name)) for name in names * 2]
        while await waiting() < len(turns):
            assert not [turn.result() for turn in turns if turn.done()], "granted while held"
            await asyncio.sleep(0.2)
    until = time.monotonic() + HOLD_SECONDS

    await call("write", resource="news", token=token, value=VALUE)
    starts = ["from=start", "snapshot=true"]
    streams = await asyncio.gather(
        *(send(f"writes?prefix=news&{starts[n % 2]}") for n in range(STREAMS))
    )
    # A snapshot leaves out an entry that changes before it is sent, so the next write must wait.
    await asyncio.gather(*(follow(stream, range(1, 2)) for stream in streams))
    followers = asyncio.gather(*(follow(stream, range(2, WRITES + 1)) for stream in streams))
    slowest = 0.0
    for left in range(WRITES - 1, 0, -1):
        await asyncio.sleep(max(0, until - time.monotonic()) / left)
        sent = time.monotonic()
        await call("write", resource="news", token=token, value=VALUE)
        slowest = max(slowest, time.monotonic() - sent)
    assert await waiting() == WAITERS
    await followers
    for _, writer in streams:
        writer.close()

    for grant in grants:
        await call("release", resource=grant["resource"], token=grant["token"])
    tokens = await asyncio.gather(*turns)
    assert len({(n % RESOURCES, t) for n, t in enumerate(tokens)}) == WAITERS
    print(f"{WAITERS} waiters and {STREAMS} streams served; slowest other call: {slowest:.2f} s")


if __name__ == "__main__":
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
    asyncio.run(asyncio.wait_for(main(), 600))
