"""The engine behind both clients: it sends commands, passes on notices, and closes in order."""

import asyncio
import inspect
import logging
import os
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol, TypeVar

from fencelog import _arguments
from fencelog._errors import FencelogError, UnavailableError
from fencelog._model import Duration, Kafka
from fencelog._protocol import _outcomes
from fencelog._protocol._wire import Command, Outcome
from fencelog._runtime import _host
from fencelog._runtime._clock import SuspendWatch
from fencelog._runtime._io_thread import IoThread, on_io_thread
from fencelog._runtime._threads import Pool
from fencelog._transport import IN_MEMORY, Transport
from fencelog._transport._http._losses import LossWatch
from fencelog._transport._http._transport import HttpTransport

log = logging.getLogger("fencelog")
T = TypeVar("T")

WORK_TIMEOUT = 30.0
"""How long closing waits for running tasks to end, and then for guarded work to stop."""
_CONNECT_TIMEOUT = 10.0
LONGEST_TIMEOUT = 600.0  # Well within the 15 minutes for which a retry is recognised.
_CLOSE_TIMEOUT = 5.0


class Tenant(Protocol):
    async def evict(self, closer: object) -> None:
        """Ends a lease or an attempt to acquire, because `closer` is closing the client."""


class Drainable(Protocol):
    async def drain(self) -> None:
        """Takes no more tasks, and waits for the running ones to end."""


