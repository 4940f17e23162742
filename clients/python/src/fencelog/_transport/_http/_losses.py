"""Tells holders over HTTP of a revoke or transfer, by one short poll for all of a client's leases.

This is only a hint. Whatever goes wrong here, the next renewal finds the loss.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TypeAlias

from fencelog._errors import FencelogError
from fencelog._protocol._wire import Outcome
from fencelog._transport._http._failover import Spawn

Held: TypeAlias = tuple[str, int]

_MINIMUM_AGE = 0.1  # A lease that is released sooner costs no request.
_POLL_SPACING = 0.25
_LEASES_IN_A_POLL = 1000
_PAUSE_AFTER_REFUSAL = 30.0


class LossWatch:
    """It is used only on the session's loop."""

    def __init__(
        self,
        poll: Callable[[list[Held]], Awaitable[list[Outcome]]],
        on_notice: Callable[[Outcome], None],
        spawn: Spawn,
    ):
        self._poll = poll
        self._on_notice = on_notice
        self._spawn = spawn
        self._held: set[Held] = set()
        self._stale = asyncio.Event()
        self._running = False
        self._resume_at = 0.0

    @contextmanager
    def watching(self, lease: Held) -> Iterator[None]:
        timer = asyncio.get_running_loop().call_later(_MINIMUM_AGE, self._add, lease)
        try:
            yield
        finally:
            timer.cancel()
            self._held.discard(lease)

    def _add(self, lease: Held) -> None:
        self._held.add(lease)
        self._stale.set()
        if not self._running:
            self._running = True
            self._spawn(self._run())

    async def _run(self) -> None:
        """Polls anew when a poll ends or a lease is added. The server remembers recent losses."""
        while self._held:
            self._stale.clear()
            held = list(self._held)
            polls = [
                self._spawn(self._ask(held[start : start + _LEASES_IN_A_POLL]))
                for start in range(0, len(held), _LEASES_IN_A_POLL)
            ]
            await asyncio.sleep(_POLL_SPACING)
            await self._stale.wait()
            for poll in polls:
                poll.cancel()
            await asyncio.sleep(self._resume_at - monotonic())
        self._running = False

    async def _ask(self, leases: list[Held]) -> None:
        try:
            for loss in await self._poll(leases):
                self._on_notice(loss | {"kind": "ENDED"})
        except FencelogError:
            self._resume_at = monotonic() + _PAUSE_AFTER_REFUSAL
        self._stale.set()
