"""Pools, sets, hand-over and leaders, over each transport."""

import asyncio
import math
import queue
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fencelog import (
    BusyError,
    Entry,
    Fencelog,
    FinishedError,
    LeaseLostError,
    LossReason,
    Observation,
    RefusedError,
    UnavailableError,
)
from fencelog.sql import claim
from support import PATIENCE, eventually


@pytest.fixture
def names(resource):
    return [f"{resource}/{letter}" for letter in "abc"]


def states(client, names):
    return [client.inspect(name).state for name in names]


def test_any_of_passes_over_the_held_and_the_finished_and_tells_them_apart(client, names):
    pool = client.lease_any_of(iter(names), unless_key="result", holder="me")
    with pool as first:
        assert first.resource == names[0]
        first.write("result", "done")
    with pool as second, pool as third:
        assert [second.resources, third.resources] == [(names[1],), (names[2],)]
        with pytest.raises(BusyError, match="none is free") as busy:
            client.lease_any_of(names, unless_key="result", wait=0.1).acquire()
        assert (busy.value.holder, busy.value.resource in names[1:]) == ("me", True)
        second.write("result", "done")
        third.write("result", "done")
    with pytest.raises(FinishedError, match="'result'"):
        client.lease_any_of(names, unless_key="result", wait=math.inf).try_acquire()
    assert states(client, names) == ["FREE"] * 3


def test_a_wait_for_any_of_ends_when_a_slot_comes_free(client, names):
    with client.lease(names[0]):
        vanished = client.transfer(names[1], "vanished", ttl=0.3, grace=0)
        with client.lease_any_of(names[:2], wait=PATIENCE) as slot:
            assert (slot.resource, slot.token > vanished) == (names[1], True)


def test_a_set_is_taken_whole_or_not_at_all_and_written_by_member(client, names):
    with client.lease(names[2], holder="other"), pytest.raises(BusyError) as busy:
        client.lease_all_of(names).acquire()
    assert (busy.value.resource, busy.value.holder) == (names[2], "other")
    assert [client.inspect(name).token for name in names[:2]] == [0, 0]

    with client.lease_all_of(names) as lease, closing(sqlite3.connect(":memory:")) as db:
        assert {client.inspect(name).token for name in names} == {lease.token}
        lease.on(names[1]).write("k", "v")
        claim(db, lease.on(names[2]))
        with pytest.raises(ValueError, match=r"lease\.on"):
            lease.write("k", "where to?")
        with pytest.raises(ValueError, match="does not cover"):
            lease.on("another")
    assert [client.read(name, "k") for name in names] == [None, Entry(b"v", 1, lease.token), None]
    assert states(client, names) == ["FREE"] * 3


def test_a_set_that_loses_one_member_is_lost_and_lets_go_of_the_rest(client, names):
    def work():
        with client.lease_all_of(names, ttl=4, grace=600) as lease:
            client.revoke(names[1])
            lease.sleep(PATIENCE)

    with pytest.raises(LeaseLostError) as loss:
        work()
    assert (loss.value.resource, loss.value.reason) == (names[1], LossReason.REVOKED)
    eventually(lambda: states(client, names) == ["FREE"] * 3)


def test_a_loss_just_before_the_release_of_a_set_is_reported(client, names):
    with pytest.raises(LeaseLostError), client.lease_all_of(names, ttl=3600):
        client.transfer(names[2], "heir", ttl=3600)
    eventually(lambda: states(client, names) == ["FREE", "FREE", "HELD"])


def test_sets_taken_in_opposite_orders_lose_no_update(client, names):
    def count(order):
        for _ in range(5):
            with client.lease_all_of(order, wait=PATIENCE) as lease:
                entry = lease.on(names[1]).read()
                lease.on(names[1]).write("", str(int(entry.text) + 1 if entry else 1))

    with ThreadPoolExecutor() as pool:
        list(pool.map(count, [names, names[::-1], names[1:]]))
    assert client.read(names[1]).text == "15"


@pytest.mark.parametrize("kind", ["lease_any_of", "lease_all_of"])
def test_a_bad_list_is_refused_and_holds_nothing(client, names, kind):
    ask = getattr(client, kind)
    too_many = [*names, *(f"{names[0]}/{number}" for number in range(998))]
    for bad, cause in [([], "1 to 1000"), (names * 2, "twice|repeats"), (too_many, "1 to 1000")]:
        with pytest.raises(RefusedError, match=cause) as refused:
            ask(bad, wait=math.inf).acquire()
        assert refused.value.code == "INVALID"
    with pytest.raises(TypeError, match="a list of names"):
        ask(names[0])
    with pytest.raises(TypeError, match="each resource must be a str"):
        ask([names[0], 7])
    assert client.inspect(names[0]).token == 0


