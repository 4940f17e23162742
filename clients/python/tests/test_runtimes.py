"""Runtimes that patch or fork the process, or that have no asyncio event loop."""

import multiprocessing
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest

from fencelog import AsyncFencelog, Fencelog, FencelogError, Kafka, LeaseLostError
from fencelog._runtime import _clock
from fencelog.sql import claim
from support import PATIENCE, WORKERS, query


def run(*arguments):
    command = [sys.executable, "-u", *arguments]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran


@pytest.mark.parametrize("library", ["gevent", "eventlet"])
def test_clients_work_on_green_threads(server, resource, library):
    early, kafka, *rest = run(WORKERS / "green_worker.py", library, resource).stdout.splitlines()
    assert f"made before {library} patched" in early
    assert f"under {library}" in kafka
    assert "HTTP" in kafka
    assert rest == ["6", "a", "b", "the child renewed 0 times"]


@pytest.mark.parametrize("left_out", ["thread", "select"])
def test_half_a_patch_is_refused(server, left_out):
    program = f"""
from gevent import monkey
monkey.patch_all({left_out}=False)
from fencelog import Fencelog, FencelogError
try:
    Fencelog()
except FencelogError as error:
    print(error)
"""
    assert f"gevent has not patched {left_out}" in run("-c", program).stdout


def test_a_child_process_cannot_send_under_its_parents_lease_or_release_it(target, resource):
    addresses = [target.brokers, target.schema_registry] if isinstance(target, Kafka) else [target]
    ran = run(WORKERS / "forking_worker.py", resource, *addresses)
    held, *refusals, status, written, lease, client, last = ran.stdout.splitlines()
    assert (held, status, written, last) == ("True", "0", "2", "3")
    assert ["does not survive a fork" in refusal for refusal in refusals] == [True] * 3
    assert "cannot be pickled" in lease
    assert lease == client
    assert "left to expire" not in ran.stderr


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_uses_the_sql_fence_until_its_copy_runs_out(fencelog_coordinator, tmp_path):
    def child():
        lease.__enter__().sleep(0)
        with claim(sqlite3.connect(tmp_path / "db"), lease).transaction() as db:
            db.execute(f"CREATE TABLE seen AS SELECT {lease.token}")
        assert 0 < lease.remaining <= 600
        with (
            patch("fencelog._runtime._clock.now", return_value=_clock.now() + 600),
            pytest.raises(LeaseLostError, match="a forked child's copy"),
        ):
            lease.__exit__(None, None, None)

    with Fencelog() as fencelog, fencelog.lease("orders", ttl=600) as lease:
        process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
        with ThreadPoolExecutor(1) as renewer:  # The fork finds another thread inside the lease.
            renewer.submit(lease._keeper.tenure._lock.acquire).result()
            process.start()
            renewer.submit(lease._keeper.tenure._lock.release).result()
        process.join(PATIENCE)
        assert process.exitcode == 0
        assert query(str(tmp_path / "db"), "SELECT * FROM seen") == [(lease.token,)]
        assert lease.write("k", "v") == 1


def test_closing_still_waits_when_a_profiler_has_wrapped_locks(fencelog_coordinator):
    client, lock = Fencelog(), threading.Lock
    client.lease("orders").acquire()
    with patch("threading.Lock", lambda: lock()):
        client.close()
    assert client._session._closed.done()


def test_the_async_client_sends_nothing_from_another_kind_of_event_loop(fencelog, resource):
    """Trio, for one, steps a coroutine while no asyncio loop is running."""
    client = AsyncFencelog()
    with fencelog.lease(resource) as lease:
        for call in (client.write(resource, lease.token, "k", "v"), client.lease("r").acquire()):
            with pytest.raises(FencelogError, match=r"needs asyncio.*Trio"):
                call.send(None)
        assert lease.write("k", "v") == 1
