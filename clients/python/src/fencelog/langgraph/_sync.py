"""The saver for `invoke` and `stream`."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
)
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from psycopg_pool import ConnectionPool
from typing_extensions import Unpack

from fencelog import Fencelog, LeaseOptions
from fencelog.langgraph._runs import thread_of
from fencelog.langgraph._wrapper import Uncommitted, Wrapper
from fencelog.sql import Fence, claim


class FencedSaver(Wrapper[Fence[Any]]):
    """Fences a PostgresSaver or SqliteSaver. Each thread is leased as `prefix` plus its id."""

    def __init__(
        self, saver: PostgresSaver | SqliteSaver, fencelog: Fencelog, *, prefix: str = "langgraph/"
    ):
        if not isinstance(saver, PostgresSaver | SqliteSaver) or not isinstance(fencelog, Fencelog):
            raise TypeError(
                "FencedSaver takes a PostgresSaver or SqliteSaver, and a Fencelog;"
                " for their async kinds, use AsyncFencedSaver"
            )
        super().__init__(saver, prefix)
        self._fencelog = fencelog

    def setup(self) -> None:
        """Makes the stock saver's tables."""
        self._stock.setup()

    @contextmanager
    def thread(self, thread_id: str, **options: Unpack[LeaseOptions]) -> Iterator[RunnableConfig]:
        """Leases the thread, claims it in the database, and yields the config to run it with.

        The lease is renewed until the block ends. Raises BusyError if another worker holds the
        thread, and LeaseLostError if the lease is lost meanwhile.
        """
        with self._fencelog.lease(self._runs.resource(thread_id), **options) as lease:
            with self._turn():
                if isinstance(self._stock, SqliteSaver):
                    # Set up now. Otherwise the first write would run the setup script, which would
                    # commit the guarded transaction.
                    self._stock.setup()
                fence = claim(self._stock.conn, lease)
            with self._runs.bind(thread_id, lease, fence) as config:
                yield config

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        with self._fenced(thread_of(config), config) as stock:
            return stock.put(config, checkpoint, metadata, new_versions)

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        with self._fenced(thread_of(config), config) as stock:
            stock.put_writes(config, writes, task_id, task_path)

    def delete_thread(self, thread_id: str) -> None:
        with self._fenced(thread_id) as stock:
            stock.delete_thread(thread_id)

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        for thread_id in self._leased(thread_ids):
            # The stock saver sets REPEATABLE READ, which fails inside a guarded transaction unless
            # that transaction already has this isolation level.
            with self._fenced(thread_id, repeatable_read=True) as stock:
                stock.prune([thread_id], strategy=strategy)

    @contextmanager
    def _fenced(
        self, thread_id: object, config: RunnableConfig | None = None, repeatable_read: bool = False
    ) -> Iterator[BaseCheckpointSaver[str]]:
        _, fence = self._runs.find(thread_id, config)
        with self._turn(), fence.transaction(repeatable_read=repeatable_read) as connection:
            if not isinstance(self._stock, SqliteSaver):
                yield self._stock_on(connection, nullcontext())
                return
            stock = self._stock_on(Uncommitted(connection, lambda: None), nullcontext())
            stock.is_setup = True
            yield stock

    def _turn(self) -> AbstractContextManager[object]:
        """Locks a single connection, so that no read or other transaction interleaves with ours.

        A pool needs no lock.
        """
        return nullcontext() if isinstance(self._stock.conn, ConnectionPool) else self._stock.lock
