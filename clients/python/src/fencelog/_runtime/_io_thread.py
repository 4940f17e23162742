"""A client's own thread and event loop, and the ways into it from other threads and loops.

All I/O and all renewing happen there, so they go on while the caller's thread or loop is blocked.
Users' code never runs there.
"""

import asyncio
import logging
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NoReturn, TypeVar

from fencelog._errors import FencelogError, UnavailableError
from fencelog._runtime import _host
from fencelog._runtime._threads import Pool

log = logging.getLogger("fencelog")
T = TypeVar("T")

_IO_THREADS = {"fencelog-io", "fencelog-lookup", "fencelog-sender", "fencelog-receiver"}
_IN_EACH_PROCESS = "make a client in each process, and pass on a lease as its resource and token"


class IoThread:
    """A running loop that refuses a call which would hang: after a fork, a patch or closing."""

    def __init__(self, green: str | None):
        self.closing = False
        self._stopped = False
        self._pid = os.getpid()
        self._lock_factory = threading.Lock  # A monkey patch replaces it.
        self._lock = threading.RLock()  # A finalizer may call in while its thread holds this.
        self._tasks: set[asyncio.Future[Any]] = set()
        self._closed: Future[None] = Future()
        self._closed.set_running_or_notify_cancel()
        self._loop = _new_loop(green)
        self._loop.set_default_executor(Pool(8, "fencelog-lookup"))
        threading.Thread(target=self._serve, name="fencelog-io", daemon=True).start()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a client and its leases cannot be pickled; {_IN_EACH_PROCESS}")

    @property
    def is_inherited(self) -> bool:
        """Whether this is a forked child's copy, which has no thread and may have stuck locks."""
        return os.getpid() != self._pid

    def ensure_own_process(self) -> None:
        if self.is_inherited:
            raise FencelogError(f"a client or lease does not survive a fork; {_IN_EACH_PROCESS}")

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        try:
            self.ensure_own_process()
            if green := self._patched_since():
                raise FencelogError(
                    f"this client was made before {green} patched the process; make it after that"
                )
            with self._lock:
                if self._stopped:
                    raise FencelogError("the client is closed")
                return asyncio.run_coroutine_threadsafe(self._unless_closed(work), self._loop)
        except FencelogError:
            work.close()
            raise

    def block_on(self, work: Coroutine[Any, Any, T], timeout: float | None = None) -> T:
        if on_io_thread():
            work.close()
            raise FencelogError(
                "the garbage collector ran this call on the client's own thread, where it cannot"
                " wait; close a generator that uses the client, rather than dropping it"
            )
        future = self.submit(work)
        try:
            return future.result(timeout)
        finally:
            future.cancel()

    async def from_other_loop(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            _host.callers_loop()
        except FencelogError:
            work.close()
            raise
        future = self.submit(work)
        try:
            return await asyncio.wrap_future(future)
        finally:
            future.cancel()

    def soon(self, callback: Callable[[], object]) -> None:
        if self.is_inherited:
            return
        with suppress(RuntimeError):  # The loop is closed, so there is nobody left to tell.
            self._loop.call_soon_threadsafe(callback)

    def spawn(self, work: Awaitable[T]) -> asyncio.Future[T]:
        """Starts a task and keeps a strong reference to it, which the event loop does not.

        Call it only on the loop.
        """
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def _patched_since(self) -> str | None:
        """The library that has since made threads green. Those cannot wait for a native thread."""
        return None if threading.Lock is self._lock_factory else _host.green_library()

    def _forget(self, task: asyncio.Future[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            level = logging.DEBUG if isinstance(error, FencelogError) else logging.ERROR
            log.log(level, "A background step failed", exc_info=error)

    async def _unless_closed(self, work: Awaitable[T]) -> T:
        try:
            return await work
        except asyncio.CancelledError:
            if self.closing:
                raise UnavailableError("the client was closed before an answer came") from None
            raise

    def _serve(self) -> None:
        try:
            self._loop.run_forever()
            self._loop.close()
        finally:
            self._closed.set_result(None)

    async def _cancel_others(self) -> None:
        # Let the last tasks that were submitted start first. A task that is cancelled before it
        # starts cannot report that the client was closed.
        for _ in range(2):
            await asyncio.sleep(0)
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.wait(others, timeout=1)


def on_io_thread() -> bool:
    """Whether the caller is on a thread that a client needs in order to answer.

    Users' code gets there when the garbage collector, which runs in any thread, closes a generator.
    """
    return threading.current_thread().name in _IO_THREADS


def _new_loop(green: str | None) -> asyncio.AbstractEventLoop:
    if not green:
        return asyncio.new_event_loop()
    from fencelog._runtime._green import GreenLoop

    return GreenLoop()
