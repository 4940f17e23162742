"""Support for a lease whose `with` block contains a `yield`.

Such a block belongs to no one thread or task. Between items its consumer runs, which a loss must
not cancel; each item may be taken by another task; and the consumer may drop the generator without
closing it. Python tells a context manager none of this (see PEP 789), so this module finds out
from the generator's frame.
"""

import asyncio
import gc
import inspect
import sys
import time
import weakref
from collections.abc import Awaitable, Callable, Iterator
from types import FrameType
from typing import Any

from fencelog._session import Session, log

_GENERATOR = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_PROTOCOL = {"__enter__", "__aenter__", "__exit__", "__aexit__"}
_EXIT_STACK = {"enter_context", "enter_async_context"}
_RESUME_POLL = 0.01
_IDLE_POLL = 0.5
_COLLECTION_SHARE = 0.05
"""The largest share of the process's time that goes to the collections that are started here."""
_LARGEST_HEAP = 3_000_000
"""In allocated blocks. A collection stops every thread, and its time grows with the heap."""
_next_collection = 0.0


def enclosing_generator(frame: FrameType | None) -> FrameType | None:
    """Given the frame of a context manager's method, the generator that has the `with`, if any.

    It looks through context managers that wrap one another, including `@contextmanager`'s
    generators, since their block is their caller's.
    """
    while frame is not None:
        code, caller = frame.f_code, frame.f_back
        if code.co_flags & _GENERATOR:
            if caller is None or caller.f_code.co_name not in _PROTOCOL:
                return frame
        elif code.co_name not in _PROTOCOL and code.co_name not in _EXIT_STACK:
            return None
        frame = caller
    return None


def is_calling(frame_id: int) -> bool:
    """Whether the present code was called, or awaited, by the frame that has this id."""
    return any(id(frame) == frame_id for frame in _stack(sys._getframe(1)))


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _is_stepped_by_starlette(generator: FrameType) -> bool:
    """Starlette drops a blocking generator when a browser disconnects. WSGI servers close it."""
    return any(f.f_globals.get("__name__") == "starlette.concurrency" for f in _stack(generator))


class GeneratorBlock:
    """An open block in a generator. It is over once its lease's handle lets go of this object.

    The client's own tasks refer to it weakly. Before Python 3.11 a frame keeps its variables alive,
    so they could otherwise keep a dropped generator from being collected.
    """

    def __init__(self, frame: FrameType, session: Session):
        self.frame = frame
        is_async = frame.f_code.co_flags & inspect.CO_ASYNC_GENERATOR
        running = is_async and asyncio._get_running_loop()
        self._entered_by = asyncio.current_task() if running else None
        self._yielded_at = -1
        if self._entered_by or _is_stepped_by_starlette(frame):
            block, name = weakref.ref(self), frame.f_code.co_name
            session.soon(lambda: session.spawn(_collect_if_dropped(block, name, session)))

    def is_idle(self) -> bool:
        """Whether it is not running, and the task that entered its block, if any, has ended."""
        is_running = self.frame.f_back is not None  # Only a running frame has a caller.
        return not is_running and (self._entered_by is None or self._entered_by.done())

    def is_at_yield(self) -> bool:
        """Whether it is idle, and no task awaits inside it. This looks at every task."""
        tasks = asyncio.all_tasks(self._entered_by.get_loop()) if self._entered_by else ()
        return self.is_idle() and not any(_awaits(task, self.frame) for task in tasks)

    def when_awaiting(self, cancel: Callable[[asyncio.Task[Any]], None]) -> None:
        """Calls `cancel` with the task that runs the generator, once it awaits inside the block.

        Call it on the generator's event loop. The task that entered the block is checked after
        each of its steps. Any other task is found by polling, which can miss a short await.
        """
        block, loop, task = weakref.ref(self), asyncio.get_running_loop(), self._entered_by
        done = False

        def is_done() -> bool:
            nonlocal done
            if not done and (alive := block()) and (runner := alive._runner()):
                done = True
                cancel(runner)
            return done or block() is None

        def poll() -> None:
            if not is_done():
                loop.call_later(_RESUME_POLL, poll)

        def follow(_: object = None) -> None:
            if is_done() or task is None or task.done():
                return
            if (awaited := getattr(task, "_fut_waiter", None)) is not None:
                awaited.add_done_callback(follow)  # This runs just after the task's next step.
            else:
                loop.call_soon(follow)

        follow()
        poll()

    def _runner(self) -> asyncio.Task[Any] | None:
        if self.frame.f_lasti == self._yielded_at:
            return None
        if self._entered_by and _awaits(self._entered_by, self.frame):
            return self._entered_by
        runner = next((task for task in asyncio.all_tasks() if _awaits(task, self.frame)), None)
        if runner is None:
            self._yielded_at = self.frame.f_lasti
        return runner


def _awaits(task: asyncio.Task[Any], generator: FrameType) -> bool:
    """Whether the task's own chain of awaits goes through the generator."""
    links: list[Any] = [] if task.done() else [task.get_coro()]
    seen = set()
    while links:
        link = links.pop()
        if link is None or asyncio.isfuture(link) or id(link) in seen:
            continue
        seen.add(id(link))
        if inspect.isasyncgen(link):
            if link.ag_frame is generator:
                return link.ag_await is not None
            links.append(link.ag_await)
        elif hasattr(link, "cr_await"):
            links.append(link.cr_await)
        elif inspect.isgenerator(link):
            links.append(link.gi_yieldfrom)
        else:
            # What `__anext__` and the like return has no attribute for the object that it wraps.
            wrapped = gc.get_referents(link)
            links += [w for w in wrapped if isinstance(w, Awaitable) or inspect.isasyncgen(w)]
    return False


async def _collect_if_dropped(
    block: weakref.ref[GeneratorBlock], name: str, session: Session
) -> None:
    """Runs the garbage collector, ever more rarely, while nobody seems to iterate the generator.

    When a browser disconnects, Starlette leaves its generator in a reference cycle. A quiet process
    may not collect that for hours, and would renew the lease all that time. Collecting closes only
    generators that nothing can reach, so one that is merely idle keeps its lease.
    """
    global _next_collection

    def holds(condition: Callable[[GeneratorBlock], bool]) -> bool:
        return (alive := block()) is not None and condition(alive)

    idle, due = 0, 2
    while block():
        await asyncio.sleep(_IDLE_POLL)
        idle, due = (idle + 1, due) if holds(GeneratorBlock.is_idle) else (0, 2)
        if idle < due:
            continue
        due = idle * 2
        await asyncio.sleep(_next_collection - time.monotonic())
        # One collection serves every block that was waiting for it.
        if (began := time.monotonic()) < _next_collection or not holds(GeneratorBlock.is_at_yield):
            continue
        if not gc.isenabled() or sys.getallocatedblocks() > _LARGEST_HEAP:
            log.warning(
                "The generator %s holds a lease and seems to have been dropped. The client will not"
                " collect it, since %s; close it when its response ends, or set max_hold",
                name,
                "the heap is large" if gc.isenabled() else "the garbage collector is disabled",
            )
            return
        _next_collection = began + _IDLE_POLL
        await asyncio.wrap_future(session.call_listener(gc.collect))
        _next_collection = began + (time.monotonic() - began) / _COLLECTION_SHARE