def test_leases_that_are_handed_over_are_taken_up_once_each_in_order(client, resource, names):
    handed = client.lease_handed_to(resource)
    assert handed.try_acquire() is None
    tokens = [client.transfer(name, resource, ttl=300) for name in (names[1], names[0])]
    with handed as first, handed as second, ThreadPoolExecutor() as pool:
        assert [first.resource, second.resource] == [names[1], names[0]]
        assert ([first.token, second.token], first.holder) == (tokens, resource)
        waiting = pool.submit(client.lease_handed_to(resource, wait=PATIENCE).acquire)
        client.transfer(names[2], resource)
        with waiting.result() as third:
            assert third.resource == names[2]
    with pytest.raises(TypeError, match="the transfer's ttl"):
        client.lease_handed_to(resource, ttl=5)


def test_when_every_candidate_has_lost_once_one_leads_again(client, resource):
    terms = queue.Queue()

    def candidate(name):
        served = []

        def work(lease):
            served.append(lease.token)
            if len(served) == 2:
                return name
            terms.put(lease)
            while True:
                lease.write("beat", name)
                lease.sleep(0.05)

        return client.lease(resource, holder=name).lead(work)

    with ThreadPoolExecutor() as pool:
        results = pool.map(candidate, "ab")
        for _ in "ab":
            client.revoke(resource, if_token=terms.get(timeout=PATIENCE).token)
        assert list(results) == ["a", "b"]
    assert client.inspect(resource).state == "FREE"


def test_leading_ends_with_an_error_that_is_not_the_loss_of_the_term(client, names):
    with pytest.raises(LeaseLostError) as other:
        client.lease(names[0]).lead(lambda lease: client.write(names[1], lease.token, "k", "v"))
    assert other.value.resource == names[1]
    with pytest.raises(RefusedError):
        client.lease(names[0], ttl=0.001).lead(pytest.fail)
    with pytest.raises(TypeError, match="takes no wait"):
        client.lease(names[0], wait=5).lead(pytest.fail)


def test_closing_the_client_ends_its_leader_candidate_and_follower(target, client, resource):
    with ThreadPoolExecutor() as pool, Fencelog(target) as ending:
        leader = pool.submit(ending.lease(resource).lead, lambda lease: lease.sleep(PATIENCE))
        eventually(lambda: client.inspect(resource).state == "HELD")
        candidate = pool.submit(ending.lease(resource).lead, pytest.fail)
        follower = pool.submit(list, ending.observe(resource))
        eventually(lambda: client.inspect(resource).waiters == 1)
    assert leader.exception().reason is LossReason.CLIENT_CLOSED
    assert isinstance(candidate.exception(), UnavailableError)
    assert follower.exception() is None


def test_a_follower_sees_each_leader_and_whose_entries_it_reads(client, resource):
    seen = client.observe(resource, "address", "absent", interval=0.01)
    assert next(seen) == Observation(None, 0, {})
    with client.lease(resource, holder="ann") as ann:
        ann.write("address", "ann:80")
        address = {"address": Entry(b"ann:80", 1, ann.token)}
        assert next(seen) == Observation("ann", ann.token, address)
    assert next(seen) == Observation(None, ann.token, address)
    with client.lease(resource, holder="bob") as bob:
        assert next(seen) == Observation("bob", bob.token, address)


async def test_each_has_its_async_form(async_client, resource, names):
    async with async_client.lease_all_of(names[:2]) as both:
        await both.on(names[0]).write("result", "done")
        async with async_client.lease_any_of(names) as free:
            assert free.resource == names[2]
    with pytest.raises(FinishedError):
        await async_client.lease_any_of(names[:1], unless_key="result").acquire()
    token = await async_client.transfer(names[0], resource)
    async with async_client.lease_handed_to(resource, wait=PATIENCE) as handed:
        seen = await anext(async_client.observe(names[0], "result"))
        assert (handed.token, seen.token, seen.entries["result"].token) == (
            token,
            token,
            both.token,
        )


async def test_an_async_leader_is_cancelled_on_a_loss_and_started_anew(async_client, resource):
    tokens = []

    async def work(lease):
        tokens.append(lease.token)
        if len(tokens) == 1:
            await async_client.revoke(resource)
            await asyncio.Event().wait()
        return "done"

    assert await async_client.lease(resource, ttl=4).lead(work) == "done"
    assert tokens[0] < tokens[-1]


@pytest.mark.parametrize("kind", ["lease_any_of", "lease_all_of"])
async def test_a_grant_of_a_list_that_is_cancelled_unseen_is_released(
    async_client, fencelog, names, kind
):
    task = asyncio.create_task(getattr(async_client, kind)(names, ttl=3600).acquire())
    await asyncio.sleep(0)
    eventually(lambda: fencelog.inspect(names[0]).state == "HELD")
    task.cancel()
    await asyncio.wait([task])
    eventually(lambda: states(fencelog, names) == ["FREE"] * 3)
