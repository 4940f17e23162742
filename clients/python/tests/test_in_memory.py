"""What a test can do to the in-memory coordinator, and the pytest plugin."""

import asyncio
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from fencelog import (
    AsyncFencelog,
    BusyError,
    Fencelog,
    FencelogError,
    LeaseLostError,
    LeaseState,
    LossReason,
    RefusedError,
)
from fencelog.testing import InMemoryCoordinator
from graphs import fenced_saver, three_nodes
from support import PATIENCE, ROOT, eventually

HOUR = 3600


@pytest.fixture
def coordinator(fencelog_coordinator):
    return fencelog_coordinator


@pytest.fixture
def client(coordinator):
    with Fencelog() as client:
        yield client


@pytest.fixture
def pool(client):
    with ThreadPoolExecutor() as pool:
        yield pool
        client.close()


@pytest.mark.parametrize(("how", "reason"), [("expire", "EXPIRED"), ("revoke", "REVOKED")])
def test_the_holder_knows_of_its_loss_when_the_call_returns(coordinator, client, how, reason):
    for _ in range(50):
        heard = []
        lease = client.lease("a", on_lost=heard.append).acquire()
        getattr(coordinator, how)("a")
        assert lease.state is LeaseState.LOST
    eventually(lambda: heard)
    assert [loss.reason for loss in heard] == [LossReason[reason]]


def test_so_it_does_after_a_revoke_by_another_client(client):
    with Fencelog() as operator:
        for _ in range(50):
            lease = client.lease("a").acquire()
            operator.revoke("a")
            assert not lease.is_held


def test_a_holder_that_is_not_told_is_stopped_by_its_token(coordinator, client):
    paused = client.lease("a", ttl=HOUR).acquire()
    coordinator.expire("a", notify=False)
    with client.lease("a") as successor:
        successor.write("k", "new")
    assert paused.is_held
    with pytest.raises(LeaseLostError) as loss:
        paused.write("k", "old")
    assert (loss.value.reason, client.read("a", "k").text) == (LossReason.STALE_TOKEN, "new")


def test_a_block_that_never_heard_of_its_loss_fails_at_its_end(coordinator, client):
    with pytest.raises(LeaseLostError, match="expired"), client.lease("a", ttl=HOUR):
        coordinator.expire("a", notify=False)


def test_every_lease_that_covers_a_name_ends_and_a_set_expires_whole(coordinator, client):
    tree = client.lease("a", shared=True, subtree=True).acquire()
    both = client.lease_all_of(["b", "a/1"], shared=True).acquire()
    beside = client.lease("a/2", shared=True).acquire()
    coordinator.expire("a/1")
    assert [tree.is_held, both.is_held, beside.is_held] == [False, False, True]
    assert [lease.resource for lease in client.leases()] == ["a/2"]


async def test_an_async_block_is_cancelled(coordinator):
    async def work():
        async with AsyncFencelog() as client, client.lease("a"):
            coordinator.expire("a")
            await asyncio.Event().wait()

    with pytest.raises(LeaseLostError, match="expired"):
        await work()


def test_a_graph_stops_before_its_next_node_and_is_resumed(coordinator, client, tmp_path):
    ran = []

    def during(node):
        ran.append(node)
        if ran == ["a", "b"]:
            coordinator.expire("langgraph/7")

    with fenced_saver(str(tmp_path / "db"), client) as saver:
        graph = three_nodes(saver, during=during)
        with pytest.raises(LeaseLostError), saver.thread("7") as config:
            graph.invoke({"done": []}, config, durability="sync")
        assert ran == ["a", "b"]
        with saver.thread("7") as config:
            assert graph.invoke(None, config)["done"] == ["a", "b", "c"]


def test_time_ends_only_the_leases_that_nobody_renews(coordinator, client):
    acquired = client.lease("acquired").acquire()
    adopted = client.lease("adopted").adopt(client.transfer("adopted", "me"))
    client.transfer("left", "nobody", ttl=4 * HOUR, grace=HOUR)
    states = []
    for _ in range(5):
        coordinator.advance(timedelta(hours=1))
        states.append(client.inspect("left").state)
    assert states == ["HELD", "HELD", "AT_RISK", "GRACE", "FREE"]
    assert [acquired.write("k", "v"), adopted.write("k", "v")] == [1, 1]


def test_time_reaches_a_maximum_hold(coordinator, client):
    lease = client.lease("a", max_hold=2 * HOUR).acquire()
    coordinator.advance(HOUR)
    assert lease.is_held
    coordinator.advance(HOUR)
    with pytest.raises(LeaseLostError) as loss:
        lease.ensure_held()
    assert (loss.value.reason, client.inspect("a").state) == (LossReason.MAX_HOLD, "FREE")


