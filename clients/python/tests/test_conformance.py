"""LangGraph's own test suite for savers. It knows no leases, so a first write takes one.

The suite is about what the database stores, so the leases come from the in-memory coordinator.
"""

from contextlib import AsyncExitStack

import pytest
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.conformance import checkpointer_test, validate

from fencelog import Fencelog
from graphs import async_fenced_saver, fenced_saver

BASE = {"put", "put_writes", "get_tuple", "list", "delete_thread"}


class Leasing(BaseCheckpointSaver):
    """The suite calls only async methods, so for a blocking saver these call their twins."""

    def __init__(self, saver, blocking, blocks):
        self.saver, self.blocking, self.blocks = saver, blocking, blocks
        self.leased = set()

    async def aput(self, config, *arguments, **options):
        return await self.write("put", thread_of(config), config, *arguments, **options)

    async def aput_writes(self, config, *arguments, **options):
        await self.write("put_writes", thread_of(config), config, *arguments, **options)

    async def adelete_thread(self, thread_id):
        await self.write("delete_thread", thread_id, thread_id)

    async def aget_tuple(self, config):
        return (
            self.saver.get_tuple(config) if self.blocking else await self.saver.aget_tuple(config)
        )

    async def alist(self, config, **options):
        if self.blocking:
            found = list(self.saver.list(config, **options))
        else:
            found = [each async for each in self.saver.alist(config, **options)]
        for each in found:
            yield each

    async def write(self, method, thread_id, /, *arguments, **options):
        if thread_id not in self.leased:
            self.leased.add(thread_id)
            block = self.saver.thread(thread_id, ttl=3600)
            if self.blocking:
                self.blocks.enter_context(block)
            else:
                await self.blocks.enter_async_context(block)
        if self.blocking:
            return getattr(self.saver, method)(*arguments, **options)
        return await getattr(self.saver, f"a{method}")(*arguments, **options)


def thread_of(config):
    return config["configurable"]["thread_id"]


@pytest.mark.parametrize("blocking", [True, False], ids=["blocking", "async"])
async def test_passes_the_base_tests(fencelog_coordinator, database, blocking):
    async with AsyncExitStack() as blocks:
        if blocking:
            fencelog = blocks.enter_context(Fencelog())
            saver = blocks.enter_context(fenced_saver(database, fencelog))
        else:
            saver = await blocks.enter_async_context(async_fenced_saver(database))

        @checkpointer_test(name="fenced")
        async def savers():
            async with AsyncExitStack() as leases:
                yield Leasing(saver, blocking, leases)

        results = (await validate(savers, capabilities=BASE)).results
    assert [failure for name in BASE for failure in results[name].failures] == []
    assert all(results[name].tests_passed > 0 for name in BASE)
