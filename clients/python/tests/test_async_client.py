"""The asyncio client, over each transport."""

import asyncio
import math
import sys
import time

import pytest

from fencelog import AsyncFencelog, Entry, LeaseLostError, LossReason
from support import PATIENCE, eventually


async def test_every_call_has_its_async_form(async_client, resource):
    async with async_client.lease(resource) as lease:
        assert await async_client.lease(resource).try_acquire() is None
        versions = await asyncio.gather(*(lease.write("k", "v") for _ in range(40)))
        assert sorted(versions) == list(range(1, 41))
        assert await lease.read("k") == Entry(b"v", 40, lease.token)
        assert await lease.delete("k", expected_version=40) == 41
    token = await async_client.transfer(resource, "heir")
    assert await async_client.write(resource, token, "k", "w") == 42
    async with await async_client.lease(resource).adopt(token) as heir:
        assert await async_client.delete(resource, heir.token, "k") == 43
    assert await async_client.read(resource, "k") is None
    assert (await async_client.inspect(resource)).state == "FREE"


async def test_renews_and_reports_round_trips_while_the_event_loop_is_blocked(target, resource):
    round_trips = []
    async with (
        AsyncFencelog(target, on_renewal=round_trips.append) as client,
        client.lease(resource, ttl=3, grace=0) as lease,
    ):
        time.sleep(4)
        assert await lease.write("k", "still mine") == 1
    assert len(round_trips) >= 2
    assert all(0 < seconds < 3 for seconds in round_trips)


async def test_a_loss_cancels_the_block_and_tells_the_listener_on_the_callers_loop(
    async_client, resource
):
    told = asyncio.get_running_loop().create_future()

    def on_lost(loss):
        told.set_result((loss.reason, asyncio.get_running_loop()))

    async def work():
        async with async_client.lease(resource, ttl=4, on_lost=on_lost):
            await async_client.revoke(resource)
            await asyncio.Event().wait()

    with pytest.raises(LeaseLostError, match="was revoked"):
        await work()
    assert await told == (LossReason.REVOKED, asyncio.get_running_loop())
    assert sys.version_info < (3, 11) or asyncio.current_task().cancelling() == 0


async def test_cancelling_the_work_releases_the_lease(async_client, resource):
    holding = asyncio.Event()

    async def work():
        async with async_client.lease(resource):
            holding.set()
            await asyncio.Event().wait()

    task = asyncio.create_task(work())
    await holding.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (await async_client.inspect(resource)).state == "FREE"


async def test_an_acquire_cancelled_at_any_stage_leaves_nothing_held(async_client, resource):
    async def work():
        async with async_client.lease(resource, ttl=3600, wait=math.inf):
            await asyncio.Event().wait()

    await async_client.inspect(resource)
    for step in range(25):
        task = asyncio.create_task(work())
        await asyncio.sleep(step * step / 20_000)
        task.cancel()
        await asyncio.wait([task])
    async with async_client.lease(resource, wait=PATIENCE) as lease:
        assert lease.is_held


async def test_a_grant_that_comes_just_before_the_cancellation_is_released(
    async_client, fencelog, resource
):
    task = asyncio.create_task(async_client.lease(resource, ttl=3600).acquire())
    await asyncio.sleep(0)
    eventually(lambda: fencelog.inspect(resource).state == "HELD")
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    eventually(lambda: fencelog.inspect(resource).state == "FREE")


async def test_tasks_that_share_a_request_each_release_their_own_lease(async_client, resource):
    request = async_client.lease(resource, wait=PATIENCE)

    async def increment():
        async with request as lease:
            entry = await lease.read("n")
            await lease.write("n", str(int(entry.text) + 1 if entry else 1))

    await asyncio.gather(*(increment() for _ in range(8)))
    assert (await async_client.read(resource, "n")).text == "8"