class Session(IoThread):
    """The client's I/O thread, with its transport.

    Coroutines run on the session's loop. Plain methods may be called from any thread, unless their
    docstrings say otherwise.
    """

    def __init__(
        self,
        target: str | Sequence[str] | Kafka | None,
        key: str | None,
        ca_file: str | os.PathLike[str] | None,
        timeout: Duration,
        on_renewal: Callable[[float], object] | None,
    ):
        self.timeout = _arguments.seconds("timeout", timeout)
        if not 0 < self.timeout <= LONGEST_TIMEOUT:
            raise ValueError(f"timeout must be above 0 and at most {LONGEST_TIMEOUT:.0f} seconds")
        _arguments.require_blocking("on_renewal", on_renewal)
        green = _host.green_library()
        self._transport: Transport
        self._losses: LossWatch | None = None
        if isinstance(target, Kafka):
            if key or ca_file:
                raise ValueError("key and ca_file are for HTTP; give Kafka its own settings")
            if green:
                raise FencelogError(
                    f"Kafka's native client would block every green thread under {green};"
                    " connect over HTTP"
                )
            from fencelog._transport._kafka._transport import KafkaTransport

            self._transport = KafkaTransport(target, self._notice)
        elif (url := str(target or os.environ.get("FENCELOG_URL"))).startswith(IN_MEMORY):
            from fencelog.testing._namespace import MemoryTransport

            self._transport = MemoryTransport(url, self)
        else:
            self._transport = http = HttpTransport(target, key, ca_file, self.spawn)
            self._losses = LossWatch(http.losses, self._notice, self.spawn)
        self.tenants: set[Tenant] = set()
        self.work_loops: set[Drainable] = set()
        self.suspends = SuspendWatch()
        self.draining = False
        """Whether `close` was called. Running tasks may use the client until it is `closing`."""
        self._awaited_by_close: set[object] = set()
        self._on_renewal = on_renewal
        self._reporting = 0
        self._connected = False
        self._connecting = asyncio.Lock()
        self._watchers: dict[str, list[tuple[int, Callable[[Outcome], None]]]] = {}
        self._waiters: dict[str, asyncio.Event] = {}
        self._farewells: set[asyncio.Future[Any]] = set()
        self._listeners = Pool(32, "fencelog-listener")
        self._reporter = Pool(1, "fencelog-renewals")
        super().__init__(green)  # Last, so that a bad argument leaves no thread behind.

    def close(self, closer: object) -> Future[None]:
        """Starts closing, and returns the future that `closer`, a thread or task, waits for."""
        nothing: Future[None] = Future()
        nothing.set_result(None)
        if self.is_inherited:
            return nothing
        with self._lock:
            if not self.draining:
                self.draining = True
                self.closing = not self.work_loops
                self.soon(lambda: self.spawn(self._close(closer)))
        cannot_wait = closer in self._awaited_by_close or on_io_thread() or self._patched_since()
        return nothing if cannot_wait else self._closed

    @contextmanager
    def awaited_by_close(self, caller: object) -> Iterator[None]:
        """Marks a listener or handler. Closing waits for it, so it cannot wait for closing."""
        self._awaited_by_close.add(caller)
        try:
            yield
        finally:
            self._awaited_by_close.discard(caller)

    def farewell(self, release: Awaitable[Outcome]) -> asyncio.Future[Outcome]:
        """Runs a release in the background. It outlives its caller, and closing waits for it.

        Call it only on the session's loop.
        """
        task = self.spawn(release)
        self._farewells.add(task)
        task.add_done_callback(self._farewells.discard)
        return task

    async def await_farewells(self, timeout: float) -> None:
        if self._farewells:
            await asyncio.wait(self._farewells, timeout=timeout)

    async def within(self, timeout: float, work: Awaitable[T]) -> T:
        # This avoids asyncio.wait_for, which can swallow a cancellation before Python 3.12.
        task = self.spawn(work)
        try:
            await asyncio.wait([task], timeout=timeout)
        finally:
            late = task.cancel()
        if late:
            raise UnavailableError(f"no answer in {timeout:.1f} s: {self._transport.trouble}")
        return task.result()

    async def connect(self) -> None:
        if not self._connected:
            await self.within(min(self.timeout, _CONNECT_TIMEOUT), self._connect())

    async def ask(
        self, command: Command, request_id: str | None = None, timeout: float | None = None
    ) -> Outcome:
        _arguments.check_request_id(request_id)
        await self.connect()
        sending = self._transport.send(command, request_id)
        outcome = await self.within(timeout or self.timeout, sending)
        if command["kind"] in ("REVOKE", "TRANSFER") and outcome["kind"] != "REFUSED":
            self._took_away(command, outcome["token"])
        return outcome

    async def demand(self, command: Command, request_id: str | None = None) -> Outcome:
        return _outcomes.accepted(command, await self.ask(command, request_id))

    def pages(self, command: Command) -> Iterator[Outcome]:
        """Sends a list or a purge as each page is needed. A page may be empty before the end."""
        while True:
            page = self.block_on(self.demand(command))
            yield page
            if "next" not in page:
                return
            command = command | {"after": page["next"]}

    async def async_pages(self, command: Command) -> AsyncIterator[Outcome]:
        """As `pages`, for the caller's event loop."""
        while True:
            page = await self.from_other_loop(self.demand(command))
            yield page
            if "next" not in page:
                return
            command = command | {"after": page["next"]}

    @contextmanager
    def watching(
        self, resource: str, token: int, watcher: Callable[[Outcome], None]
    ) -> Iterator[None]:
        """On the loop only. Passes on the notices about one lease."""
        self._watchers.setdefault(resource, []).append((token, watcher))
        try:
            with ExitStack() as polling:
                if self._losses:
                    polling.enter_context(self._losses.watching((resource, token)))
                yield
        finally:
            self._watchers[resource].remove((token, watcher))
            if not self._watchers[resource]:
                del self._watchers[resource]

    @contextmanager
    def news_of(self, ticket: str) -> Iterator[asyncio.Event]:
        """On the loop only. The event is set by each notice about the ticket."""
        self._waiters[ticket] = news = asyncio.Event()
        try:
            yield news
        finally:
            del self._waiters[ticket]

    def call_listener(self, listener: Callable[[], object]) -> Future[None]:
        return self._listeners.submit(self._call, listener)

    async def await_listener(self, listener: Callable[[], object]) -> None:
        """Calls a listener, and awaits it if it is async. Runs on the user's event loop."""
        with self._as_listener(asyncio.current_task()):
            if inspect.isawaitable(result := listener()):
                await result

    def renewed(self, round_trip: float) -> None:
        """Reports a renewal's round-trip time to the listener. Call it only on the session's loop.

        If the listener hangs, samples are dropped rather than queued without limit.
        """
        if (listener := self._on_renewal) and self._reporting < 10_000:
            self._reporting += 1
            self._loop.run_in_executor(
                self._reporter, self._call, lambda: listener(round_trip)
            ).add_done_callback(self._reported)

    def _call(self, listener: Callable[[], object]) -> None:
        with self._as_listener(threading.current_thread()):
            listener()

    @contextmanager
    def _as_listener(self, caller: object) -> Iterator[None]:
        try:
            with self.awaited_by_close(caller):
                yield
        except Exception:
            log.exception("A listener failed")

    def _reported(self, _: object) -> None:
        self._reporting -= 1

    def _notice(self, notice: Outcome) -> None:
        if notice["kind"] == "ENDED":
            for token, watcher in self._watchers.get(notice["resource"], []):
                if token == notice.get("token"):
                    watcher(notice)
        elif news := self._waiters.get(notice.get("ticket", "")):
            news.set()

    def _took_away(self, command: Command, token: int) -> None:
        """Ends this client's own lease after its revoke or transfer, before that call returns."""
        revoked = command["kind"] == "REVOKE"
        notice = command | {"kind": "ENDED", "cause": "REVOKED" if revoked else "TRANSFERRED"}
        for subject, watcher in self._watchers.get(command["resource"], []):
            # A revoke answers with the token that it ended, and a transfer with the new one.
            if subject == token if revoked else subject < token:
                watcher(notice)

    async def _connect(self) -> None:
        async with self._connecting:
            if not self._connected:
                await self._transport.connect()
                self._connected = True

    async def _close(self, closer: object) -> None:
        try:
            if draining := [self.spawn(loop.drain()) for loop in self.work_loops]:
                await asyncio.wait(draining, timeout=WORK_TIMEOUT)
            self.closing = True
            await asyncio.gather(*(tenant.evict(closer) for tenant in list(self.tenants)))
            await self.await_farewells(min(self.timeout, _CLOSE_TIMEOUT))
        finally:
            with self._lock:
                self._stopped = True
            try:
                await self._cancel_others()
                await self._transport.close()
                await self._loop.shutdown_asyncgens()
            finally:
                self._listeners.shutdown(wait=False)
                self._reporter.shutdown(wait=False)
                self._loop.stop()
