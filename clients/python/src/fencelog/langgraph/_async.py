"""The saver for `ainvoke` and `astream`."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from typing import Any, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
)
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from psycopg_pool import AsyncConnectionPool
from typing_extensions import Unpack

from fencelog import AsyncFencelog, FencelogError, LeaseOptions
from fencelog.langgraph._runs import thread_of
from fencelog.langgraph._wrapper import Uncommitted, Wrapper
from fencelog.sql import AsyncFence, aclaim

T = TypeVar("T")


class AsyncFencedSaver(Wrapper[AsyncFence[Any]]):
    """Fences an AsyncPostgresSaver or AsyncSqliteSaver, as FencedSaver does the blocking ones."""

    def __init__(
        self,
        saver: AsyncPostgresSaver | AsyncSqliteSaver,
        fencelog: AsyncFencelog,
        *,
        prefix: str = "langgraph/",
    ):
        known = isinstance(saver, AsyncPostgresSaver | AsyncSqliteSaver)
        if not known or not isinstance(fencelog, AsyncFencelog):
            raise TypeError(
                "AsyncFencedSaver takes an AsyncPostgresSaver or AsyncSqliteSaver, and an"
                " AsyncFencelog; for their blocking kinds, use FencedSaver"
            )
        super().__init__(saver, prefix)
        self._fencelog = fencelog

    async def setup(self) -> None:
        """Makes the stock saver's tables."""
        await self._stock.setup()

    @asynccontextmanager
    async def thread(
        self, thread_id: str, **options: Unpack[LeaseOptions]
    ) -> AsyncIterator[RunnableConfig]:
        """As `FencedSaver.thread`. A loss also cancels the node that is running."""
        if isinstance(self._stock, AsyncSqliteSaver):
            # Set up now. Otherwise the first write would run the setup script, which would commit
            # the guarded transaction.
            await self._stock.setup()
        async with self._fencelog.lease(self._runs.resource(thread_id), **options) as lease:
            async with self._turn():
                fence = await aclaim(self._stock.conn, lease)
            with self._runs.bind(thread_id, lease, fence) as config:
                yield config

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        async with self._fenced(thread_of(config), config) as stock:
            return await stock.aput(config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        async with self._fenced(thread_of(config), config) as stock:
            await stock.aput_writes(config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id: str) -> None:
        async with self._fenced(thread_id) as stock:
            await stock.adelete_thread(thread_id)

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        for thread_id in self._leased(thread_ids):
            # The stock saver sets REPEATABLE READ, which fails inside a guarded transaction unless
            # that transaction already has this isolation level.
            async with self._fenced(thread_id, repeatable_read=True) as stock:
                await stock.aprune([thread_id], strategy=strategy)

    # A blocking node of an async graph runs in another thread, and may invoke a subgraph there.

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return self._from_thread(self.aput(config, checkpoint, metadata, new_versions))

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        self._from_thread(self.aput_writes(config, writes, task_id, task_path))

    def delete_thread(self, thread_id: str) -> None:
        self._from_thread(self.adelete_thread(thread_id))

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        self._from_thread(self.aprune(thread_ids, strategy=strategy))

    def _from_thread(self, write: Coroutine[Any, Any, T]) -> T:
        if asyncio._get_running_loop() is self._stock.loop:
            write.close()
            raise FencelogError("on the saver's own event loop, use its async methods")
        return asyncio.run_coroutine_threadsafe(write, self._stock.loop).result()

    @asynccontextmanager
    async def _fenced(
        self, thread_id: object, config: RunnableConfig | None = None, repeatable_read: bool = False
    ) -> AsyncIterator[BaseCheckpointSaver[str]]:
        _, fence = self._runs.find(thread_id, config)
        async with self._turn(), fence.transaction(repeatable_read=repeatable_read) as connection:
            if not isinstance(self._stock, AsyncSqliteSaver):
                yield self._stock_on(connection, nullcontext())
                return
            stock = self._stock_on(Uncommitted(connection, lambda: asyncio.sleep(0)), nullcontext())
            stock.is_setup = True
            yield stock

    def _turn(self) -> AbstractAsyncContextManager[object]:
        pooled = isinstance(self._stock.conn, AsyncConnectionPool)
        return nullcontext() if pooled else self._stock.lock
