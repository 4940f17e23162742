"""The asyncio client's leases."""

import asyncio
import operator
import sys
import weakref
from collections.abc import Awaitable, Callable
from contextlib import suppress
from types import TracebackType
from typing import Any, TypeVar

from typing_extensions import Self

from fencelog._errors import BusyError, FencelogError, LeaseLostError, RefusedError
from fencelog._leases._handle import Handle, report_exit, stands_again, take_entered
from fencelog._leases._keeper import Keeper
from fencelog._leases._terms import Terms
from fencelog._model import Committed, Duration, Entry
from fencelog._protocol import _commits, _outcomes, _wire
from fencelog._protocol._commits import Changes, Ending, FollowUp
from fencelog._protocol._wire import Command, Outcome
from fencelog._runtime import _host
from fencelog._session import Session

T = TypeVar("T")


class AsyncLease(Handle):
    """A granted lease, which is renewed even while the caller's event loop is blocked.

    Inside `async with`, a loss cancels the block, which then raises LeaseLostError. A block in a
    generator is cancelled only while it awaits, so the generator's consumer is never cancelled.
    """

    _task: asyncio.Task[Any] | None = None
    _cancelled: asyncio.Task[Any] | None = None

    async def write(
        self,
        key: str,
        value: bytes | str,
        *,
        expected_version: int | None = None,
        idempotency_key: str | None = None,
    ) -> int:
        write = _wire.write(self.resource, self.token, key, value, expected_version)
        return int((await self._change(write, idempotency_key))["version"])

    async def delete(
        self, key: str, *, expected_version: int | None = None, idempotency_key: str | None = None
    ) -> int:
        delete = _wire.delete(self.resource, self.token, key, expected_version)
        return int((await self._change(delete, idempotency_key))["version"])

    async def commit(
        self,
        changes: Changes = (),
        *,
        submit: FollowUp | None = None,
        then: Ending | None = None,
        idempotency_key: str | None = None,
    ) -> Committed:
        commit = _commits.commit(self.resources, self._member, self.token, changes, submit, then)
        return _commits.committed(await self._change(commit, idempotency_key))

    async def read(self, key: str = "") -> Entry | None:
        read = _wire.command("READ", self.resource, key=key)
        session = self._keeper.session
        return _outcomes.entry(read, await session.from_other_loop(session.ask(read)))

    async def release(
        self, *, cool_down: Duration | None = None, reason: str | None = None
    ) -> None:
        self._keeper.session.ensure_own_process()
        if cool_down is not None or reason is not None:
            release = _commits.release(self.resources, self.token, cool_down, reason)
            await self._change(release, None)
        elif self._keeper.stop_holding():
            await self._keeper.session.from_other_loop(self._keeper.released())

    async def __aenter__(self) -> Self:
        loop = _host.callers_loop()
        self._task = asyncio.current_task()
        self._begin_block(self._task)
        # The client must not keep a generator's frame alive: see GeneratorBlock.
        lease = weakref.ref(self) if self._generator else lambda: self

        def interrupt() -> None:
            if alive := lease():
                with suppress(RuntimeError):  # The caller's loop is closed.
                    loop.call_soon_threadsafe(alive._interrupt)

        self._keeper.interrupt = interrupt
        if not self.is_held:
            await self.__aexit__(None, None, None)
            self.ensure_held()
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._task = self._generator = None
        task, self._cancelled = self._cancelled, None
        if task:
            # A cancellation from elsewhere must propagate as a CancelledError. Before Python 3.11,
            # it cannot be told apart from the one that the lease's loss caused.
            others = task.uncancel() if sys.version_info >= (3, 11) else 0
            if isinstance(error, asyncio.CancelledError) and not others:
                error = None
        try:
            if self._keeper.session.is_inherited:
                self._keeper.stop_holding()  # This ends only the copy. The parent still holds.
            else:
                await self.release()
        except FencelogError as failure:
            report_exit(failure, error)

    def _interrupt(self) -> None:
        if self._generator:
            self._generator.when_awaiting(self._cancel)
        elif self._task:
            self._cancel(self._task)

    def _cancel(self, task: asyncio.Task[Any]) -> None:
        if not self._cancelled and task.cancel():
            self._cancelled = task

    async def _change(self, command: Command, request_id: str | None) -> Outcome:
        self.ensure_held()
        return await self._keeper.session.from_other_loop(self._keeper.change(command, request_id))


class AsyncLeaseRequest:
    """The terms of a lease. `async with` acquires it, and releases it at the end."""

    def __init__(self, session: Session, terms: Terms):
        self._session = session
        self._terms = terms
        self._entered: list[AsyncLease] = []

    async def acquire(self) -> AsyncLease:
        return AsyncLease(await obtain(self._session, self._terms, None))

    async def try_acquire(self) -> AsyncLease | None:
        try:
            return await self.acquire()
        except (BusyError, RefusedError) as error:
            if isinstance(error, RefusedError) and error.code != "NOT_FOUND":
                raise
            return None

    async def adopt(self, token: int) -> AsyncLease:
        return AsyncLease(await obtain(self._session, self._terms, operator.index(token)))

    async def lead(self, work: Callable[[AsyncLease], Awaitable[T]]) -> T:
        """A loss cancels the work, which is started anew once this candidate leads again."""
        candidate = AsyncLeaseRequest(self._session, self._terms.as_candidate())
        while True:
            lease = await candidate.acquire()
            try:
                async with lease:
                    return await work(lease)
            except LeaseLostError as loss:
                if not stands_again(lease, loss):
                    raise

    async def __aenter__(self) -> AsyncLease:
        lease = await (await self.acquire()).__aenter__()
        self._entered.append(lease)
        return lease

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        await take_entered(self._entered, asyncio.current_task()).__aexit__(kind, error, traceback)


def new_keeper(session: Session, loop: asyncio.AbstractEventLoop, terms: Terms) -> Keeper:
    """A keeper whose listeners run on `loop`."""

    def call(listener: Callable[[], object]) -> Awaitable[None]:
        listening = session.await_listener(listener)
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(listening, loop))

    return Keeper(session, terms, call)


async def obtain(session: Session, terms: Terms, adopted_token: int | None) -> Keeper:
    keeper = new_keeper(session, _host.callers_loop(), terms)
    try:
        await session.from_other_loop(keeper.start(adopted_token))
    except BaseException:
        keeper.abandon()
        raise
    return keeper
