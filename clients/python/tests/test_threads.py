"""Listeners, closing, and the end of the main thread."""

import subprocess
import sys
import threading

import pytest

from fencelog import AsyncFencelog, Fencelog, Kafka, LeaseLostError, LossReason
from support import PATIENCE


async def test_an_async_listener_is_awaited_and_may_close_the_client(target, fencelog, resource):
    client, heard = AsyncFencelog(target), []

    async def on_lost(loss):
        await client.close()
        heard.append(loss.reason)

    await client.lease(resource, ttl=3600, on_lost=on_lost).acquire()
    await client.close()
    assert heard == [LossReason.CLIENT_CLOSED]
    assert fencelog.inspect(resource).state == "FREE"


def test_a_listener_may_close_the_client_and_the_leases_are_released(target, fencelog, resource):
    client, closed = Fencelog(target), threading.Event()

    def on_lost(_):
        client.close()
        closed.set()

    client.lease(resource, ttl=3600, on_lost=on_lost).acquire()
    client.close()
    assert closed.is_set()
    assert fencelog.inspect(resource).state == "FREE"


def test_the_blocking_client_refuses_functions_that_it_would_never_await(fencelog):
    async def never_awaited(*_):
        pass

    for mistake in (
        lambda: fencelog.lease("r", on_lost=never_awaited),
        lambda: fencelog.lease("r").lead(never_awaited),
        lambda: Fencelog(on_renewal=never_awaited),
    ):
        with pytest.raises(TypeError, match="async function"):
            mistake()


def test_a_block_does_not_begin_under_a_lease_that_is_over(fencelog, resource):
    lease = fencelog.lease(resource).acquire()
    lease.release()
    with pytest.raises(LeaseLostError, match="was released"), lease:
        pytest.fail("the block ran")


def test_a_worker_thread_goes_on_after_the_main_thread_has_ended(target, resource):
    if isinstance(target, Kafka):
        where = f"Kafka({target.brokers!r}, {target.schema_registry!r})"
    else:
        where = repr(target.replace("127.0.0.1", "localhost"))  # A name, to be looked up.
    program = f"""
import threading
from fencelog import Fencelog, Kafka
fencelog = Fencelog({where})
def work():
    threading.main_thread().join()
    with fencelog:
        lease = fencelog.lease({resource!r}, on_lost=lambda _: print("told")).acquire()
        print(lease.write("k", "v"))
threading.Thread(target=work).start()
"""
    ran = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=PATIENCE
    )
    assert ran.stdout.split() == ["1", "told"], ran.stderr
