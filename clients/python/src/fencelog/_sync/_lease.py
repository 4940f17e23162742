"""The blocking client's leases."""

import asyncio
import operator
import threading
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from types import TracebackType
from typing import TypeVar

from typing_extensions import Self

from fencelog import _arguments
from fencelog._errors import BusyError, FencelogError, LeaseLostError, RefusedError
from fencelog._leases._handle import Handle, report_exit, stands_again, take_entered
from fencelog._leases._keeper import Keeper
from fencelog._leases._terms import Terms
from fencelog._model import Committed, Duration, Entry
from fencelog._protocol import _commits, _outcomes, _wire
from fencelog._protocol._commits import Changes, Ending, FollowUp
from fencelog._protocol._wire import Command, Outcome
from fencelog._runtime._io_thread import on_io_thread
from fencelog._session import Session

T = TypeVar("T")
_FINALIZER_PATIENCE = 5.0


class Lease(Handle):
    """A granted lease, which the client renews until it is released or lost.

    As a context manager it releases at the end, and raises LeaseLostError if it had been lost.
    """

    def write(
        self,
        key: str,
        value: bytes | str,
        *,
        expected_version: int | None = None,
        idempotency_key: str | None = None,
    ) -> int:
        """Sets an entry of this resource, and returns its new version.

        `expected_version` requires that version, where 0 means absent. The client's own retries
        are safe; `idempotency_key` makes yours safe for 15 minutes, as after an UnavailableError.
        """
        write = _wire.write(self.resource, self.token, key, value, expected_version)
        return int(self._change(write, idempotency_key)["version"])

    def delete(
        self, key: str, *, expected_version: int | None = None, idempotency_key: str | None = None
    ) -> int:
        """Removes an entry of this resource, and returns the version that the delete counts as."""
        delete = _wire.delete(self.resource, self.token, key, expected_version)
        return int(self._change(delete, idempotency_key)["version"])

    def commit(
        self,
        changes: Changes = (),
        *,
        submit: FollowUp | None = None,
        then: Ending | None = None,
        idempotency_key: str | None = None,
    ) -> Committed:
        """Makes several changes, all or none: a dict of values by key, or a list of `Change`.

        The same step may `submit` tasks, as (queue, tasks), and `then` release the lease or finish
        its task. If it is refused for its input, nothing has changed and the lease goes on.
        """
        commit = _commits.commit(self.resources, self._member, self.token, changes, submit, then)
        return _commits.committed(self._change(commit, idempotency_key))

    def read(self, key: str = "") -> Entry | None:
        """Reads an entry of this resource. Reading needs no lease."""
        read = _wire.command("READ", self.resource, key=key)
        session = self._keeper.session
        return _outcomes.entry(read, session.block_on(session.ask(read)))

    def sleep(self, duration: Duration) -> None:
        """Sleeps, but raises LeaseLostError as soon as the lease is over."""
        self._keeper.tenure.over.wait(_arguments.seconds("duration", duration))
        self.ensure_held()

    def release(self, *, cool_down: Duration | None = None, reason: str | None = None) -> None:
        """Gives the lease up. Raises LeaseLostError if it had been lost before.

        `cool_down` keeps what an exclusive lease covers from everyone for that long. `reason` is
        for the events and for a task's record, and is cut to one line of 512 bytes.
        """
        self._keeper.session.ensure_own_process()
        if cool_down is not None or reason is not None:
            self._change(_commits.release(self.resources, self.token, cool_down, reason), None)
        elif self._keeper.stop_holding():
            self._keeper.session.block_on(self._keeper.released())

    def __enter__(self) -> Self:
        self._begin_block(threading.current_thread())
        if not self.is_held:
            self.__exit__(None, None, None)
            self.ensure_held()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._generator = None
        try:
            if self._keeper.session.is_inherited:
                self._keeper.stop_holding()  # This ends only the copy. The parent still holds.
            elif kind is not GeneratorExit:
                self.release()
            elif self._keeper.stop_holding() and not on_io_thread():
                # The garbage collector may be closing the generator, in a thread that holds a lock
                # which the client needs. The release goes on without this wait.
                with suppress(futures.TimeoutError):
                    self._keeper.session.block_on(self._keeper.released(), _FINALIZER_PATIENCE)
        except FencelogError as failure:
            report_exit(failure, error)

    def _change(self, command: Command, request_id: str | None) -> Outcome:
        self.ensure_held()
        return self._keeper.session.block_on(self._keeper.change(command, request_id))


class LeaseRequest:
    """The terms of a lease. `with` acquires it, and releases it at the end."""

    def __init__(self, session: Session, terms: Terms):
        require_blocking_listeners(terms)
        self._session = session
        self._terms = terms
        self._entered: list[Lease] = []

    def acquire(self) -> Lease:
        """Raises BusyError if the resource is still held when the wait is over."""
        return Lease(obtain(self._session, self._terms, None))

    def try_acquire(self) -> Lease | None:
        """As `acquire`, but returns None if the resource is busy, or nothing was handed over."""
        try:
            return self.acquire()
        except (BusyError, RefusedError) as error:
            if isinstance(error, RefusedError) and error.code != "NOT_FOUND":
                raise
            return None

    def adopt(self, token: int) -> Lease:
        """Takes up a live lease, such as one that was transferred. It keeps its own terms."""
        return Lease(obtain(self._session, self._terms, operator.index(token)))

    def lead(self, work: Callable[[Lease], T]) -> T:
        """Waits without limit, then runs the work as leader, and returns what it returns.

        If the lease is lost, it stands again and runs the work anew. Python cannot interrupt a
        thread, so the work must notice: by `lease.sleep`, `lease.ensure_held` or a write.
        """
        _arguments.require_blocking("work", work)
        candidate = LeaseRequest(self._session, self._terms.as_candidate())
        while True:
            lease = candidate.acquire()
            try:
                with lease:
                    return work(lease)
            except LeaseLostError as loss:
                if not stands_again(lease, loss):
                    raise

    def __enter__(self) -> Lease:
        lease = self.acquire().__enter__()
        self._entered.append(lease)
        return lease

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        take_entered(self._entered, threading.current_thread()).__exit__(kind, error, traceback)


def require_blocking_listeners(terms: Terms) -> None:
    for name, option in terms.options.items():
        _arguments.require_blocking(name, option)


def new_keeper(session: Session, terms: Terms) -> Keeper:
    return Keeper(session, terms, lambda call: asyncio.wrap_future(session.call_listener(call)))


def obtain(session: Session, terms: Terms, adopted_token: int | None) -> Keeper:
    keeper = new_keeper(session, terms)
    try:
        session.block_on(keeper.start(adopted_token))
    except BaseException:
        keeper.abandon()
        raise
    return keeper
