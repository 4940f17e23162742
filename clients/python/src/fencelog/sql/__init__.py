"""Fences your own PostgreSQL or SQLite database with a lease's token.

    with fencelog.lease("orders/7") as lease:
        fence = claim(connection, lease)
        with fence.transaction() as db:
            db.execute("UPDATE ...")

Claim first, and only then read: until the claim has committed, the last holder can still write.
The tables are those of the Java fence, so holders in both languages fence each other.
"""

import sqlite3
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from fencelog import _arguments
from fencelog._leases._handle import Handle
from fencelog._model import Duration
from fencelog.sql import _sqlite
from fencelog.sql._claim import AsyncDriver, Claim, Driver

if TYPE_CHECKING:
    import aiosqlite
    import psycopg
    import psycopg_pool

__all__ = ["AsyncFence", "Fence", "aclaim", "claim"]

C = TypeVar("C")
SqliteT = TypeVar("SqliteT", bound=sqlite3.Connection)
PostgresT = TypeVar("PostgresT", bound="psycopg.Connection[Any]")
AsyncPostgresT = TypeVar("AsyncPostgresT", bound="psycopg.AsyncConnection[Any]")


class Fence(Generic[C]):
    """A resource that has been claimed in one database. Only `claim` makes one."""

    def __init__(self, driver: Driver, made: Claim):
        self._driver = driver
        self._claim = made

    @contextmanager
    def transaction(self, *, repeatable_read: bool = False) -> Iterator[C]:
        """Yields the connection inside a guarded transaction, which commits at the block's end.

        Raises LeaseLostError, having changed nothing, if the lease is lost or a successor has
        claimed the resource. Do not commit or roll back inside the block: raise to roll back.
        `repeatable_read` asks PostgreSQL for that isolation, which cannot be set inside the block.
        """
        self._claim.lease.ensure_held()
        with self._driver.transaction(repeatable_read) as connection:
            yield connection

    def once(self, operation: str, work: Callable[[C], object]) -> bool:
        """Runs `work` in a guarded transaction, unless this operation has committed before.

        An operation's id is remembered across holders of the resource. Returns whether it ran.
        """
        _check_operation(operation)
        _arguments.require_blocking("work", work)
        with self.transaction() as connection:
            first = self._driver.record(connection, operation)
            if first:
                work(connection)
            return first


class AsyncFence(Generic[C]):
    """`Fence` for asyncio. Only `aclaim` makes one."""

    def __init__(self, driver: AsyncDriver, made: Claim):
        self._driver = driver
        self._claim = made

    @asynccontextmanager
    async def transaction(self, *, repeatable_read: bool = False) -> AsyncIterator[C]:
        self._claim.lease.ensure_held()
        async with self._driver.transaction(repeatable_read) as connection:
            yield connection

    async def once(self, operation: str, work: Callable[[C], Awaitable[object]]) -> bool:
        _check_operation(operation)
        async with self.transaction() as connection:
            first = await self._driver.record(connection, operation)
            if first:
                await work(connection)
            return first


@overload
def claim(database: SqliteT, lease: Handle) -> Fence[SqliteT]: ...
@overload
def claim(
    database: "PostgresT | psycopg_pool.ConnectionPool[PostgresT]",
    lease: Handle,
    *,
    stall_timeout: Duration = 10,
) -> Fence[PostgresT]: ...
def claim(database: Any, lease: Handle, *, stall_timeout: Duration = 10) -> Fence[Any]:
    """Shuts every earlier holder out of the database, and returns the way to write to it.

    `database` is a sqlite3 or psycopg connection, or a psycopg pool. The fence's tables are made
    if they are missing. On PostgreSQL, `stall_timeout` bounds both how long a guarded transaction
    may sit idle and how long a claim waits before it ends an earlier holder's transaction.
    Behind a lock that it cannot break, a claim waits for as long as the lease is held.

    A claim is for one name, so a subtree's holder claims `lease.on(name)` for each that it writes.
    """
    made = _prepare(lease, stall_timeout)
    driver: Driver
    if isinstance(database, sqlite3.Connection):
        driver = _sqlite.Sqlite(database, made)
    elif _is(database, "psycopg", "Connection") or _is(database, "psycopg_pool", "ConnectionPool"):
        from fencelog.sql._postgres import Postgres

        driver = Postgres(database, made)
    else:
        raise TypeError(
            "claim takes a sqlite3 or psycopg 3 connection, or a psycopg pool, not"
            f" {type(database)}; for asyncio, use aclaim"
        )
    driver.claim()
    return Fence(driver, made)


@overload
async def aclaim(
    database: "aiosqlite.Connection", lease: Handle
) -> "AsyncFence[aiosqlite.Connection]": ...
@overload
async def aclaim(
    database: "AsyncPostgresT | psycopg_pool.AsyncConnectionPool[AsyncPostgresT]",
    lease: Handle,
    *,
    stall_timeout: Duration = 10,
) -> AsyncFence[AsyncPostgresT]: ...
async def aclaim(database: Any, lease: Handle, *, stall_timeout: Duration = 10) -> AsyncFence[Any]:
    """`claim` for an aiosqlite connection, or an async psycopg connection or pool."""
    made = _prepare(lease, stall_timeout)
    driver: AsyncDriver
    if _is(database, "aiosqlite", "Connection"):
        driver = _sqlite.AsyncSqlite(database, made)
    elif _is(database, "psycopg", "AsyncConnection") or _is(
        database, "psycopg_pool", "AsyncConnectionPool"
    ):
        from fencelog.sql._postgres import AsyncPostgres

        driver = AsyncPostgres(database, made)
    else:
        raise TypeError(
            "aclaim takes an aiosqlite connection, or an async psycopg 3 connection or pool, not"
            f" {type(database)}"
        )
    await driver.claim()
    return AsyncFence(driver, made)


def _prepare(lease: Handle, stall_timeout: Duration) -> Claim:
    if not isinstance(lease, Handle):
        raise TypeError(f"a claim needs a lease that has been acquired, not {type(lease)}")
    if lease.is_shared:
        raise ValueError("a shared lease cannot claim a database, since it may not write")
    stall_ms = _arguments.millis("stall_timeout", stall_timeout)
    if stall_ms == 0:
        raise ValueError("stall_timeout must be at least a millisecond")
    lease.ensure_held()
    return Claim(lease, min(stall_ms, 2**31 - 1))


def _check_operation(operation: str) -> None:
    """Validates an operation's id as the Java fence does.

    SQLite would treat each None as a new id, and an empty id is usually a mistake.
    """
    if not isinstance(operation, str):
        raise TypeError(f"an operation's id must be a str, not {type(operation).__name__}")
    if not 0 < len(operation.encode()) <= 512:
        raise ValueError("an operation's id must be 1 to 512 bytes of UTF-8")


def _is(database: object, module: str, name: str) -> bool:
    """An isinstance check that does not import the driver, which may not be installed.

    A driver that has not been imported cannot have made the object.
    """
    return module in sys.modules and isinstance(database, getattr(sys.modules[module], name))
