"""The worker loop: what it does with each task, and how it stops."""

import asyncio
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest

from fencelog import Fencelog, LeaseLostError, TaskCounts, UnavailableError
from fencelog._session import Session
from fencelog._transport._http._transport import HttpTransport
from support import PATIENCE, WORKERS, Script, eventually


def states(queue):
    return {task.id: (task.state, task.attempts) for task in queue.tasks()}


def test_tasks_run_side_by_side_and_so_do_their_children(client, resource):
    queue = client.queue(resource)
    queue.submit(["parent"])
    together = threading.Barrier(3, timeout=PATIENCE)

    def handle(task):
        if task.id == "parent":
            task.finish({"result": "split"}, submit=(resource, ["a", "b", "c"]))
        else:
            together.wait()

    queue.work(handle, parallel=3, wait=0)
    assert states(queue) == dict.fromkeys(["a", "b", "c", "parent"], ("finished", 1))


def test_an_error_puts_a_task_back_with_a_cool_down_that_grows(client, resource):
    queue = client.queue(resource)
    queue.submit(["a"])

    def handle(task):
        raise ValueError(f"attempt\n{task.attempt}")

    for attempt, seconds in [(1, 100), (2, 200), (3, 250)]:
        queue.work(handle, wait=0, cool_down=100, longest_cool_down=250)
        [task] = queue.tasks("delayed")
        assert task.reason == f"ValueError: attempt {attempt}"
        assert seconds - 40 < task.delay <= seconds
        client.revoke(f"{resource}/a")

    # A cool-down that the namespace does not allow gives way to the TTL.
    queue.work(handle, wait=0, ttl=77, cool_down=10**8, longest_cool_down=10**8)
    assert 37 < next(queue.tasks()).delay <= 77


def test_a_task_is_renewed_and_a_loss_stops_only_its_attempt(client, resource):
    queue, stopped = client.queue(resource), []
    queue.submit(["a"])

    def handle(task):
        if task.attempt == 1:
            first_deadline = time.monotonic() + task.remaining
            eventually(lambda: time.monotonic() + task.remaining > first_deadline + 0.1)
            client.revoke(task.resource)
            try:
                task.sleep(PATIENCE)
            except LeaseLostError:
                stopped.append(task.attempt)
                raise

    queue.work(handle, wait=0, ttl=1.5)
    assert (stopped, states(queue)) == ([1], {"a": ("finished", 2)})


def test_the_loop_outlasts_an_outage(fencelog, resource):
    queue, ask, outages = fencelog.queue(resource), Session.ask, [UnavailableError("no answer")]
    queue.submit(["a"])

    async def flaky_ask(session, command, *arguments, **options):
        if command["kind"] == "ACQUIRE_TASK" and outages:
            raise outages.pop()
        return await ask(session, command, *arguments, **options)

    with patch.object(Session, "ask", flaky_ask):
        queue.work(lambda task: None, wait=0)
    assert (outages, states(queue)) == ([], {"a": ("finished", 1)})


def test_a_task_is_finished_through_an_outage_that_its_lease_outlasts(server, fencelog, resource):
    queue, send = fencelog.queue(resource), HttpTransport.send
    queue.submit(["a"], max_attempts=1)

    async def slow_send(transport, command, request_id):
        await asyncio.sleep(3 if command["kind"] == "COMMIT" else 0)
        return await send(transport, command, request_id)

    with patch.object(HttpTransport, "send", slow_send), Fencelog(server.url, timeout=2) as client:
        client.queue(resource).work(lambda task: None, wait=0, ttl=PATIENCE)
    assert states(queue) == {"a": ("finished", 1)}


def test_a_task_that_hangs_fails_with_its_maximum_hold_as_the_reason(client, resource):
    queue = client.queue(resource)
    queue.submit(["a"], max_attempts=1)
    queue.work(lambda task: task.sleep(PATIENCE), wait=0, max_hold=2, grace=PATIENCE)
    eventually(lambda: queue.counts().failed)
    assert "maximum hold" in next(queue.tasks()).reason


