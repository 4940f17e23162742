"""The part of the fence that is the same for every database. Parameters are written `?`."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from fencelog._errors import FencelogError, LeaseLostError, LossReason, lost
from fencelog._leases._handle import Handle

CREATE_TABLES = (
    "CREATE TABLE IF NOT EXISTS fencelog_fences (resource TEXT PRIMARY KEY, token BIGINT NOT NULL)",
    "CREATE TABLE IF NOT EXISTS fencelog_operations"
    " (resource TEXT, operation TEXT, token BIGINT NOT NULL, PRIMARY KEY (resource, operation))",
)
RAISE_TOKEN = (
    "INSERT INTO fencelog_fences (resource, token) VALUES (?, ?) ON CONFLICT (resource)"
    " DO UPDATE SET token = excluded.token WHERE fencelog_fences.token <= excluded.token"
)
RECORD_OPERATION = (
    "INSERT INTO fencelog_operations (resource, token, operation) VALUES (?, ?, ?)"
    " ON CONFLICT DO NOTHING"
)


@dataclass(frozen=True)
class Claim:
    lease: Handle
    stall_ms: int

    @property
    def row(self) -> tuple[str, int]:
        return self.lease.resource, self.lease.token

    def judge(self, stored: Sequence[Any] | None) -> None:
        """Raises unless the stored token is this lease's.

        `stored` is the resource's row, read under a lock, with the token in its first column.
        """
        resource, token = self.row
        if stored is None or stored[0] < token:
            raise FencelogError(
                f"the database has forgotten the claim on {resource!r}: it was restored or failed"
                " over, or the fence's row was changed; claim again, then read again"
            )
        if stored[0] > token:
            note = f"the database refused it, having seen token {stored[0]}"
            loss = lost(resource, token, LossReason.STALE_TOKEN, note)
            self.lease._keeper.lose(loss)
            raise loss

    def blame_loss(self, error: Exception) -> None:
        """Raises LeaseLostError in place of a database error, if the lease is lost.

        The database ends the connection of a holder that was frozen, and the caller needs to hear
        of the loss rather than of the broken connection.
        """
        try:
            self.lease.ensure_held()
        except LeaseLostError as loss:
            raise loss from error


def require_idle(in_transaction: bool) -> None:
    if in_transaction:
        raise FencelogError(
            "the connection is already in a transaction, whose reads the fence cannot vouch for;"
            " commit or roll back first, or use autocommit"
        )


def require_open(in_transaction: bool) -> None:
    """Raises if the transaction has ended before the end of its block.

    Both drivers would otherwise exit the block as if the transaction had committed.
    """
    if not in_transaction:
        raise FencelogError(
            "the guarded transaction ended inside its block, by an error that was caught, a commit"
            " or a rollback, so the block was not applied as one; let errors out of the block"
        )


class Driver(Protocol):
    def claim(self) -> None: ...

    def transaction(self, repeatable_read: bool) -> AbstractContextManager[Any]: ...

    def record(self, connection: Any, operation: str) -> bool:
        """Returns whether the operation is new."""


class AsyncDriver(Protocol):
    async def claim(self) -> None: ...

    def transaction(self, repeatable_read: bool) -> AbstractAsyncContextManager[Any]: ...

    async def record(self, connection: Any, operation: str) -> bool: ...
