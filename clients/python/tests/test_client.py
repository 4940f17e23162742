"""The blocking client, over each transport."""

import math
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from urllib.parse import urlsplit

import pytest

from fencelog import (
    BusyError,
    Entry,
    Fencelog,
    FencelogError,
    Kafka,
    LeaseLostError,
    LeaseState,
    LossReason,
    RefusedError,
    UnavailableError,
    VersionConflictError,
)
from stand_ins import relay
from support import PATIENCE, eventually


def test_writes_reads_and_deletes_under_a_lease(client, resource):
    with client.lease(resource, ttl=timedelta(minutes=1), holder="a") as lease:
        status = client.inspect(resource)
        assert (status.state, status.token, status.holder) == ("HELD", lease.token, "a")
        assert 0 < lease.remaining <= 60
        assert lease.write("k", "één", expected_version=0) == 1
        assert lease.read("k").text == "één"
        with pytest.raises(VersionConflictError) as conflict:
            lease.write("k", "again", expected_version=0)
        assert conflict.value.version == 1
        assert lease.delete("k") == 2
        assert lease.read("k") is None
        assert lease.write("", b"") == 1
    assert client.read(resource) == Entry(b"", 1, lease.token)
    assert (lease.state, client.inspect(resource).state) == (LeaseState.RELEASED, "FREE")
    with pytest.raises(LeaseLostError, match="was released"):
        lease.write("k", "late")


def test_names_and_bytes_stay_as_they_are(client, fencelog, resource):
    name, key, value = f"{resource} ?&=+%20#/../✓'\"", "k&key=x +", bytes(range(256)) * 2048
    with client.lease(name) as lease:
        lease.write(key, value)
    assert client.read(name, key) == fencelog.read(name, key) == Entry(value, 1, lease.token)


def test_a_held_resource_is_busy_with_or_without_a_wait(client, resource):
    with client.lease(resource, holder="first"):
        assert client.lease(resource).try_acquire() is None
        with pytest.raises(BusyError, match="held by 'first'") as busy:
            client.lease(resource, wait=0.3).acquire()
        assert (busy.value.holder, client.inspect(resource).waiters) == ("first", 0)


def test_waiters_are_granted_in_order(client, resource):
    def wait_for_turn():
        with client.lease(resource, wait=math.inf) as lease:
            return lease.token

    with ThreadPoolExecutor() as pool, client.lease(resource) as first:
        waiters = []
        for _ in range(3):
            waiters.append(pool.submit(wait_for_turn))
            eventually(lambda: client.inspect(resource).waiters == len(waiters))
    tokens = [first.token, *(waiter.result() for waiter in waiters)]
    assert tokens == sorted(set(tokens))


def test_a_stale_holder_changes_nothing_and_its_block_fails(client, resource):
    def overtaken():
        with client.lease(resource) as old:
            token = client.transfer(resource, "heir", if_token=old.token)
            with pytest.raises(LeaseLostError) as stale:
                client.write(resource, old.token, "k", "old")
            assert stale.value.reason is LossReason.STALE_TOKEN
            with client.lease(resource).adopt(token) as heir:
                heir.write("k", "new")

    with pytest.raises(LeaseLostError):
        overtaken()
    assert client.read(resource, "k") == Entry(b"new", 1, client.inspect(resource).token)


def test_a_revoked_holder_is_woken_and_told(client, resource):
    losses = []
    lease = client.lease(resource, ttl=4, on_lost=losses.append).acquire()
    assert client.revoke(resource, reason="stuck") == lease.token
    with pytest.raises(LeaseLostError, match="was revoked"):
        lease.sleep(PATIENCE)
    eventually(lambda: losses)
    assert [loss.reason for loss in losses] == [LossReason.REVOKED]
    with pytest.raises(LeaseLostError):
        client.lease(resource).adopt(lease.token)


def test_the_works_own_error_comes_through_and_the_lease_is_released(client, resource):
    with pytest.raises(ZeroDivisionError), client.lease(resource):
        _ = 1 / 0
    assert client.inspect(resource).state == "FREE"


def test_the_maximum_hold_frees_work_that_hangs(client, resource):
    with pytest.raises(LeaseLostError) as loss, client.lease(resource, max_hold=1) as lease:
        lease.sleep(PATIENCE)
    assert loss.value.reason is LossReason.MAX_HOLD
    client.lease(resource, wait=PATIENCE).acquire().release()


def test_an_idempotency_key_makes_a_retry_from_any_client_apply_once(client, fencelog, resource):
    longest = resource.ljust(512, "x")
    with client.lease(resource) as lease:
        assert lease.write("k", "v", idempotency_key=longest) == 1
        assert fencelog.write(resource, lease.token, "k", "v", idempotency_key=longest) == 1
        with pytest.raises(RefusedError) as reused:
            lease.write("k", "other", idempotency_key=longest)
        assert reused.value.code == "REQUEST_ID_REUSED"


