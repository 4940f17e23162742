"""The worker loop, shared by both clients."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from random import uniform
from time import monotonic

from fencelog import _arguments
from fencelog._errors import (
    BusyError,
    FencelogError,
    FinishedError,
    FullError,
    LeaseLostError,
    LossReason,
    RefusedError,
    UnavailableError,
    lost,
)
from fencelog._leases._keeper import Keeper
from fencelog._leases._terms import Terms
from fencelog._model import Duration, LeaseState
from fencelog._protocol import _commits
from fencelog._runtime import _clock
from fencelog._session import Session, log

_SHORTEST_WAIT_BESIDE_WORK = 1.0  # Shorter waits, one after another, would amount to polling.
_FAREWELL_TIMEOUT = 1.0


class HandlerError(TypeError):
    """The handler is of the wrong kind for its client, so it would fail every task."""


class WorkLoop:
    """One call of `work`. Each of its slots waits in the queue's line, and runs the task it gets.

    Its coroutines run on the session's loop. Its public methods may be called from any thread.
    """

    def __init__(
        self,
        session: Session,
        terms: Terms,
        parallel: int,
        cool_down: Duration,
        longest_cool_down: Duration,
    ):
        if isinstance(parallel, bool) or not isinstance(parallel, int) or parallel < 1:
            raise ValueError(f"parallel must be an int of at least 1, not {parallel!r}")
        self._cool_down = _arguments.seconds("cool_down", cool_down)
        self._longest_cool_down = _arguments.seconds("longest_cool_down", longest_cool_down)
        if self._cool_down > self._longest_cool_down:
            raise ValueError(
                f"cool_down must not exceed longest_cool_down, {self._longest_cool_down:g} s"
            )
        self._session = session
        self._terms = terms
        self._parallel = parallel
        self._wait = _arguments.seconds("wait", terms.options.get("wait", math.inf))
        self._slots: list[asyncio.Future[None]] = []
        self._running: dict[object, Keeper] = {}  # By slot.
        self._idle_since = 0.0
        self._resting = 0
        self._began = asyncio.Event()
        self._stopping = False
        self._failure: BaseException | None = None

    def start(
        self, new_keeper: Callable[[Terms], Keeper], attempt: Callable[[Keeper], Awaitable[None]]
    ) -> Future[BaseException | None]:
        """`attempt` runs the handler inside the lease's block, elsewhere, and then awaits `settle`.

        The future has the error that ended the loop, if any. It is a value because raising
        SystemExit on the session's loop would stop that loop.
        """
        return self._session.submit(self._run(new_keeper, attempt))

    def stop(self) -> None:
        """Takes no more tasks, and lets the running ones end."""
        self._stopping = True
        self._session.soon(self._stop)

    def abort(self) -> None:
        """Stops the running tasks too, as a loss does."""
        self._session.soon(self._abort)

    async def drain(self) -> None:
        self._stop()
        if self._slots:
            await asyncio.wait(self._slots)

    async def settle(self, keeper: Keeper, error: BaseException | None) -> None:
        """Finishes a task whose handler has returned, or puts it back if that raised `error`."""
        tenure = keeper.tenure
        if error is None:
            if tenure.state(_clock.now()) in (LeaseState.LOST, LeaseState.RELEASED):
                return
            try:
                finish = _commits.commit(tenure.resources, None, tenure.token, (), None, "finish")
                await keeper.change(finish, None)
                return
            except FencelogError as failure:
                error = failure
        if isinstance(error, HandlerError) or not isinstance(
            error, Exception | asyncio.CancelledError
        ):
            self._fail(error)
        if tenure.state(_clock.now()) is not LeaseState.LOST:
            attempt, task = tenure.grant["attempt"], tenure.resources[0]
            log.warning("Attempt %d at %r failed", attempt, task, exc_info=error)
            with suppress(LeaseLostError, UnavailableError):
                await self._put_back(keeper, _describe(error))

    async def _put_back(self, keeper: Keeper, reason: str) -> None:
        tenure = keeper.tenure

        async def release(cool_down: float) -> None:
            command = _commits.release(tenure.resources, tenure.token, cool_down, reason)
            await keeper.change(command, None)

        doubled = self._cool_down * 2 ** min(tenure.grant["attempt"] - 1, 32)
        try:
            await release(min(doubled, self._longest_cool_down))
        except RefusedError as refusal:
            # A cool-down is limited to the namespace's longest TTL, which this lease's is within.
            log.warning("The task cools down only for its TTL: %s", refusal)
            await release(tenure.ttl)

    async def _run(
        self, new_keeper: Callable[[Terms], Keeper], attempt: Callable[[Keeper], Awaitable[None]]
    ) -> BaseException | None:
        session = self._session
        if session.draining:
            raise FencelogError("the client is closed")
        session.work_loops.add(self)
        try:
            await session.connect()
            self._idle_since = monotonic()
            for _ in range(self._parallel):
                self._slots.append(session.spawn(self._serve(new_keeper, attempt)))
            await asyncio.wait(self._slots)
            # The process may be about to end, and a waiter left behind would hold up a task.
            await session.await_farewells(_FAREWELL_TIMEOUT)
        except asyncio.CancelledError:
            if not session.closing:
                raise
        finally:
            session.work_loops.discard(self)
        return self._failure

    async def _serve(
        self, new_keeper: Callable[[Terms], Keeper], attempt: Callable[[Keeper], Awaitable[None]]
    ) -> None:
        try:
            while not self._stopping:
                if keeper := await self._take(new_keeper):
                    await self._handle(keeper, attempt)
        except Exception as error:
            self._fail(error)

    async def _take(self, new_keeper: Callable[[Terms], Keeper]) -> Keeper | None:
        idle_since = self._idle_since
        wait = max(0.0, idle_since + self._wait - monotonic())
        if self._running:
            wait = max(self._wait, _SHORTEST_WAIT_BESIDE_WORK)
        keeper = new_keeper(replace(self._terms, wait=wait))
        try:
            await keeper.start(None)
        except (FullError, LeaseLostError, UnavailableError) as setback:
            log.warning("Cannot take a task, so trying again: %s", setback)
            await asyncio.sleep(uniform(0.5, 1))
        except (BusyError, FinishedError):
            # A task that has ended meanwhile may have submitted others.
            if not self._running and self._idle_since == idle_since:
                await self._rest()
        else:
            return keeper
        return None

    async def _handle(self, keeper: Keeper, attempt: Callable[[Keeper], Awaitable[None]]) -> None:
        slot = asyncio.current_task()
        self._running[slot] = keeper
        self._resting = 0
        self._began.set()
        self._began.clear()
        try:
            with suppress(LeaseLostError):
                await attempt(keeper)
        except asyncio.CancelledError:
            self._stop()  # The handlers' event loop is shutting down, or the client is.
            raise
        finally:
            del self._running[slot]
            self._idle_since = monotonic()
            if not keeper.was_entered:
                keeper.abandon()

    async def _rest(self) -> None:
        """Sleeps until another slot gets a task. When all of them sleep, the work is done."""
        self._resting += 1
        if self._resting == self._parallel:
            self._stop()
        await self._began.wait()

    def _stop(self) -> None:
        self._stopping = True
        for slot in self._slots:
            if slot not in self._running:
                slot.cancel()

    def _abort(self) -> None:
        self._stop()
        for keeper in self._running.values():
            task, token = keeper.tenure.resources[0], keeper.tenure.token
            keeper.lose(lost(task, token, LossReason.OTHER, "its worker was stopped"))

    def _fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self._stop()


def _describe(error: BaseException) -> str:
    with suppress(Exception):  # An exception's own __str__ can fail.
        if message := str(error):
            return f"{type(error).__name__}: {message}"
    return type(error).__name__
