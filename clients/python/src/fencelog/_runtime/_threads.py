"""Threads for calls that block."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import Queue
from typing import Any, TypeVar

T = TypeVar("T")


class Pool(ThreadPoolExecutor):
    """A thread pool that keeps working after the main thread has ended.

    The standard pool refuses all work from then on, so any threads of the program that still run
    would lose their leases. This class extends ThreadPoolExecutor only because an event loop
    accepts no other type as its default executor, which it uses for DNS look-ups.
    """

    def __init__(self, size: int, name: str):
        super().__init__(size)
        self._name = name
        # A SimpleQueue is native code, and would block every green thread of a patched process.
        self._jobs: Queue[Callable[[], None] | None] = Queue()
        self._idle = threading.Semaphore(0)
        self._unstarted = threading.Semaphore(size)

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        self._jobs.put(partial(_settle, future, partial(fn, *args, **kwargs)))
        if not self._idle.acquire(blocking=False) and self._unstarted.acquire(blocking=False):
            threading.Thread(target=self._work, name=self._name, daemon=True).start()
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """The threads end once the work that is queued is done. It never waits for them."""
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            job()
            self._idle.release()
        self._jobs.put(None)


def _settle(future: Future[T], call: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)
