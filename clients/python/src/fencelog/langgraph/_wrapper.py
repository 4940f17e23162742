"""What both savers share: reads go to the stock saver, and so do writes, on a given connection."""

import asyncio
import builtins
import copy
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Sequence
from typing import Any, Generic, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.base.id import UUID
from typing_extensions import Self

from fencelog._errors import FencelogError
from fencelog._leases._handle import Handle
from fencelog.langgraph._runs import Runs, thread_of

F = TypeVar("F")

_UUID_EPOCH_SECONDS = 12_219_292_800
_LONGEST_CLOCK_WAIT = 10.0


class Wrapper(BaseCheckpointSaver[str], Generic[F]):
    """The base of both fenced savers.

    It wraps the stock saver rather than extending it, so that it does not inherit, unfenced, a
    write method that LangGraph adds later.
    """

    def __init__(self, stock: Any, prefix: str):
        if getattr(stock, "pipe", None):
            raise ValueError("a saver in pipeline mode cannot be fenced; make it without one")
        super().__init__(serde=stock.serde)
        self._stock = stock
        self._runs: Runs[F] = Runs(prefix)

    def lease_of(self, config: RunnableConfig) -> Handle:
        """The lease of the run that has this config, to fence other stores with its token."""
        return self._runs.find(thread_of(config), config)[0]

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        running = self._check_run(config)
        head: CheckpointTuple | None = self._stock.get_tuple(config)
        if running and (lead := _clock_lead(head)):
            time.sleep(lead)
        return head

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        running = self._check_run(config)
        head: CheckpointTuple | None = await self._stock.aget_tuple(config)
        if running and (lead := _clock_lead(head)):
            await asyncio.sleep(lead)
        return head

    def list(self, config: RunnableConfig | None, **options: Any) -> Iterator[CheckpointTuple]:
        yield from self._stock.list(config, **options)

    def alist(
        self, config: RunnableConfig | None, **options: Any
    ) -> AsyncIterator[CheckpointTuple]:
        found: AsyncIterator[CheckpointTuple] = self._stock.alist(config, **options)
        return found

    def get_delta_channel_history(self, **options: Any) -> Any:
        return self._stock.get_delta_channel_history(**options)

    async def aget_delta_channel_history(self, **options: Any) -> Any:
        return await self._stock.aget_delta_channel_history(**options)

    def get_transcript(self, **options: Any) -> Any:
        return self._stock.get_transcript(**options)

    async def aget_transcript(self, **options: Any) -> Any:
        return await self._stock.aget_transcript(**options)

    def get_next_version(self, current: str | None, channel: None) -> str:
        version: str = self._stock.get_next_version(current, channel)
        return version

    def with_allowlist(self, extra_allowlist: Collection[tuple[str, ...]]) -> Self:
        clone = copy.copy(self)
        clone._stock = self._stock.with_allowlist(extra_allowlist)
        clone.serde = clone._stock.serde
        return clone

    def _stock_on(self, connection: object, lock: object) -> Any:
        """The stock saver, tied to a connection that is inside a guarded transaction."""
        stock = copy.copy(self._stock)
        stock.conn, stock.lock = connection, lock
        return stock

    def _leased(self, thread_ids: Sequence[str]) -> builtins.list[str]:
        if isinstance(thread_ids, str):
            raise TypeError("thread_ids must be a sequence of ids, not a str")
        for thread_id in thread_ids:
            self._runs.find(thread_id)
        return builtins.list(thread_ids)

    def _check_run(self, config: RunnableConfig) -> bool:
        """Says whether the read is made under a lease."""
        settings = config.get("configurable", {})
        # Check the lease when a run starts. Otherwise a run without a lease would execute all its
        # nodes, and fail only at its end.
        if "__pregel_runtime" in settings and "__pregel_task_id" not in settings:
            self.lease_of(config).ensure_held()
        return self._runs.is_bound(config)


class Uncommitted:
    """Wraps a SQLite connection so that the stock saver cannot commit the guarded transaction.

    The stock saver commits even after an exception.
    """

    def __init__(self, connection: object, commit: Callable[[], object]):
        self._connection = connection
        self.commit = commit

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)


def _clock_lead(head: CheckpointTuple | None) -> float:
    """Seconds until a new checkpoint would sort after `head`, since ids are wall-clock times."""
    try:
        written = UUID(head.checkpoint["id"]) if head else None
    except ValueError:
        return 0
    if written is None or written.version != 6:
        return 0
    lead = written.time / 1e7 - _UUID_EPOCH_SECONDS - time.time()
    if lead > _LONGEST_CLOCK_WAIT:
        raise FencelogError(
            f"the thread's last checkpoint is dated {lead:.0f} s ahead of this machine's clock, so"
            " LangGraph would take newer ones for older; set the workers' clocks right"
        )
    return max(0, lead)
