"""The blocking client."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime

from typing_extensions import Self, Unpack

from fencelog._errors import FencelogError
from fencelog._leases import _terms
from fencelog._leases._observer import Observer
from fencelog._model import (
    Committed,
    Duration,
    Entry,
    EntryInfo,
    HandOverOptions,
    Kafka,
    LeaseInfo,
    LeaseOptions,
    Observation,
    ResourceStatus,
)
from fencelog._protocol import _commits, _lists, _outcomes, _wire
from fencelog._protocol._commits import Changes, Ending, FollowUp
from fencelog._protocol._wire import Command
from fencelog._session import Session
from fencelog._sync._lease import LeaseRequest
from fencelog._sync._queue import TaskQueue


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

    def lease(
        self,
        resource: str,
        *,
        shared: bool = False,
        subtree: bool = False,
        **options: Unpack[LeaseOptions],
    ) -> LeaseRequest:
        """Describes a lease. Nothing is sent until it is entered or acquired.

        A `shared` lease keeps out only exclusive ones, and cannot write. A `subtree` lease also
        covers every name that begins with the resource and a slash.
        """
        asking = _wire.one(resource, shared, subtree)
        return LeaseRequest(self._session, _terms.of(asking, options))

    def lease_any_of(
        self,
        resources: Iterable[str],
        *,
        unless_key: str | None = None,
        shared: bool = False,
        subtree: bool = False,
        **options: Unpack[LeaseOptions],
    ) -> LeaseRequest:
        """A lease on the first of the resources that is free, and lacks the entry `unless_key`.

        Acquiring raises FinishedError if they all have that entry, and otherwise BusyError.
        """
        asking = _wire.any_of(resources, unless_key, shared, subtree)
        return LeaseRequest(self._session, _terms.of(asking, options))

    def lease_all_of(
        self,
        resources: Iterable[str],
        *,
        shared: bool = False,
        subtree: bool = False,
        **options: Unpack[LeaseOptions],
    ) -> LeaseRequest:
        """A lease on all of the resources under one token, or on none. Losing one loses it all."""
        asking = _wire.all_of(resources, shared, subtree)
        return LeaseRequest(self._session, _terms.of(asking, options))

    def lease_handed_to(self, holder: str, **options: Unpack[HandOverOptions]) -> LeaseRequest:
        """The oldest lease that was transferred to `holder`, and that nobody has taken up."""
        return LeaseRequest(self._session, _terms.handed_to(holder, options))

    def queue(self, name: str) -> TaskQueue:
        """A queue of tasks, whose resources are NAME/ID. Nothing is sent until it is used."""
        return TaskQueue(self._session, name)

    def observe(self, resource: str, *keys: str, interval: Duration = 1) -> Iterator[Observation]:
        """Yields the holder and these entries now, and after each change, until the client closes.

        Only an exclusive lease on that very name has a holder here. It polls once in each
        `interval`, so it can miss a state that lasts less than that.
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
        return _outcomes.entry(read, self._session.block_on(self._session.ask(read)))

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

    def commit(
        self,
        resource: str,
        token: int,
        changes: Changes = (),
        *,
        submit: FollowUp | None = None,
        then: Ending | None = None,
        idempotency_key: str | None = None,
    ) -> Committed:
        """As `Lease.commit`, under a token from elsewhere."""
        commit = _commits.commit([resource], None, token, changes, submit, then)
        return _commits.committed(self._demand(commit, idempotency_key))

    def entries(self, prefix: str = "", *, key: str | None = None) -> Iterator[EntryInfo]:
        """The entries of the resources whose names start with `prefix`, or those with one `key`.

        They come by resource and key, include all that was acknowledged before the call, and are
        fetched page by page.
        """
        pages = self._session.pages(_lists.of_entries(prefix, key))
        return (_lists.entry(item) for page in pages for item in page["entries"])

    def leases(self, prefix: str = "") -> Iterator[LeaseInfo]:
        """As `entries`, for the live leases."""
        return self._leases(_lists.of_leases(prefix))

    def leases_covering(self, resource: str) -> Iterator[LeaseInfo]:
        """The live leases on this name, and those on the subtrees above it."""
        return self._leases(_lists.of_leases_around(resource, subtree=False))

    def leases_overlapping(self, root: str) -> Iterator[LeaseInfo]:
        """The live leases that cover this name, or any name beneath it."""
        return self._leases(_lists.of_leases_around(root, subtree=True))

    def purge(self, resource: str) -> bool:
        """Removes a resource for good, with its entries and its task. Says whether it existed.

        Raises BusyError if it is held, awaited, cooling down or an unfinished task.
        """
        return bool(self._demand(_wire.command("PURGE", resource))["purged"])

    def purge_prefix(self, prefix: str, *, finished_before: datetime | None = None) -> int:
        """Purges the resources whose names start with `prefix`, but for busy ones, and counts them.

        With `finished_before`, it takes only tasks that finished or failed before that time.
        """
        pages = self._session.pages(_lists.purge(prefix, finished_before))
        return sum(page["purged"] for page in pages)

    def inspect(self, resource: str) -> ResourceStatus:
        """Says who holds a resource and how many wait for it."""
        return _outcomes.status(self._demand(_wire.command("INSPECT", resource)))

    def revoke(
        self, resource: str, *, reason: str | None = None, if_token: int | None = None
    ) -> int:
        """Ends the live lease at once, and returns its token.

        With `if_token`, it revokes only the lease with that token, and so never a successor's.
        A shared lease can be revoked only in that way.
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

        The running tasks of a worker loop first get 30 s to end. A lease that is still held is then
        lost. It is released once its `with` block has ended or, without one, once `on_lost` has
        returned. After another 30 s it is left to expire.
        """
        self._session.close(threading.current_thread()).result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _leases(self, command: Command) -> Iterator[LeaseInfo]:
        pages = self._session.pages(command)
        return (_lists.lease(item) for page in pages for item in page["leases"])

    def _demand(self, command: Command, request_id: str | None = None) -> _wire.Outcome:
        return self._session.block_on(self._session.demand(command, request_id))
