"""The asyncio client's task queues."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Generator
from functools import partial
from typing import Any

from typing_extensions import Unpack

from fencelog import _arguments
from fencelog._async._lease import AsyncLease, new_keeper, obtain
from fencelog._leases import _terms
from fencelog._leases._handle import TaskHandle
from fencelog._leases._keeper import Keeper
from fencelog._leases._terms import Terms
from fencelog._leases._work import HandlerError, WorkLoop
from fencelog._model import Committed, Duration, LeaseOptions, Submitted, TaskCounts, TaskInfo
from fencelog._protocol import _commits, _lists, _wire
from fencelog._protocol._commits import Changes, FollowUp, Submission, Tasks
from fencelog._runtime import _host, _sigterm
from fencelog._session import Session


class AsyncTask(AsyncLease, TaskHandle):
    """One attempt at a task: a lease on the resource QUEUE/ID. Only `finish` completes it."""

    async def finish(
        self,
        changes: Changes = (),
        *,
        submit: FollowUp | None = None,
        idempotency_key: str | None = None,
    ) -> Committed:
        return await self.commit(
            changes, submit=submit, then="finish", idempotency_key=idempotency_key
        )


class _Acquiring(Coroutine[Any, Any, AsyncTask]):
    """A coroutine that `async with` also takes, so that a forgotten `await` is no mistake."""

    def __init__(self, acquiring: Coroutine[Any, Any, AsyncTask]):
        self._acquiring = acquiring

    def __await__(self) -> Generator[Any, None, AsyncTask]:
        return self._acquiring.__await__()

    def send(self, value: Any) -> Any:
        return self._acquiring.send(value)

    def throw(self, *error: Any) -> Any:
        return self._acquiring.throw(*error)

    def close(self) -> None:
        self._acquiring.close()

    async def __aenter__(self) -> AsyncTask:
        self._task = await self._acquiring
        return await self._task.__aenter__()

    async def __aexit__(self, *ending: Any) -> None:
        await self._task.__aexit__(*ending)


class AsyncTaskQueue:
    """A queue of tasks. It exists while it has tasks, and needs no setting up."""

    def __init__(self, session: Session, name: str):
        _arguments.check_text("the queue's name", name)
        self._session = session
        self._name = name

    async def submit(
        self, tasks: Tasks, *, delay: Duration | None = None, max_attempts: int | None = None
    ) -> Submitted:
        session = self._session
        submission = Submission(self._name, tasks, delay=delay, max_attempts=max_attempts)
        commands = _commits.submits(submission)
        outcomes = [await session.from_other_loop(session.demand(each)) for each in commands]
        return _commits.submitted(outcomes)

    def acquire(self, **options: Unpack[LeaseOptions]) -> _Acquiring:
        """Use it in `async with`, or await it."""
        return _Acquiring(self._acquire(_terms.of_task(self._name, options)))

    async def work(
        self,
        handler: Callable[[AsyncTask], Awaitable[object]],
        *,
        parallel: int = 1,
        cool_down: Duration = 1,
        longest_cool_down: Duration = 300,
        **options: Unpack[LeaseOptions],
    ) -> None:
        """A loss cancels its task's handler. Cancelling this call lets the running tasks end."""
        session, terms = self._session, _terms.of_task(self._name, options)
        if not callable(handler):
            raise TypeError(f"the handler must be a function, not {type(handler).__name__}")
        loop = WorkLoop(session, terms, parallel, cool_down, longest_cool_down)
        callers_loop = _host.callers_loop()

        def attempt(keeper: Keeper) -> Awaitable[None]:
            run = _attempt(loop, handler, keeper)
            return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(run, callers_loop))

        with _sigterm.stopping(loop.stop):
            keepers = partial(new_keeper, session, callers_loop)
            ended = asyncio.wrap_future(loop.start(keepers, attempt))
            try:
                failure = await asyncio.shield(ended)
            except asyncio.CancelledError:
                loop.stop()
                await asyncio.wait([ended])  # This lasts while tasks run, unless it is cancelled.
                raise
            finally:
                loop.abort()
            if failure:
                raise failure

    async def counts(self) -> TaskCounts:
        asking = self._session.demand(_lists.for_counts(self._name))
        return _lists.counts(await self._session.from_other_loop(asking))

    def tasks(self, state: str | None = None) -> AsyncIterator[TaskInfo]:
        pages = self._session.async_pages(_lists.of_tasks(self._name, state))
        return (_lists.task(item) async for page in pages for item in page["tasks"])

    async def retry(self, id: str) -> None:
        retry = _wire.command("RETRY", f"{self._name}/{_commits.task_id(id)}")
        await self._session.from_other_loop(self._session.demand(retry))

    async def _acquire(self, terms: Terms) -> AsyncTask:
        return AsyncTask(await obtain(self._session, terms, None))


async def _attempt(
    loop: WorkLoop, handler: Callable[[AsyncTask], Awaitable[object]], keeper: Keeper
) -> None:
    session = keeper.session
    with session.awaited_by_close(asyncio.current_task()):
        async with AsyncTask(keeper) as task:
            error = None
            try:
                if not inspect.isawaitable(handling := handler(task)):
                    raise HandlerError("the handler of AsyncFencelog must be an async function")
                await handling
            except BaseException as raised:
                error = raised
            await session.from_other_loop(loop.settle(keeper, error))
