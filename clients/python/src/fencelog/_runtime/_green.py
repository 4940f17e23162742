"""An event loop for a green thread, under gevent's or eventlet's monkey patch.

asyncio allows one running loop in a native thread, and all green threads share one. So this loop
counts as the running one only between two calls of `select`, and such loops take turns at that. The
program's other clients, and its own use of asyncio, then find the thread as they left it.

The module is imported only after the patch, so that its lock and its selector are green.
"""

import asyncio
import os
import selectors
import sys
import threading
from typing import Any

_turn = threading.Lock()


class _Selector(selectors.DefaultSelector):
    def __init__(self) -> None:
        super().__init__()
        self._pid = os.getpid()
        self._set_aside: tuple[Any, Any] = (None, sys.get_asyncgen_hooks())

    def select(self, timeout: float | None = None) -> Any:
        self.end_turn()
        try:
            return super().select(timeout)
        finally:
            self.begin_turn()

    def begin_turn(self) -> None:
        if os.getpid() != self._pid:
            # A green thread survives a fork. This copy must neither renew its parent's leases nor
            # read its parent's sockets.
            threading.Event().wait()
        _turn.acquire()
        self._swap()

    def end_turn(self) -> None:
        self._swap()
        _turn.release()

    def _swap(self) -> None:
        """Exchanges what asyncio keeps for the native thread with what was set aside."""
        loop, hooks = self._set_aside
        self._set_aside = asyncio._get_running_loop(), sys.get_asyncgen_hooks()
        asyncio._set_running_loop(loop)
        sys.set_asyncgen_hooks(*hooks)


class GreenLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._turns = _Selector()
        super().__init__(self._turns)

    def run_forever(self) -> None:
        self._turns.begin_turn()
        try:
            super().run_forever()
        finally:
            self._turns.end_turn()
