"""The rules behind a lock and on a clock, and the transport by which clients reach them."""

import asyncio
import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from uuid import uuid4

from fencelog._errors import FencelogError
from fencelog._protocol import _outcomes
from fencelog._protocol._wire import Command, Outcome
from fencelog._runtime._waiting import until
from fencelog._session import Session
from fencelog._transport import IN_MEMORY
from fencelog.testing._leases import Lease
from fencelog.testing._rules import Rules

_open: dict[str, "Namespace"] = {}


class Namespace:
    """It has no thread. Time is applied before each command, and a waiter sets its own timer."""

    def __init__(self) -> None:
        self.url = f"{IN_MEMORY}{uuid4().hex}"
        self.pid = os.getpid()
        self.transports: set[MemoryTransport] = set()
        self._rules = Rules()
        self._rules.epoch = time.time_ns() // 1_000_000
        self._lock = threading.Lock()
        self._started = time.monotonic()
        self._skipped = 0
        _open[self.url] = self

    @contextmanager
    def step(self, deliveries: list[Future[None]]) -> Iterator[Rules]:
        """Yields the rules at the present time, and then starts telling holders of their losses.

        It adds to `deliveries` the futures that are done once they know.
        """
        with self._lock:
            self._rules.pass_time(self._skipped + int((time.monotonic() - self._started) * 1000))
            try:
                yield self._rules
            finally:
                notices, self._rules.notices = self._rules.notices, []
                for transport in self.transports.copy():
                    deliveries += transport.deliver(notices, self._rules)

    def skip(self, millis: int) -> None:
        """Moves the clock, as if every client had gone on renewing. Call it within a `step`."""
        rules = self._rules
        self._skipped += millis
        rules.epoch -= millis  # The caller's wall clock stays, so what has happened recedes.
        then = rules.now + millis
        for transport in self.transports.copy():
            for lease in transport.renewed_leases(rules):
                lease.renew(then)
                if lease.hold_until <= then:
                    lease.grace = 0  # Its client would have stopped the work, and released it.
        rules.pass_time(then)

    def close(self) -> None:
        _open.pop(self.url, None)
        for transport in self.transports.copy():
            transport.session.close(self)


class MemoryTransport:
    trouble = "the in-memory coordinator has not decided"

    def __init__(self, url: str, session: Session):
        namespace = _open.get(url)
        if namespace is None or namespace.pid != os.getpid():
            raise FencelogError(
                f"the in-memory coordinator {url} is closed, or belongs to another process;"
                " to test several processes, use `fencelog dev`"
            )
        self.session = session
        self._namespace = namespace
        # These are used only within a step.
        self._tickets: set[str] = set()
        self._waiters: dict[str, asyncio.Event] = {}  # By ticket.
        self._next_due = 0.0  # In Unix time, so that skipping time brings it forward.

    async def connect(self) -> None:
        if self._namespace.url not in _open:
            raise FencelogError(f"the in-memory coordinator {self._namespace.url} is closed")
        self._namespace.transports.add(self)

    async def send(self, command: Command, request_id: str | None) -> Outcome:
        news, waited = asyncio.Event(), False
        while True:
            deliveries: list[Future[None]] = []
            with self._namespace.step(deliveries) as rules:
                outcome = rules.decide(command, request_id)
                if "ticket" in command:
                    self._tickets.add(command["ticket"])
                if outcome["kind"] == "QUEUED":
                    self._waiters[command["ticket"]] = news
                    pause = (rules.next_due() - rules.now) / 1000
            await asyncio.gather(*map(asyncio.wrap_future, deliveries), return_exceptions=True)
            if outcome["kind"] != "QUEUED":
                break
            waited = True
            await until(news, pause)
        if waited and outcome.get("code") == "HELD":
            # Time may have been skipped. Given the refusal, the client would wait on by its clock.
            raise _outcomes.error(command, outcome)
        return outcome

    async def close(self) -> None:
        self._namespace.transports.discard(self)

    def renewed_leases(self, rules: Rules) -> Iterator[Lease]:
        """The live leases that this client acquired, even if it has yet to hear so, or adopted."""
        for ticket in self._tickets:
            granted = rules.decided.get(ticket)
            if isinstance(granted, list) and not any(lease.cause for lease in granted):
                yield from granted
        for lease in rules.leases.live():
            watchers = self.session._watchers.get(lease.claim.name, [])
            if any(token == lease.token for token, _ in watchers.copy()):
                yield lease

    def deliver(self, notices: list[Outcome], rules: Rules) -> list[Future[None]]:
        """Wakes the waiters that have a decision or need an earlier timer, and passes on losses."""
        if self._waiters:
            due_before, self._next_due = self._next_due, rules.next_due() + rules.epoch
            for ticket, news in self._waiters.copy().items():
                if ticket not in rules.waiting or self._next_due < due_before:
                    self.session.soon(news.set)
                if ticket not in rules.waiting:
                    del self._waiters[ticket]

        async def tell() -> None:
            for notice in notices:
                self.session._notice(notice)

        with suppress(FencelogError):  # The client has just closed.
            return [self.session.submit(tell())] if notices else []
        return []
