"""What the client needs to know of its process: the caller's event loop, and monkey patches."""

import asyncio
import sys

from fencelog._errors import FencelogError


def callers_loop() -> asyncio.AbstractEventLoop:
    if (loop := asyncio._get_running_loop()) is None:
        raise FencelogError("AsyncFencelog needs asyncio; under Trio, call Fencelog in a thread")
    return loop


def green_library() -> str | None:
    """The library that has replaced threads with green ones. Raises if it has done half the job."""
    for library, module, query in (
        ("gevent", "gevent.monkey", "is_module_patched"),
        ("eventlet", "eventlet.patcher", "is_monkey_patched"),
    ):
        if is_patched := getattr(sys.modules.get(module), query, None):
            threads = is_patched("threading" if library == "gevent" else "thread")
            if threads != is_patched("select"):
                # Either the client's thread or its caller would block all the green threads.
                missing = "select" if threads else "thread"
                raise FencelogError(
                    f"{library} has not patched {missing}; the client needs both thread and select"
                    " patched, or neither"
                )
            if threads:
                return library
    return None
