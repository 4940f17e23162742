"""The blocking client's task queues."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextvars import copy_context
from functools import partial

from typing_extensions import Unpack

from fencelog import _arguments
from fencelog._leases import _terms
from fencelog._leases._handle import TaskHandle
from fencelog._leases._keeper import Keeper
from fencelog._leases._work import HandlerError, WorkLoop
from fencelog._model import Committed, Duration, LeaseOptions, Submitted, TaskCounts, TaskInfo
from fencelog._protocol import _commits, _lists, _wire
from fencelog._protocol._commits import Changes, FollowUp, Submission, Tasks
from fencelog._runtime import _sigterm
from fencelog._runtime._threads import Pool
from fencelog._session import Session
from fencelog._sync._lease import Lease, new_keeper, obtain, require_blocking_listeners


class Task(Lease, TaskHandle):
    """One attempt at a task: a lease on the resource QUEUE/ID.

    Only `finish` completes the task. If the lease ends in any other way, the task goes back to its
    queue, or has failed if this was its last attempt. The next attempt can read this one's entries.
    """

    def finish(
        self,
        changes: Changes = (),
        *,
        submit: FollowUp | None = None,
        idempotency_key: str | None = None,
    ) -> Committed:
        """A `commit` that also marks the task as finished and releases the lease."""
        return self.commit(changes, submit=submit, then="finish", idempotency_key=idempotency_key)


class TaskQueue:
    """A queue of tasks. It exists while it has tasks, and needs no setting up."""

    def __init__(self, session: Session, name: str):
        _arguments.check_text("the queue's name", name)
        self._session = session
        self._name = name

    def submit(
        self, tasks: Tasks, *, delay: Duration | None = None, max_attempts: int | None = None
    ) -> Submitted:
        """Submits any number of tasks, in order: a dict of values by id, or just ids.

        An id that the queue has already is left alone. Many tasks go in several commands, so after
        an error some may have been added: submit them all again.
        """
        session = self._session
        submission = Submission(self._name, tasks, delay=delay, max_attempts=max_attempts)
        commands = _commits.submits(submission)
        return _commits.submitted([session.block_on(session.demand(each)) for each in commands])

    def acquire(self, **options: Unpack[LeaseOptions]) -> Task:
        """Takes the task that has been ready longest, to use in `with`.

        Raises BusyError if none is ready in time. Without a wait, it raises FinishedError if none
        is delayed or running either.
        """
        terms = _terms.of_task(self._name, options)
        require_blocking_listeners(terms)
        return Task(obtain(self._session, terms, None))

    def work(
        self,
        handler: Callable[[Task], object],
        *,
        parallel: int = 1,
        cool_down: Duration = 1,
        longest_cool_down: Duration = 300,
        **options: Unpack[LeaseOptions],
    ) -> None:
        """Runs the handler for each task, on up to `parallel` threads, and outlasts outages.

        A task whose handler returns is finished. One whose handler raises goes back, after a
        `cool_down` that doubles with each attempt. With a `wait`, the loop returns once it has been
        idle for that long. On KeyboardInterrupt, SIGTERM or `close`, it lets the running tasks end.
        """
        session, terms = self._session, _terms.of_task(self._name, options)
        if not callable(handler):
            raise TypeError(f"the handler must be a function, not {type(handler).__name__}")
        _arguments.require_blocking("the handler", handler)
        if inspect.isgeneratorfunction(handler) or inspect.isasyncgenfunction(handler):
            raise TypeError("the handler must not yield: each task would finish without running it")
        require_blocking_listeners(terms)
        loop = WorkLoop(session, terms, parallel, cool_down, longest_cool_down)
        threads = Pool(parallel, "fencelog-worker")

        def attempt(keeper: Keeper) -> Awaitable[None]:
            run = partial(_attempt, loop, handler, keeper)
            return asyncio.wrap_future(threads.submit(copy_context().run, run))

        with _sigterm.stopping(loop.stop):
            ended = loop.start(partial(new_keeper, session), attempt)
            try:
                failure = ended.result()
            except BaseException:
                loop.stop()
                ended.exception()  # This waits for the running tasks, unless it is interrupted too.
                raise
            finally:
                loop.abort()
                threads.shutdown()
            if failure:
                raise failure

    def counts(self) -> TaskCounts:
        """How many of the queue's tasks are in each state."""
        return _lists.counts(next(self._session.pages(_lists.for_counts(self._name))))

    def tasks(self, state: str | None = None) -> Iterator[TaskInfo]:
        """All tasks by id, or those in one state, such as "failed", in the queue's order."""
        pages = self._session.pages(_lists.of_tasks(self._name, state))
        return (_lists.task(item) for page in pages for item in page["tasks"])

    def retry(self, id: str) -> None:
        """Makes a failed task ready, with all of its attempts."""
        retry = _wire.command("RETRY", f"{self._name}/{_commits.task_id(id)}")
        self._session.block_on(self._session.demand(retry))


def _attempt(loop: WorkLoop, handler: Callable[[Task], object], keeper: Keeper) -> None:
    session = keeper.session
    with session.awaited_by_close(threading.current_thread()), Task(keeper) as task:
        error = None
        try:
            if inspect.isawaitable(handler(task)):
                raise HandlerError("the handler must be awaited, so it needs AsyncFencelog")
        except BaseException as raised:
            error = raised
        session.block_on(loop.settle(keeper, error))
