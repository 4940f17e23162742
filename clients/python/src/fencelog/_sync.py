"""The blocking client."""

import asyncio
import operator
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import TracebackType
from typing import TypeVar

from typing_extensions import Self, Unpack

from fencelog import _terms, _wire
from fencelog._errors import BusyError, FencelogError, LeaseLostError, RefusedError
from fencelog._handle import Handle, report_exit, stands_again, take_entered
from fencelog._keeper import Keeper
from fencelog._model import (
    Duration,
    Entry,
    HandOverOptions,
    Kafka,
    LeaseOptions,
    Observation,
    ResourceStatus,
)
from fencelog._observer import Observer
from fencelog._session import Session, require_blocking
from fencelog._terms import Terms
from fencelog._wire import Command

T = TypeVar("T")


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
        return self._change(write, idempotency_key)

    def delete(
        self, key: str, *, expected_version: int | None = None, idempotency_key: str | None = None
    ) -> int:
        """Removes an entry of this resource, and returns the version that the delete counts as."""
        delete = _wire.delete(self.resource, self.token, key, expected_version)
        return self._change(delete, idempotency_key)

    def read(self, key: str = "") -> Entry | None:
        """Reads an entry of this resource. Reading needs no lease."""
        read = _wire.command("READ", self.resource, key=key)
        session = self._keeper.session
        return _wire.entry(read, session.block_on(session.ask(read)))

    def sleep(self, duration: Duration) -> None:
        """Sleeps, but raises LeaseLostError as soon as the lease is over."""
        self._keeper.tenure.over.wait(_wire.seconds("duration", duration))
        self.ensure_held()

    def release(self) -> None:
        """Gives the lease up. Raises LeaseLostError if it had been lost before."""
        if self._keeper.stop_holding():
            self._keeper.session.block_on(self._keeper.released())

    def __enter__(self) -> Self:
        self._keeper.worker = threading.current_thread()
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
        try:
            self.release()
        except FencelogError as failure:
            report_exit(failure, error)

    def _change(self, command: Command, request_id: str | None) -> int:
        self.ensure_held()
        return self._keeper.session.block_on(self._keeper.change(command, request_id))


class LeaseRequest:
    """The terms of a lease. `with` acquires it, and releases it at the end."""

    def __init__(self, session: Session, terms: Terms):
        for name, option in terms.options.items():
            require_blocking(name, option)
        self._session = session
        self._terms = terms
        self._entered: list[Lease] = []

    def acquire(self) -> Lease:
        """Raises BusyError if the resource is still held when the wait is over."""
        return self._start(None)

    def try_acquire(self) -> Lease | None:
        """As `acquire`, but returns None if the resource is busy, or nothing was handed over."""
        try:
            return self.acquire()
        except (BusyError, RefusedError) as error:
            if isinstance(error, RefusedError) and error.code != "NOT_FOUND":
                raise
            return None

    def adopt(self, token: int) -> Lease:
        """Takes up a live lease, such as one that was transferred. It keeps its own TTL."""
        return self._start(operator.index(token))

    def lead(self, work: Callable[[Lease], T]) -> T:
        """Waits without limit, then runs the work as leader, and returns what it returns.

        If the lease is lost, it stands again and runs the work anew. Python cannot interrupt a
        thread, so the work must notice: by `lease.sleep`, `lease.ensure_held` or a write.
        """
        require_blocking("work", work)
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

    def _start(self, adopted_token: int | None) -> Lease:
        session = self._session
        keeper = Keeper(
            session, self._terms, lambda call: asyncio.wrap_future(session.call_listener(call))
        )
        try:
            session.block_on(keeper.start(adopted_token))
        except BaseException:
            keeper.abandon()
            raise
        return Lease(keeper)


