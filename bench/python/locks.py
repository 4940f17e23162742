"""The Python side of `bench/run python`, which starts the servers and calls this.

    locks.py SYSTEM ADDRESS version|verify
    locks.py SYSTEM ADDRESS cycle|handoff PROCESSES LEAD_IN_SECONDS WINDOW_SECONDS

`version` names the library, and `verify` checks that a lock excludes another client. A workload
prints one measurement as JSON. Every library has its defaults, but for the TTL and the wait.
"""

import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from time import monotonic

from kazoo.client import KazooClient
from kazoo.exceptions import LockTimeout
from redis import Redis
from redis.exceptions import LockError

from fencelog import BusyError, Fencelog

TTL_SECONDS = 30
WAIT_SECONDS = 60

# Each of these connects, and yields a function from a name and a wait to a lock for `with`.


@contextmanager
def fencelog_locks(address):
    with Fencelog(address) as client:
        yield lambda name, wait: client.lease(name, ttl=TTL_SECONDS, wait=wait)


@contextmanager
def redis_locks(address):
    with Redis.from_url(f"redis://{address}") as client:
        yield lambda name, wait: client.lock(name, timeout=TTL_SECONDS, blocking_timeout=wait)


@contextmanager
def kazoo_locks(address):
    client = KazooClient(address)
    client.start()
    # A new Lock would spend a request on making sure that its parent node exists.
    locks = {}

    @contextmanager
    def locked(name, wait):
        if name not in locks:
            locks[name] = client.Lock(f"/{name}")
        locks[name].acquire(timeout=wait)
        yield
        locks[name].release()

    try:
        yield locked
    finally:
        client.stop()


LIBRARIES = {
    "fencelog-http": ("fencelog", fencelog_locks),
    "redis": ("redis", redis_locks),
    "zookeeper": ("kazoo", kazoo_locks),
}


def verify(connect, address):
    with connect(address) as first, connect(address) as second:
        with first("verified", WAIT_SECONDS):
            try:
                with second("verified", 0.2):
                    sys.exit("a lock that was held was granted again")
            except (BusyError, LockError, LockTimeout):
                pass
        with second("verified", WAIT_SECONDS):
            pass


def share(*state):
    """Gives a worker the barrier and, for each lock, the id of the process inside it or 0."""
    global connected, holders
    connected, holders = state


def hold(lock):
    """Stays inside for a few microseconds, in which a second holder could show itself."""
    me = os.getpid()
    earlier, holders[lock] = holders[lock], me
    if earlier != 0 or any(holders[lock] != me for _ in range(50)):
        raise AssertionError(f"two processes held lock {lock} at once")
    holders[lock] = 0


def work(connect, address, lock, lead_in, window):
    """Returns when each turn ended, counted from the window's opening, and how long it took."""
    turns = []
    with connect(address) as locked:
        # A library may connect, and import what it needs, only at its first call.
        with locked(f"first-{os.getpid()}", WAIT_SECONDS):
            pass
        connected.wait(WAIT_SECONDS)
        opens = monotonic() + lead_in
        while (started := monotonic()) < opens + window:
            with locked(f"lock-{lock}", WAIT_SECONDS):
                hold(lock)
            ended = monotonic()
            turns.append((ended - opens, ended - started))
    return turns


def measure(connect, address, workload, processes, lead_in, window):
    context = multiprocessing.get_context("fork")
    state = (context.Barrier(processes), context.RawArray("i", processes))
    locks = [0] * processes if workload == "handoff" else range(processes)
    with ProcessPoolExecutor(processes, context, share, state) as pool:
        workers = [pool.submit(work, connect, address, lock, lead_in, window) for lock in locks]
        turns = [turn for worker in workers for turn in worker.result()]
    # A turn that ends after the window adds nothing to the rate. Its wait still counts, since an
    # unfair lock makes most of its contenders wait until the others have stopped.
    millis = sorted(1e3 * took for ended, took in turns if ended >= 0)
    return {
        "opsPerSecond": sum(0 <= ended < window for ended, _ in turns) / window,
        "p50Ms": millis[len(millis) // 2],
        "p99Ms": millis[len(millis) * 99 // 100],
        "maxMs": millis[-1],
        "operations": len(turns),
    }


def main(system, address, workload, processes="", lead_in="", window=""):
    package, connect = LIBRARIES[system]
    if workload == "version":
        print(f"the Python package {package} {version(package)}")
    elif workload == "verify":
        verify(connect, address)
    else:
        sample = measure(connect, address, workload, int(processes), float(lead_in), float(window))
        print(json.dumps(sample))


if __name__ == "__main__":
    main(*sys.argv[1:])