def test_waits_end_in_the_order_of_time(coordinator, client, pool):
    client.lease("a").acquire().release(cool_down=2 * HOUR)
    hasty = pool.submit(client.lease("a", wait=HOUR).acquire)
    eventually(lambda: client.inspect("a").waiters == 1)
    patient = pool.submit(client.lease("a", wait=3 * HOUR).acquire)
    eventually(lambda: client.inspect("a").waiters == 2)
    coordinator.advance(4 * HOUR)
    coordinator.advance(4 * HOUR)  # The new holder may not have heard of its grant yet.
    with pytest.raises(BusyError, match="cool-down"):
        hasty.result(PATIENCE)
    assert patient.result(PATIENCE).write("k", "v") == 1


def test_a_wait_goes_on_for_what_is_left_of_it(coordinator, client, pool):
    client.lease("a", ttl=4 * HOUR).acquire()
    waiter = pool.submit(client.lease("a", wait=HOUR).acquire)
    eventually(lambda: client.inspect("a").waiters == 1)
    coordinator.advance(HOUR - 0.5)
    assert isinstance(waiter.exception(PATIENCE), BusyError)


def test_a_worker_gets_each_attempt_as_its_cool_down_ends(coordinator, client, pool):
    queue = client.queue("q")
    queue.submit(["a"], delay=HOUR, max_attempts=2)
    pool.submit(queue.work, lambda task: 1 / 0, cool_down=HOUR, longest_cool_down=HOUR)
    for attempts in (0, 1):
        eventually(lambda n=attempts: [task.attempts for task in queue.tasks("delayed")] == [n])
        coordinator.advance(HOUR)
    eventually(lambda: queue.counts().failed)

    yesterday = datetime.now() - timedelta(days=1)
    assert client.purge_prefix("q/", finished_before=yesterday) == 0
    coordinator.advance(timedelta(days=2))
    assert client.purge_prefix("q/", finished_before=yesterday) == 1


def test_an_expiry_costs_a_task_an_attempt(coordinator, client):
    queue = client.queue("q")
    queue.submit(["a"], max_attempts=1)
    queue.work(lambda task: coordinator.expire(task.resource), wait=0)
    assert [(task.state, task.cause) for task in queue.tasks()] == [("failed", "EXPIRED")]


def test_an_idempotency_key_is_forgotten_after_15_minutes(coordinator, client):
    with client.lease("a") as lease:
        assert [lease.write("k", "v", idempotency_key="once") for _ in range(2)] == [1, 1]
        coordinator.advance(15 * 60)
        assert lease.write("k", "v", idempotency_key="once") == 2


def test_mistakes_and_what_is_missing_are_refused_by_name(coordinator, client):
    for mistake, error, message in [
        (lambda: coordinator.expire("typo"), RefusedError, "'typo' has no live lease"),
        (lambda: coordinator.revoke(7), TypeError, "resource must be a str"),
        (lambda: coordinator.advance(-1), ValueError, "0 or more seconds"),
        (lambda: coordinator.advance("1s"), TypeError, "a number of seconds"),
        (lambda: client.transfer("a", "b", principal="c"), NotImplementedError, "`principal`"),
    ]:
        with pytest.raises(error, match=message):
            mistake()


def test_coordinators_are_apart_and_close_their_clients(client):
    with client.lease("a"), InMemoryCoordinator() as other:
        lease = Fencelog(other.url).lease("a").acquire()
    with pytest.raises(LeaseLostError, match="its client closed"):
        lease.sleep(PATIENCE)
    with pytest.raises(FencelogError, match="is closed"):
        Fencelog(other.url)


def run_python(folder, *arguments):
    environment = {name: v for name, v in os.environ.items() if not name.startswith("PYTEST_")}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_another_process_is_told_why_it_cannot_connect_and_imports_no_pytest(coordinator, tmp_path):
    code = "import sys, fencelog.testing; assert 'pytest' not in sys.modules; fencelog.Fencelog()"
    assert "belongs to another process" in run_python(tmp_path, "-c", code).stderr


def test_pytest_may_start_after_the_package_was_imported(recwarn):
    pytest.register_assert_rewrite("fencelog")  # As it does to each package in a plugin's wheel.
    assert recwarn.list == []


def test_the_manuals_tests_pass_and_an_unrelated_one_imports_nothing(tmp_path):
    (tmp_path / "test_1_unrelated.py").write_text(
        "import sys\n"
        "imported = {'pytest_fencelog', 'fencelog', 'aiohttp'} & sys.modules.keys()\n"
        "def test_imports(): assert imported == {'pytest_fencelog'}\n"
    )
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/testing.md").read_text())
    (tmp_path / "test_2_manual.py").write_text("\n".join(blocks))
    only_ours = ["--disable-plugin-autoload", "-p", "fencelog"]
    result = run_python(tmp_path, "-m", "pytest", "-Werror", *only_ours)
    assert "4 passed" in result.stdout, result.stdout + result.stderr
