"""SQLite has one write lock, which BEGIN IMMEDIATE takes before the token is read."""

import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from typing import TYPE_CHECKING

from fencelog.sql._claim import (
    CREATE_TABLES,
    RAISE_TOKEN,
    RECORD_OPERATION,
    Claim,
    require_idle,
    require_open,
)

if TYPE_CHECKING:
    import aiosqlite

_READ_TOKEN = "SELECT token FROM fencelog_fences WHERE resource = ?"


class Sqlite:
    def __init__(self, connection: sqlite3.Connection, claim: Claim):
        self._db = connection
        self._claim = claim

    def claim(self) -> None:
        with self._locked():
            for statement in CREATE_TABLES:
                self._db.execute(statement)
            self._db.execute(RAISE_TOKEN, self._claim.row)

    @contextmanager
    def transaction(self, repeatable_read: bool) -> Iterator[sqlite3.Connection]:
        with self._locked():
            self._guard()
            yield self._db

    def record(self, connection: sqlite3.Connection, operation: str) -> bool:
        return connection.execute(RECORD_OPERATION, (*self._claim.row, operation)).rowcount == 1

    @contextmanager
    def _locked(self) -> Iterator[None]:
        # This uses SQL statements, since commit() and rollback() do nothing if autocommit is True.
        require_idle(self._db.in_transaction)
        try:
            self._db.execute("BEGIN IMMEDIATE")
            yield
            require_open(self._db.in_transaction)
            # If the work committed by mistake, sqlite3 may have begun another transaction since.
            self._guard()
            self._db.execute("COMMIT")
        finally:
            if self._db.in_transaction:
                self._db.execute("ROLLBACK")

    def _guard(self) -> None:
        with closing(self._db.cursor()) as cursor:
            cursor.row_factory = None
            self._claim.judge(cursor.execute(_READ_TOKEN, self._claim.row[:1]).fetchone())


class AsyncSqlite:
    def __init__(self, connection: "aiosqlite.Connection", claim: Claim):
        self._db = connection
        self._claim = claim

    async def claim(self) -> None:
        async with self._locked():
            for statement in CREATE_TABLES:
                await self._db.execute(statement)
            await self._db.execute(RAISE_TOKEN, self._claim.row)

    @asynccontextmanager
    async def transaction(self, repeatable_read: bool) -> AsyncIterator["aiosqlite.Connection"]:
        async with self._locked():
            await self._guard()
            yield self._db

    async def record(self, connection: "aiosqlite.Connection", operation: str) -> bool:
        cursor = await connection.execute(RECORD_OPERATION, (*self._claim.row, operation))
        return cursor.rowcount == 1

    @asynccontextmanager
    async def _locked(self) -> AsyncIterator[None]:
        require_idle(self._db.in_transaction)
        try:
            await self._db.execute("BEGIN IMMEDIATE")
            yield
            require_open(self._db.in_transaction)
            await self._guard()
            await self._db.execute("COMMIT")
        except BaseException:
            # A cancelled BEGIN still runs on the connection's thread. This rollback is queued
            # behind it, so in_transaction is accurate afterwards.
            await self._db.rollback()
            if self._db.in_transaction:
                await self._db.execute("ROLLBACK")
            raise

    async def _guard(self) -> None:
        rows = await self._db.execute_fetchall(_READ_TOKEN, self._claim.row[:1])
        row = next(iter(rows), None)
        # The connection's row factory may make dicts.
        self._claim.judge(list(row.values()) if isinstance(row, dict) else row)
