"""The asyncio client."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from datetime import datetime

from typing_extensions import Self, Unpack

from fencelog._async._lease import AsyncLeaseRequest
from fencelog._async._queue import AsyncTaskQueue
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
from fencelog._runtime import _host
from fencelog._session import Session


class AsyncFencelog:
    """`Fencelog` for asyncio. A lease's listeners may be async, and run on the loop that got it."""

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
    ) -> AsyncLeaseRequest:
        asking = _wire.one(resource, shared, subtree)
        return AsyncLeaseRequest(self._session, _terms.of(asking, options))

    def lease_any_of(
        self,
        resources: Iterable[str],
        *,
        unless_key: str | None = None,
        shared: bool = False,
        subtree: bool = False,
        **options: Unpack[LeaseOptions],
    ) -> AsyncLeaseRequest:
        asking = _wire.any_of(resources, unless_key, shared, subtree)
        return AsyncLeaseRequest(self._session, _terms.of(asking, options))

    def lease_all_of(
        self,
        resources: Iterable[str],
        *,
        shared: bool = False,
        subtree: bool = False,
        **options: Unpack[LeaseOptions],
    ) -> AsyncLeaseRequest:
        asking = _wire.all_of(resources, shared, subtree)
        return AsyncLeaseRequest(self._session, _terms.of(asking, options))

    def lease_handed_to(self, holder: str, **options: Unpack[HandOverOptions]) -> AsyncLeaseRequest:
        return AsyncLeaseRequest(self._session, _terms.handed_to(holder, options))

    def queue(self, name: str) -> AsyncTaskQueue:
        return AsyncTaskQueue(self._session, name)

    async def observe(
        self, resource: str, *keys: str, interval: Duration = 1
    ) -> AsyncIterator[Observation]:
        observer = Observer(self._session, resource, keys, interval)
        try:
            while True:
                yield await self._session.from_other_loop(observer.next())
        except FencelogError:
            if not self._session.closing:
                raise

    async def read(self, resource: str, key: str = "") -> Entry | None:
        read = _wire.command("READ", resource, key=key)
        return _outcomes.entry(read, await self._session.from_other_loop(self._session.ask(read)))

    async def write(
        self,
        resource: str,
        token: int,
        key: str,
        value: bytes | str,
        *,
        expected_version: int | None = None,
        idempotency_key: str | None = None,
    ) -> int:
        write = _wire.write(resource, token, key, value, expected_version)
        return int((await self._demand(write, idempotency_key))["version"])

    async def delete(
        self,
        resource: str,
        token: int,
        key: str,
        *,
        expected_version: int | None = None,
        idempotency_key: str | None = None,
    ) -> int:
        delete = _wire.delete(resource, token, key, expected_version)
        return int((await self._demand(delete, idempotency_key))["version"])

    async def commit(
        self,
        resource: str,
        token: int,
        changes: Changes = (),
        *,
        submit: FollowUp | None = None,
        then: Ending | None = None,
        idempotency_key: str | None = None,
    ) -> Committed:
        commit = _commits.commit([resource], None, token, changes, submit, then)
        return _commits.committed(await self._demand(commit, idempotency_key))

    def entries(self, prefix: str = "", *, key: str | None = None) -> AsyncIterator[EntryInfo]:
        pages = self._session.async_pages(_lists.of_entries(prefix, key))
        return (_lists.entry(item) async for page in pages for item in page["entries"])

    def leases(self, prefix: str = "") -> AsyncIterator[LeaseInfo]:
        return self._leases(_lists.of_leases(prefix))

    def leases_covering(self, resource: str) -> AsyncIterator[LeaseInfo]:
        return self._leases(_lists.of_leases_around(resource, subtree=False))

    def leases_overlapping(self, root: str) -> AsyncIterator[LeaseInfo]:
        return self._leases(_lists.of_leases_around(root, subtree=True))

    async def purge(self, resource: str) -> bool:
        return bool((await self._demand(_wire.command("PURGE", resource)))["purged"])

    async def purge_prefix(self, prefix: str, *, finished_before: datetime | None = None) -> int:
        pages = self._session.async_pages(_lists.purge(prefix, finished_before))
        return sum([page["purged"] async for page in pages])

    async def inspect(self, resource: str) -> ResourceStatus:
        return _outcomes.status(await self._demand(_wire.command("INSPECT", resource)))

    async def revoke(
        self, resource: str, *, reason: str | None = None, if_token: int | None = None
    ) -> int:
        revoke = _wire.command("REVOKE", resource, reason=reason, ifToken=if_token)
        return int((await self._demand(revoke))["token"])

    async def transfer(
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
        transfer = _wire.command(
            "TRANSFER",
            resource,
            holder=holder,
            reason=reason,
            ifToken=if_token,
            principal=principal,
            **_wire.terms(ttl, grace, max_hold),
        )
        return int((await self._demand(transfer))["token"])

    async def close(self) -> None:
        closer = asyncio.current_task(_host.callers_loop())
        await asyncio.shield(asyncio.wrap_future(self._session.close(closer)))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _leases(self, command: Command) -> AsyncIterator[LeaseInfo]:
        pages = self._session.async_pages(command)
        return (_lists.lease(item) async for page in pages for item in page["leases"])

    async def _demand(self, command: Command, request_id: str | None = None) -> _wire.Outcome:
        return await self._session.from_other_loop(self._session.demand(command, request_id))
