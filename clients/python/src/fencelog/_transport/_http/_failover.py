"""Chooses the instance for each call.

A call goes to the preferred instance. If that fails or stays silent, the call is also sent to the
next, and the first decision wins. The preference moves only to an instance that has just answered:
the winner of such a race, or one that a background probe finds active. So a slow cluster does not
make it flap, and no caller waits to learn whether a dead instance is back.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic
from typing import Any, TypeAlias, TypeVar, cast

from fencelog._errors import FencelogError
from fencelog._runtime._waiting import backoff, until
from fencelog._transport._http._instance import Instance, RetryError

T = TypeVar("T")
Spawn: TypeAlias = Callable[[Awaitable[Any]], asyncio.Future[Any]]

_PROBE_INTERVAL = 5.0


class Failover:
    def __init__(
        self, instances: list[Instance], probe: Callable[[Instance], Awaitable[None]], spawn: Spawn
    ):
        self.instances = instances
        """In order of preference. The list is replaced, never changed."""
        self._probe = probe
        self._spawn = spawn
        self._probe_at = 0.0

    async def call(
        self,
        attempt: Callable[[Instance], Awaitable[T]],
        silence: float,
        stragglers: list[asyncio.Future[T | None]] | None = None,
    ) -> T:
        """Repeats the attempt until one instance decides, or each has raised a FencelogError.

        Requests that lose the race are cancelled, unless there are `stragglers` to add them to.
        """
        order = self.instances
        news = asyncio.Event()
        tries: list[asyncio.Future[T | None]] = []
        over = False

        async def persist(instance: Instance) -> T | None:
            pauses = backoff(0.1, 1)
            while not over:
                try:
                    return await attempt(instance)
                except RetryError as retry:
                    if tries and instance is order[len(tries) - 1]:
                        news.set()
                    await asyncio.sleep(max(retry.after, next(pauses)))
            return None

        if len(order) == 1:
            return cast(T, await persist(order[0]))
        try:
            while True:
                if len(tries) < len(order):
                    tries.append(self._spawn(persist(order[len(tries)])))
                    tries[-1].add_done_callback(lambda _: news.set())
                await until(news, silence)
                for index, task in enumerate(tries):
                    if task.done() and not task.exception():
                        self._answered(order, index)
                        return cast(T, task.result())
                if len(tries) == len(order) and all(task.done() for task in tries):
                    tries[0].result()
        finally:
            over = True
            for task in tries:
                if stragglers is None:
                    task.cancel()
                elif not task.done():
                    stragglers.append(task)

    def _answered(self, order: list[Instance], index: int) -> None:
        if index and self.instances is order:
            self.instances = order[index:] + order[:index]
            self._probe_at = monotonic() + _PROBE_INTERVAL
        if self.instances[0].role not in ("active", None) and monotonic() >= self._probe_at:
            self._probe_at = monotonic() + _PROBE_INTERVAL
            for other in self.instances[1:]:
                self._spawn(self._prefer_if_active(other))

    async def _prefer_if_active(self, other: Instance) -> None:
        with suppress(RetryError, FencelogError):
            await self._probe(other)
            if other.role == "active":
                self.instances = [other, *(each for each in self.instances if each is not other)]