@pytest.mark.parametrize("closer", ["handler", "other thread"])
def test_closing_lets_the_running_task_end_and_takes_no_other(target, fencelog, resource, closer):
    queue, client = fencelog.queue(resource), Fencelog(target)
    queue.submit(["a"])

    def handle(task):
        if closer == "handler":
            client.close()
        else:
            pool.submit(client.close)
        time.sleep(0.2)
        with client.lease(f"{resource}-nested"):
            task.finish(submit=(resource, ["b"]))

    with ThreadPoolExecutor() as pool, client:
        client.queue(resource).work(handle, parallel=2)
    assert states(queue) == {"a": ("finished", 1), "b": ("ready", 0)}


@pytest.mark.parametrize(
    ("style", "sent", "status"),
    [
        ("blocking", signal.SIGTERM, 143),
        ("blocking", signal.SIGINT, -signal.SIGINT),
        ("async", signal.SIGTERM, 143),
    ],
)
def test_a_signal_lets_the_running_task_end(fencelog, resource, style, sent, status):
    queue = fencelog.queue(resource)
    queue.submit(["a", "b"])
    with Script(WORKERS / "task_worker.py", style, resource) as worker:
        assert worker.line() == "began a"
        worker.send_signal(sent)
        time.sleep(0.3)
        worker.proceed()
        assert worker.wait(PATIENCE) == status
    assert states(queue) == {"a": ("finished", 1), "b": ("ready", 0)}


def test_the_programs_own_signal_handler_is_left_alone(fencelog, resource):
    queue, seen = fencelog.queue(resource), []
    for own in (print, signal.SIG_DFL):
        queue.submit([str(len(seen))])
        before = signal.signal(signal.SIGTERM, own)
        try:
            queue.work(lambda _: seen.append(signal.getsignal(signal.SIGTERM)), wait=0)
        finally:
            assert signal.signal(signal.SIGTERM, before) is own
    assert seen[0] is print


def test_an_exit_or_a_handler_of_the_wrong_kind_ends_the_loop(fencelog, resource):
    queue = fencelog.queue(resource)
    queue.submit(["a", "b", "c"])

    def leave(_):
        raise SystemExit(3)

    class Unawaited:
        def __await__(self):
            yield

    def yields(task):
        yield task.id

    with pytest.raises(TypeError, match="must not yield"):
        queue.work(yields, wait=0)
    with pytest.raises(SystemExit):
        queue.work(leave, cool_down=300)
    with pytest.raises(TypeError, match="needs AsyncFencelog"):
        queue.work(lambda _: Unawaited(), cool_down=300)
    assert queue.counts() == TaskCounts(ready=1, delayed=2, running=0, finished=0, failed=0)


async def test_an_async_handler_is_cancelled_on_a_loss_and_put_back_on_an_error(
    async_client, resource
):
    queue, cancelled = async_client.queue(resource), []
    await queue.submit(["a"])

    async def handle(task):
        if task.attempt == 1:
            try:
                await async_client.revoke(task.resource)
                await asyncio.sleep(PATIENCE)
            except asyncio.CancelledError:
                cancelled.append(task.attempt)
                raise
        if task.attempt == 2:
            raise asyncio.CancelledError  # As when something that it awaits is cancelled.

    await queue.work(handle, wait=0, cool_down=0)
    [task] = [each async for each in queue.tasks("finished")]
    assert (cancelled, task.attempts, task.reason) == ([1], 3, "CancelledError")

    await queue.submit(["b"])
    with pytest.raises(TypeError, match="must be an async function"):
        await queue.work(lambda task: None)


@pytest.mark.parametrize(("cancellations", "state"), [(1, "finished"), (2, "ready")])
async def test_one_cancellation_lets_a_task_end_and_a_second_stops_it(
    async_client, fencelog, resource, cancellations, state
):
    queue, began, go_on = fencelog.queue(resource), asyncio.Event(), asyncio.Event()
    queue.submit(["a"])

    async def handle(task):
        began.set()
        await go_on.wait()

    working = asyncio.create_task(async_client.queue(resource).work(handle, parallel=2))
    await began.wait()
    for _ in range(cancellations):
        assert working.cancel()
        await asyncio.sleep(0.1)
    queue.submit(["b"])
    go_on.set()
    with pytest.raises(asyncio.CancelledError):
        await working
    await asyncio.to_thread(eventually, lambda: not queue.counts().running)
    assert states(queue) == {"a": (state, 1), "b": ("ready", 0)}
