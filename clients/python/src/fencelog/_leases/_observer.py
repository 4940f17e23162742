"""Follows a resource's holder and entries by polling, which works the same on both transports."""

import asyncio

from fencelog import _arguments
from fencelog._errors import UnavailableError
from fencelog._model import Duration, Entry, Observation
from fencelog._protocol import _outcomes, _wire
from fencelog._session import Session, log


class Observer:
    def __init__(self, session: Session, resource: str, keys: tuple[str, ...], interval: Duration):
        self._session = session
        self._inspect = _wire.command("INSPECT", resource)
        self._reads = {key: _wire.checked("READ", resource=resource, key=key) for key in keys}
        self._interval = _arguments.seconds("interval", interval)
        self._last: Observation | None = None
        if not self._interval:
            raise ValueError("interval must be above 0")

    async def next(self) -> Observation:
        """Returns the next observation that differs from the last. Runs on the session's loop.

        After the first observation has succeeded, it retries through any outage.
        """
        seen = self._last or await self._look()
        while seen == self._last:
            await asyncio.sleep(self._interval)
            try:
                seen = await self._look()
            except UnavailableError as error:
                log.warning("Cannot observe %r: %s", self._inspect["resource"], error)
        self._last = seen
        return seen

    async def _look(self) -> Observation:
        # The entries come first, so that none is from a later lease than the one reported.
        found = await asyncio.gather(*(self._read(key) for key in self._reads))
        status = _outcomes.status(await self._session.demand(self._inspect))
        entries = {key: entry for key, entry in zip(self._reads, found, strict=True) if entry}
        holder = None if status.shared or status.blocked_by else status.holder
        return Observation(holder, status.token, entries)

    async def _read(self, key: str) -> Entry | None:
        return _outcomes.entry(self._reads[key], await self._session.ask(self._reads[key]))
