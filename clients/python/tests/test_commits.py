"""Commits, cool-downs, lists and purges, on both transports."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from fencelog import (
    BusyError,
    Change,
    Fencelog,
    LeaseLostError,
    LeaseState,
    LossReason,
    RefusedError,
    UnavailableError,
    VersionConflictError,
)
from fencelog._session import Session
from support import PATIENCE, eventually


def stored(client, prefix, key=None):
    return {entry.key: entry.value for entry in client.entries(prefix, key=key)}


@contextmanager
def answer_held_back(kind):
    """Yields a list of the outcomes so far, and an event that lets those of one kind through."""
    ask, outcomes, let_through = Session.ask, [], threading.Event()

    async def slow_ask(session, command, *arguments, **options):
        outcomes.append(outcome := await ask(session, command, *arguments, **options))
        while command["kind"] == kind and not let_through.is_set():
            await asyncio.sleep(0.01)
        return outcome

    with patch.object(Session, "ask", slow_ask):
        try:
            yield outcomes, let_through
        finally:
            let_through.set()


def test_a_commit_changes_entries_submits_and_releases(client, resource):
    with client.lease(resource) as lease:
        assert lease.commit({"draft": "d", "": b"\xff"}).versions == [1, 1]
        changes = [Change.write("result", "r", expected_version=0), Change.delete("draft")]
        done = lease.commit(changes, submit=(f"{resource}/next", ["a"]), then="release")
        assert (done.versions, done.submitted.added) == ([1, 2], ["a"])
        assert lease.state is LeaseState.RELEASED
        assert client.inspect(resource).state == "FREE"
    assert stored(client, resource) == {"": b"\xff", "result": b"r"}
    assert stored(client, resource, key="") == {"": b"\xff"}
    with pytest.raises(LeaseLostError, match="was released"):
        client.commit(resource, lease.token, {"result": "late"})


def test_a_refused_ending_names_its_cause_and_leaves_the_lease_held(client, resource):
    conflict = [Change.write("a", "1"), Change.write("b", "2", expected_version=4)]
    with client.lease(resource) as lease:
        for changes, error, message in [
            (conflict, VersionConflictError, "'b'.* is absent"),
            ([Change.delete("gone")], RefusedError, "'gone'.* does not exist"),
            ([Change.delete("a")] * 2, RefusedError, r"same entry.*its key is 'a'"),
            ([Change.delete("a", resource="other")], RefusedError, "does not cover"),
            ({"a": bytes(600_000)}, RefusedError, "must be at most"),
            ({str(n): "" for n in range(1001)}, RefusedError, "at most 1000 changes"),
            ({"a": None}, TypeError, "the value of 'a' must be bytes or a str"),
            ("result", TypeError, "a dict of values by key"),
        ]:
            with pytest.raises(error, match=message):
                lease.commit(changes, then="release")
        with pytest.raises(RefusedError, match="acquired from a queue"):
            lease.commit(then="finish")
        with pytest.raises(RefusedError, match="empty"):
            lease.commit({})
        with pytest.raises(ValueError, match="idempotency_key"):
            lease.commit(then="release", idempotency_key="")
        with pytest.raises(RefusedError, match="coolDownMs"):
            lease.release(cool_down=10**8)
        assert lease.write("a", "still mine") == 1
    assert stored(client, resource) == {"a": b"still mine"}
    assert client.inspect(resource).state == "FREE"


def test_a_commit_covers_a_set_and_can_be_repeated_under_its_key(client, resource):
    a, b = f"{resource}/a", f"{resource}/b"
    changes = [Change.write("n", "90"), Change.write("n", "110", resource=b)]
    with client.lease_all_of([a, b]) as lease:
        for _ in range(2):
            assert lease.on(a).commit(changes, idempotency_key=resource).versions == [1, 1]
        assert [(each.resource, each.token) for each in client.leases(resource)] == [
            (a, lease.token),
            (b, lease.token),
        ]
    assert [(each.resource, each.text) for each in client.entries(resource)] == [
        (a, "90"),
        (b, "110"),
    ]


def test_a_renewal_that_meets_the_holders_own_commit_is_no_loss(client, resource):
    losses = []
    with ThreadPoolExecutor() as pool, answer_held_back("COMMIT") as (outcomes, let_through):
        with client.lease(resource, ttl=1.5, on_lost=losses.append) as lease:
            committing = pool.submit(lease.commit, {"k": "v"}, then="release")
            eventually(lambda: any(each.get("code") == "LEASE_ENDED" for each in outcomes))
            assert not lease.is_held
            let_through.set()
            assert committing.result(PATIENCE).versions == [1]
        assert (lease.state, losses) == (LeaseState.RELEASED, [])


async def test_an_unanswered_ending_loses_the_lease_and_frees_the_resource(async_client, resource):
    ask = Session.ask

    async def deaf_to_commits(session, command, *arguments, **options):
        if command["kind"] == "COMMIT":
            raise UnavailableError("no answer")
        return await ask(session, command, *arguments, **options)

    async def work():
        async with async_client.lease(resource) as lease:
            with pytest.raises(UnavailableError):
                await lease.commit(then="release")
            await asyncio.sleep(0.1)  # The block is not cancelled, so it can learn the outcome.
            states.append(lease.state)

    states = []
    with (
        patch.object(Session, "ask", deaf_to_commits),
        pytest.raises(LeaseLostError, match="may have ended"),
    ):
        await work()
    assert states == [LeaseState.LOST]
    async with async_client.lease(resource, wait=10) as successor:
        assert successor.is_held


def test_a_stale_holder_commits_nothing(server, fencelog, resource, unaware_holders):
    with Fencelog(server.url) as other:
        lease = other.lease(resource).acquire()
        fencelog.revoke(resource)
        with pytest.raises(LeaseLostError) as loss:
            lease.commit({"k": "v"}, submit=(resource, ["child"]), then="release")
        assert (loss.value.reason, lease.state) == (LossReason.REVOKED, LeaseState.LOST)
    assert stored(fencelog, resource) == {}
    assert list(fencelog.queue(resource).tasks()) == []


@pytest.mark.parametrize("ending", [{}, {"cool_down": 600}], ids=["plain", "cool-down"])
def test_a_set_is_not_held_once_its_release_was_refused(
    target, fencelog, resource, unaware_holders, ending
):
    """The release is refused for the revoked member, but has released the other."""
    a, b = f"{resource}/a", f"{resource}/b"
    with Fencelog(target) as other:
        lease = other.lease_all_of([a, b], ttl=3600).acquire()
        fencelog.revoke(b)
        assert lease.is_held
        with pytest.raises(LeaseLostError, match="was revoked"):
            lease.release(**ending)
        assert not lease.is_held
        assert list(fencelog.leases(resource)) == []


def test_a_cool_down_keeps_a_resource_from_everyone_and_from_a_purge(client, resource):
    with client.lease(resource) as lease:
        lease.write("k", "v")
        lease.release(cool_down=600, reason="ran\ntoday")
    for attempt in (client.lease(resource).acquire, lambda: client.purge(resource)):
        with pytest.raises(BusyError, match="held by a cool-down"):
            attempt()
    client.revoke(resource)
    assert [client.purge(resource), client.purge(resource)] == [True, False]
    assert client.read(resource, "k") is None


def test_lists_and_purges_go_through_all_their_pages(client, resource):
    names = [f"{resource}/é+ &{n:04}" for n in range(1001)]
    for some in (names[:1000], names[1000:]):
        with client.lease_all_of(some) as lease:
            lease.commit([Change.write("k", "v", resource=name) for name in some])
    assert [entry.resource for entry in client.entries(resource)] == names
    with client.lease(names[0]):
        assert client.purge_prefix(resource) == 1000
    assert [entry.resource for entry in client.entries(resource)] == names[:1]
    with pytest.raises(RefusedError, match="must not be empty"):
        client.purge_prefix("")


async def test_the_async_client_commits_lists_and_purges(async_client, resource):
    async with async_client.lease(resource, holder="me") as lease:
        assert (await lease.commit({"a": "1"})).versions == [1]
        assert (await async_client.commit(resource, lease.token, {"a": "2"})).versions == [2]
        assert [each.holder async for each in async_client.leases(resource)] == ["me"]
        await lease.release(reason="done")
    assert [each.text async for each in async_client.entries(resource, key="a")] == ["2"]
    assert await async_client.purge_prefix(resource) == 1
    assert not await async_client.purge(resource)