def test_eight_agents_claim_from_one_task_list_and_each_task_has_one_winner(client, resource):
    tasks = [f"{resource}/{number}" for number in range(10)]
    start = threading.Barrier(8)

    def claim_all(_):
        start.wait()
        return [lease for task in tasks if (lease := client.lease(task, ttl=300).try_acquire())]

    with ThreadPoolExecutor(8) as pool:
        won = [lease for leases in pool.map(claim_all, range(8)) for lease in leases]
    assert sorted(lease.resource for lease in won) == tasks
    for lease in won:
        lease.release()


def test_an_interrupted_acquire_leaves_the_queue(client, resource):
    def interrupt():
        eventually(lambda: client.inspect(resource).waiters == 1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with client.lease(resource):
            threading.Thread(target=interrupt).start()
            with pytest.raises(KeyboardInterrupt):
                client.lease(resource, wait=math.inf).acquire()
            eventually(lambda: client.inspect(resource).waiters == 0)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert client.inspect(resource).state == "FREE"


def test_closing_withdraws_waiters_and_releases_only_after_the_work_stops(target, client, resource):
    closing = Fencelog(target)
    seen_while_stopping = []

    def work():
        with closing.lease(resource, ttl=300) as lease:
            try:
                lease.sleep(PATIENCE)
            finally:
                seen_while_stopping.append(client.inspect(resource).state)

    with ThreadPoolExecutor() as pool:
        by_hand = closing.lease(f"{resource}/by-hand", ttl=300).acquire()
        working = pool.submit(work)
        eventually(lambda: client.inspect(resource).state == "HELD")
        waiting = pool.submit(closing.lease(resource, wait=math.inf).acquire)
        eventually(lambda: client.inspect(resource).waiters == 1)
        closing.close()
    assert working.exception().reason is LossReason.CLIENT_CLOSED
    assert isinstance(waiting.exception(), UnavailableError)
    assert seen_while_stopping == ["HELD"]
    assert client.inspect(resource).state == client.inspect(by_hand.resource).state == "FREE"
    with pytest.raises(FencelogError, match="closed"):
        closing.read(resource)


@pytest.fixture
def relayed(server, target):
    """The target behind a relay, and the event that lets bytes through."""
    if isinstance(target, Kafka):
        with relay(target.brokers) as (address, flowing):
            yield replace(target, brokers=address), flowing
    else:
        with relay(urlsplit(server.url).netloc) as (address, flowing):
            yield f"http://{address}", flowing


def test_a_holder_that_is_cut_off_hears_at_risk_then_lost_and_can_start_anew(relayed, resource):
    (target, flowing), heard = relayed, []

    def on_at_risk():
        heard.append("at risk")
        raise ValueError("a listener that fails stops nothing")

    with Fencelog(target) as client:
        client.inspect(resource)
        lease = client.lease(resource, ttl=2, on_at_risk=on_at_risk, on_lost=heard.append).acquire()
        flowing.clear()
        eventually(lambda: heard and heard[-1] != "at risk")
        flowing.set()
        assert (heard[0], heard[-1].reason) == ("at risk", LossReason.NOT_RENEWED)
        with pytest.raises(LeaseLostError):
            lease.release()
        with client.lease(resource, wait=PATIENCE) as again:
            assert (again.token > lease.token, lease.state) == (True, LeaseState.LOST)


def test_a_waiter_is_granted_when_a_vanished_holder_expires(client, resource):
    vanished = client.transfer(resource, "vanished", ttl=0.5, grace=0)
    with client.lease(resource, wait=PATIENCE) as lease:
        assert lease.token > vanished


def test_a_waiter_whose_turn_comes_late_gets_a_whole_ttl(client, resource):
    client.transfer(resource, "vanished", ttl=4, grace=0)
    began = time.monotonic()
    with client.lease(resource, ttl=3, wait=PATIENCE) as lease:
        assert time.monotonic() - began > 3
        lease.write("k", "v")


def test_bad_input_is_refused_by_name(client, resource):
    with pytest.raises(RefusedError, match="ttlMs") as refused:
        client.lease(resource, ttl=0.001).acquire()
    assert refused.value.code == "INVALID"
    with pytest.raises(RefusedError, match="resource"):
        client.lease("line\nbreak").acquire()
    with client.lease(resource) as lease:
        for size in (512 * 1024 + 1, 1_200_000):
            with pytest.raises(RefusedError) as large:
                lease.write("k", bytes(size))
            assert large.value.code == "TOO_LARGE"
        with pytest.raises(TypeError, match="bytes or a str"):
            lease.write("k", 7)
        with pytest.raises(ValueError, match="idempotency_key"):
            lease.write("k", "v", idempotency_key="a\r\nb")
        with pytest.raises(RefusedError) as absent:
            lease.delete("k")
        assert absent.value.code == "NOT_FOUND"


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_gets_an_error_and_not_a_hang(fencelog, resource):
    if (child := os.fork()) == 0:
        try:
            fencelog.read(resource)
        except FencelogError as error:
            os._exit(0 if "fork" in str(error) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