class Fencelog:
    """A client of one namespace. It is thread-safe, and one is enough for a process.

    `target` is a coordinator's URL, several in a list or with commas between them, or `Kafka`
    settings. It defaults to FENCELOG_URL, else http://127.0.0.1:7411. `key` and `ca_file` default
    to FENCELOG_KEY and FENCELOG_CA_FILE. `timeout` is how long a call tries for an answer.
    `on_renewal` gets each confirmed renewal's round-trip time in seconds. The first call connects.
    """

    def __init__(
        self,
        target: str | Sequence[str] | Kafka | None = None,
        *,
        key: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        timeout: Duration = 30,
        on_renewal: Callable[[float], object] | None = None,
    ):
        self._session = Session(target, key, ca_file, timeout, on_renewal)

    def lease(self, resource: str, **options: Unpack[LeaseOptions]) -> LeaseRequest:
        """Describes a lease. Nothing is sent until it is entered or acquired."""
        return LeaseRequest(self._session, _terms.of(_wire.one(resource), options))

    def lease_any_of(
        self,
        resources: Iterable[str],
        *,
        unless_key: str | None = None,
        **options: Unpack[LeaseOptions],
    ) -> LeaseRequest:
        """A lease on the first of the resources that is free, and lacks the entry `unless_key`.

        Acquiring raises FinishedError if they all have that entry, and otherwise BusyError.
        """
        asking = _wire.any_of(resources, unless_key)
        return LeaseRequest(self._session, _terms.of(asking, options))

    def lease_all_of(
        self, resources: Iterable[str], **options: Unpack[LeaseOptions]
    ) -> LeaseRequest:
        """A lease on all of the resources under one token, or on none. Losing one loses it all."""
        return LeaseRequest(self._session, _terms.of(_wire.all_of(resources), options))

    def lease_handed_to(self, holder: str, **options: Unpack[HandOverOptions]) -> LeaseRequest:
        """The oldest lease that was transferred to `holder`, and that nobody has taken up."""
        return LeaseRequest(self._session, _terms.handed_to(holder, options))

    def observe(self, resource: str, *keys: str, interval: Duration = 1) -> Iterator[Observation]:
        """Yields the holder and these entries now, and after each change, until the client closes.

        It polls once in each `interval`, so it can miss a state that lasts less than that.
        """
        observer = Observer(self._session, resource, keys, interval)
        try:
            while True:
                yield self._session.block_on(observer.next())
        except FencelogError:
            if not self._session.closing:
                raise

    def read(self, resource: str, key: str = "") -> Entry | None:
        """Reads an entry. It sees every write that was acknowledged before, to any client."""
        read = _wire.command("READ", resource, key=key)
        return _wire.entry(read, self._session.block_on(self._session.ask(read)))

    def write(
        self,
        resource: str,
        token: int,
        key: str,
        value: bytes | str,
        *,
        expected_version: int | None = None,
        idempotency_key: str | None = None,
    ) -> int:
        """As `Lease.write`, with a token from elsewhere, which only the coordinator checks."""
        write = _wire.write(resource, token, key, value, expected_version)
        return int(self._demand(write, idempotency_key)["version"])

    def delete(
        self,
        resource: str,
        token: int,
        key: str,
        *,
        expected_version: int | None = None,
        idempotency_key: str | None = None,
    ) -> int:
        """As `Lease.delete`, under a token from elsewhere."""
        delete = _wire.delete(resource, token, key, expected_version)
        return int(self._demand(delete, idempotency_key)["version"])

    def inspect(self, resource: str) -> ResourceStatus:
        """Says who holds a resource and how many wait for it."""
        return _wire.status(self._demand(_wire.command("INSPECT", resource)))

    def revoke(
        self, resource: str, *, reason: str | None = None, if_token: int | None = None
    ) -> int:
        """Ends the live lease at once, and returns its token.

        With `if_token`, it revokes only the lease with that token, and so never a successor's.
        """
        revoke = _wire.command("REVOKE", resource, reason=reason, ifToken=if_token)
        return int(self._demand(revoke)["token"])

    def transfer(
        self,
        resource: str,
        holder: str,
        *,
        reason: str | None = None,
        if_token: int | None = None,
        principal: str | None = None,
        ttl: Duration | None = None,
        grace: Duration | None = None,
        max_hold: Duration | None = None,
    ) -> int:
        """Grants the resource to `holder` at once, and returns the token for it to adopt."""
        transfer = _wire.command(
            "TRANSFER",
            resource,
            holder=holder,
            reason=reason,
            ifToken=if_token,
            principal=principal,
            **_wire.terms(ttl, grace, max_hold),
        )
        return int(self._demand(transfer)["token"])

    def close(self) -> None:
        """Withdraws every waiter and ends every lease, so that successors need not wait.

        A lease that is still held is lost first. It is released once its `with` block has ended
        or, without one, once `on_lost` has returned. After 30 s it is left to expire.
        """
        self._session.close(threading.current_thread()).result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _demand(self, command: Command, request_id: str | None = None) -> _wire.Outcome:
        return self._session.block_on(self._session.demand(command, request_id))
