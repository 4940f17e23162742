"""Lets the main thread's worker loops end their running tasks before SIGTERM ends the process."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_stops: list[Callable[[], None]] = []
_received = False


@contextmanager
def stopping(stop: Callable[[], None]) -> Iterator[None]:
    """Calls `stop` on SIGTERM, and then raises SystemExit as the last such block ends.

    It does nothing in another thread than the main one, or if the program handles the signal.
    """
    global _received
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    _stops.append(stop)
    if _received:
        stop()
    elif signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        _stops.remove(stop)
        if not _stops:
            _restore()
            if _received:
                _received = False
                raise SystemExit(128 + signal.SIGTERM)


def _terminate(*_: object) -> None:
    global _received
    _received = True
    _restore()  # A second signal ends the process at once.
    for stop in _stops:
        stop()


def _restore() -> None:
    if signal.getsignal(signal.SIGTERM) is _terminate:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


if hasattr(os, "register_at_fork"):
    # Otherwise a process that a handler has forked would ignore its first SIGTERM.
    os.register_at_fork(after_in_child=_restore)
