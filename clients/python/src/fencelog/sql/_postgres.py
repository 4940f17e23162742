"""On PostgreSQL, a guarded transaction locks the resource's row until it ends."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

from psycopg import AsyncConnection, AsyncCursor, Connection, Cursor, Error, errors
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row

from fencelog.sql import _claim
from fencelog.sql._claim import CREATE_TABLES, Claim, require_idle, require_open

if TYPE_CHECKING:
    from psycopg_pool import AsyncConnectionPool, ConnectionPool

_RAISE_TOKEN = _claim.RAISE_TOKEN.replace("?", "%s")
_RECORD_OPERATION = _claim.RECORD_OPERATION.replace("?", "%s")
_READ_COMMITTED = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"
_REPEATABLE_READ = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
_LIMIT_LOCK_WAIT = "SELECT set_config('lock_timeout', %(stall)s, true)"
_PREPARE_CLAIM = """
    SELECT to_regclass('fencelog_fences') IS NULL OR to_regclass('fencelog_operations') IS NULL,
           set_config('lock_timeout', %(stall)s, true),
           set_config('idle_in_transaction_session_timeout', %(stall)s, true)"""
_GUARD = """
    SELECT token, set_config('idle_in_transaction_session_timeout', %(stall)s, true)
    FROM fencelog_fences WHERE resource = %(resource)s FOR UPDATE"""
# The idle timeout does not end a holder that froze in a COPY, or in a pipeline (which executemany
# uses), so a blocked claim terminates that session. A row's xmax identifies the transaction that
# has locked it.
_END_PREDECESSOR = """
    SELECT pg_terminate_backend(session.pid)
    FROM fencelog_fences fence JOIN pg_stat_activity session ON session.backend_xid = fence.xmax
    WHERE fence.resource = %s AND fence.token < %s"""
# The blocker may have another role, or may have locked the whole table, as a migration does.
_CANNOT_END = (errors.InsufficientPrivilege, errors.LockNotAvailable)
# Two first claims can race to make the tables.
_RACES = (errors.UniqueViolation, errors.DuplicateTable, errors.DuplicateObject)
_GUARD_TRIES = 6  # As in the Java fence.
_BUSY = (TransactionStatus.ACTIVE, TransactionStatus.INTRANS, TransactionStatus.INERROR)


def _parameters(claim: Claim) -> dict[str, str]:
    return {"stall": str(claim.stall_ms), "resource": claim.lease.resource}


def _changed_nothing(error: Error, committing: bool) -> bool:
    """Whether the transaction certainly did not commit.

    A commit that failed may have gone through, and LeaseLostError would claim that it did not.
    """
    return not committing or isinstance(error, errors.IdleInTransactionSessionTimeout)


class Postgres:
    def __init__(self, database: "Connection[Any] | ConnectionPool[Any]", claim: Claim):
        self._database = database
        self._claim = claim

    def claim(self) -> None:
        raced = False
        while True:  # Once the lease is lost, a failed try raises LeaseLostError.
            try:
                return self._try_claim()
            except _RACES:
                if raced:
                    raise
                raced = True
            except errors.LockNotAvailable:
                self._end_predecessor()

    @contextmanager
    def transaction(self, repeatable_read: bool) -> Iterator[Connection[Any]]:
        guarded = False
        for tries in range(1, _GUARD_TRIES + 1):
            try:
                with self._begin() as cursor:
                    if repeatable_read:
                        cursor.execute(_REPEATABLE_READ)
                    self._claim.judge(cursor.execute(_GUARD, _parameters(self._claim)).fetchone())
                    guarded = True
                    yield cursor.connection
                return
            except errors.SerializationFailure:
                # At the guard, it means that a claim has committed. A new snapshot shows whose.
                if guarded or tries == _GUARD_TRIES:
                    raise

    def record(self, connection: Connection[Any], operation: str) -> bool:
        with Cursor(connection) as cursor:
            return cursor.execute(_RECORD_OPERATION, (*self._claim.row, operation)).rowcount == 1

    def _try_claim(self) -> None:
        with self._begin() as cursor:
            cursor.execute(_READ_COMMITTED)
            if cursor.execute(_PREPARE_CLAIM, _parameters(self._claim)).fetchall()[0][0]:
                for statement in CREATE_TABLES:
                    cursor.execute(statement)
            cursor.execute(_RAISE_TOKEN, self._claim.row)
            self._claim.judge(cursor.execute(_GUARD, _parameters(self._claim)).fetchone())

    def _end_predecessor(self) -> None:
        with suppress(*_CANNOT_END), self._begin() as cursor:
            cursor.execute(_LIMIT_LOCK_WAIT, _parameters(self._claim))
            cursor.execute(_END_PREDECESSOR, self._claim.row)

    @contextmanager
    def _begin(self) -> Iterator[Cursor[tuple[Any, ...]]]:
        source, committing = self._database, False
        try:
            with (
                nullcontext(source) if isinstance(source, Connection) else source.connection() as db
            ):
                require_idle(db.info.transaction_status in _BUSY)
                with db.transaction(), Cursor(db, row_factory=tuple_row) as cursor:
                    yield cursor
                    require_open(db.info.transaction_status == TransactionStatus.INTRANS)
                    committing = True
        except Error as error:
            if _changed_nothing(error, committing):
                self._claim.blame_loss(error)
            raise


class AsyncPostgres:
    def __init__(self, database: "AsyncConnection[Any] | AsyncConnectionPool[Any]", claim: Claim):
        self._database = database
        self._claim = claim

    async def claim(self) -> None:
        raced = False
        while True:  # Once the lease is lost, a failed try raises LeaseLostError.
            try:
                return await self._try_claim()
            except _RACES:
                if raced:
                    raise
                raced = True
            except errors.LockNotAvailable:
                await self._end_predecessor()

    @asynccontextmanager
    async def transaction(self, repeatable_read: bool) -> AsyncIterator[AsyncConnection[Any]]:
        guarded = False
        for tries in range(1, _GUARD_TRIES + 1):
            try:
                async with self._begin() as cursor:
                    if repeatable_read:
                        await cursor.execute(_REPEATABLE_READ)
                    await cursor.execute(_GUARD, _parameters(self._claim))
                    self._claim.judge(await cursor.fetchone())
                    guarded = True
                    yield cursor.connection
                return
            except errors.SerializationFailure:
                if guarded or tries == _GUARD_TRIES:
                    raise

    async def record(self, connection: AsyncConnection[Any], operation: str) -> bool:
        async with AsyncCursor(connection) as cursor:
            await cursor.execute(_RECORD_OPERATION, (*self._claim.row, operation))
            return cursor.rowcount == 1

    async def _try_claim(self) -> None:
        async with self._begin() as cursor:
            await cursor.execute(_READ_COMMITTED)
            await cursor.execute(_PREPARE_CLAIM, _parameters(self._claim))
            if (await cursor.fetchall())[0][0]:
                for statement in CREATE_TABLES:
                    await cursor.execute(statement)
            await cursor.execute(_RAISE_TOKEN, self._claim.row)
            await cursor.execute(_GUARD, _parameters(self._claim))
            self._claim.judge(await cursor.fetchone())

    async def _end_predecessor(self) -> None:
        with suppress(*_CANNOT_END):
            async with self._begin() as cursor:
                await cursor.execute(_LIMIT_LOCK_WAIT, _parameters(self._claim))
                await cursor.execute(_END_PREDECESSOR, self._claim.row)

    @asynccontextmanager
    async def _begin(self) -> AsyncIterator[AsyncCursor[tuple[Any, ...]]]:
        source, committing = self._database, False
        lent = nullcontext(source) if isinstance(source, AsyncConnection) else source.connection()
        try:
            async with lent as db:
                require_idle(db.info.transaction_status in _BUSY)
                async with db.transaction(), AsyncCursor(db, row_factory=tuple_row) as cursor:
                    yield cursor
                    require_open(db.info.transaction_status == TransactionStatus.INTRANS)
                    committing = True
        except Error as error:
            if _changed_nothing(error, committing):
                self._claim.blame_loss(error)
            raise
