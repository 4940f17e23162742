"""A lease whose block contains a `yield`, as in a streaming endpoint."""

import asyncio
import gc
import itertools
import socket
import sys
import threading
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing, contextmanager
from unittest.mock import patch
from uuid import uuid4

import httpx
import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import iterate_in_threadpool
from starlette.responses import StreamingResponse
from starlette.routing import Route

from fencelog import AsyncFencelog, Fencelog, LeaseLostError
from fencelog.langgraph import NoLeaseError
from graphs import async_fenced_saver, fenced_saver, three_nodes
from support import PATIENCE, eventually
from test_manual import example

NEW = {"done": []}


@pytest.fixture
def thread():
    return uuid4().hex


@pytest.fixture
def sqlite(tmp_path):
    return str(tmp_path / "test.db")


@pytest.fixture
async def async_client(server):
    async with AsyncFencelog(server.url) as client:
        yield client


@pytest.fixture(params=["lease", "exit stack", "saver.thread"])
async def block(request, async_client, sqlite, thread):
    """A way to enter a lease, and a function that revokes it and waits until its holder knows."""
    told = asyncio.Event()
    options = {"ttl": 3600, "on_lost": lambda _: told.set()}
    resource = f"langgraph/{thread}"

    @asynccontextmanager
    async def stacked():
        async with AsyncExitStack() as stack:
            yield await stack.enter_async_context(async_client.lease(resource, **options))

    async def revoke():
        await async_client.revoke(resource)
        await told.wait()

    if request.param == "saver.thread":
        async with async_fenced_saver(sqlite) as saver:
            yield lambda: saver.thread(thread, **options), revoke
    elif request.param == "lease":
        yield lambda: async_client.lease(resource, **options), revoke
    else:
        yield stacked, revoke


async def numbers(enter, pause):
    async with enter():
        for number in itertools.count():
            yield number
            await asyncio.sleep(pause)


async def in_another_task(step):
    return await asyncio.ensure_future(step)


@pytest.mark.parametrize("pause", [0, 3600])
async def test_a_loss_spares_the_consumer_and_ends_the_generator_at_its_next_await(block, pause):
    enter, revoke = block

    async def consume():
        stream = numbers(enter, pause)
        await anext(stream)
        await revoke()
        await asyncio.sleep(0.05)
        with pytest.raises(LeaseLostError, match="was revoked"):
            await anext(stream)
        assert sys.version_info < (3, 11) or asyncio.current_task().cancelling() == 0

    await in_another_task(consume())


@pytest.mark.parametrize("lost_while", ["yielding", "awaiting"])
async def test_a_loss_ends_a_generator_whose_first_item_another_task_took(block, lost_while):
    enter, revoke = block
    stream = numbers(enter, 3600)
    await in_another_task(anext(stream))
    if lost_while == "yielding":
        await revoke()
    step = asyncio.ensure_future(anext(stream, None))
    if lost_while == "awaiting":
        await revoke()
    with pytest.raises(LeaseLostError, match="was revoked"):
        await asyncio.wait_for(step, PATIENCE)


async def test_a_context_manager_that_wraps_a_lease_still_cancels_its_own_block(block):
    enter, revoke = block

    async def work():
        async with enter():
            await revoke()
            await asyncio.sleep(PATIENCE)
            pytest.fail("the block went on")

    with pytest.raises(LeaseLostError, match="was revoked"):
        await in_another_task(work())


async def test_generators_that_share_a_request_each_release_their_own_lease(async_client, resource):
    request = async_client.lease(resource, shared=True)

    async def hold():
        async with request as lease:
            yield lease

    first, second = hold(), hold()
    leases = [await anext(first), await anext(second)]
    await first.aclose()
    assert [lease.is_held for lease in leases] == [False, True]
    await second.aclose()


@contextmanager
def no_automatic_collection():
    """As in a quiet process, which allocates too little to start the collector."""
    thresholds = gc.get_threshold()
    gc.set_threshold(2**30)
    try:
        # The client collects soon, whatever earlier tests have collected or left on the heap.
        soon = {"_next_collection": 0, "_IDLE_POLL": 0.02, "_COLLECTION_SHARE": 1}
        with patch.multiple("fencelog._leases._generators", **soon, _LARGEST_HEAP=10**8):
            yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def serving(app):
    web = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        running = threading.Thread(target=web.run, args=[[listener]])
        running.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            web.should_exit = True
            running.join()


@pytest.mark.parametrize("closed_by", ["the client's collection", "the manual's response class"])
def test_streams_that_starlette_drops_give_up_their_leases(
    fencelog, async_client, sqlite, thread, closed_by
):
    def blocking():
        with saver.thread(thread) as config:
            while True:
                for update in three_nodes(saver).stream(NEW, config):
                    yield f"{update}\n"

    async def asynchronous():
        async with async_client.lease(f"langgraph/{thread}/async"):
            while True:
                yield "more\n"

    async def app(scope, receive, send):
        async def send_slowly(message):  # A disconnect then finds a generator at its yield.
            await send(message)
            await asyncio.sleep(0.05)

        await Starlette(routes=routes)(scope, receive, send_slowly)

    collects, manual = closed_by == "the client's collection", {}
    exec(example("docs/python-client.md", "ClosingResponse"), manual)
    response = StreamingResponse if collects else manual["ClosingResponse"]
    routes = [
        Route("/blocking", lambda _: response(blocking())),
        Route("/async", lambda _: response(asynchronous())),
    ]
    with (
        fenced_saver(sqlite, fencelog) as saver,
        no_automatic_collection(),
        patch("gc.isenabled", return_value=collects),
        serving(app) as url,
    ):
        with (
            httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False) as browser,
            browser.stream("GET", "/blocking") as first,
            browser.stream("GET", "/async") as second,
        ):
            bodies = [first.iter_lines(), second.iter_lines()]
            assert all(map(next, bodies))
            assert len(list(fencelog.leases(f"langgraph/{thread}"))) == 2
        eventually(lambda: not list(fencelog.leases(f"langgraph/{thread}")))


def holding(client, resource):
    with client.lease(resource) as lease:
        yield lease


def first_item_through_starlette(stream):
    async def take():
        async with aclosing(iterate_in_threadpool(stream)) as items:
            return await anext(items)

    return asyncio.run(take())


def test_a_generator_that_is_only_idle_keeps_its_lease_while_a_dropped_one_goes(fencelog, resource):
    with no_automatic_collection():
        idle, cycle = holding(fencelog, resource), [holding(fencelog, f"{resource}/dropped")]
        lease = first_item_through_starlette(idle)
        first_item_through_starlette(cycle[0])
        cycle.append(cycle)
        del cycle
        eventually(lambda: fencelog.inspect(f"{resource}/dropped").state == "FREE")
    assert lease.write("k", "v") == 1
    idle.close()
    assert fencelog.inspect(resource).state == "FREE"


async def test_the_client_does_not_keep_a_generator_alive_through_a_task(async_client, resource):
    async def drop():
        stream = numbers(lambda: async_client.lease(resource), 0)
        await anext(stream)
        return stream  # On Python 3.10, a cancelled task's traceback holds it likewise.

    with no_automatic_collection():
        await in_another_task(drop())
        lease = await async_client.lease(resource, wait=PATIENCE).acquire()
    await lease.release()


async def test_generators_that_are_in_use_start_no_collection(fencelog, async_client, resource):
    async def pass_on(stream):
        await anext(stream)
        step = asyncio.ensure_future(anext(stream))
        await asyncio.sleep(0)
        return step

    with no_automatic_collection(), patch("gc.collect") as collect:
        waiting_for_a_model = numbers(lambda: async_client.lease(f"{resource}/async"), 3600)
        step = await in_another_task(pass_on(waiting_for_a_model))
        for _ in holding(fencelog, resource):
            await asyncio.sleep(0.3)
    step.cancel()
    await asyncio.wait([step])
    collect.assert_not_called()


@pytest.mark.parametrize(
    ("query", "answer", "why"),
    [("gc.isenabled", False, "disabled"), ("sys.getallocatedblocks", 10**9, "heap is large")],
)
def test_a_warning_replaces_an_unwelcome_collection(fencelog, resource, caplog, query, answer, why):
    with (
        no_automatic_collection(),
        patch(query, return_value=answer),
        patch("gc.collect") as collect,
        closing(holding(fencelog, resource)) as stream,
    ):
        lease = first_item_through_starlette(stream)
        eventually(lambda: why in caplog.text)
        assert "The generator holding holds a lease" in caplog.text
        assert lease.is_held
    collect.assert_not_called()


def test_a_generator_that_is_collected_on_the_clients_own_thread_does_not_stop_it(server, resource):
    def hold():
        with client.lease(resource) as lease:
            try:
                yield
            finally:
                try:
                    lease.write("k", "v")
                except Exception as error:
                    errors.append(str(error))

    client, errors, collected = Fencelog(server.url), [], threading.Event()
    with no_automatic_collection():
        cycle = [hold()]
        next(cycle[0])
        cycle.append(cycle)
        del cycle
        client._session.soon(lambda: (gc.collect(), collected.set()))
        assert collected.wait(PATIENCE)
    with client:
        eventually(lambda: client.inspect(resource).state == "FREE")
    assert "garbage collector" in errors[0]


def each_step_in_a_new_thread(stream):
    """Starlette runs each step of a blocking generator in a context of its own, as this does."""

    async def drain():
        while await asyncio.to_thread(next, stream, None):
            pass

    asyncio.run(drain())


def test_a_threads_lease_lasts_through_steps_in_other_contexts(fencelog, sqlite, thread):
    ran = []

    def during(node):
        ran.append(node)
        if len(ran) == 4:
            fencelog.revoke(f"langgraph/{thread}")

    def stream():
        with saver.thread(thread) as config:
            yield "started"
            yield from graph.stream(NEW, config)
            graph.update_state(config, {"done": ["edit"]})
            yield "edited"
            saver.delete_thread(thread)
            yield from graph.stream(NEW, config, durability="exit")

    with fenced_saver(sqlite, fencelog) as saver:
        graph = three_nodes(saver, during=during)
        with pytest.raises(LeaseLostError, match="was revoked"):
            each_step_in_a_new_thread(stream())
    assert ran == [*"abca"]


def test_interleaved_streams_keep_their_threads_apart(fencelog, sqlite, thread):
    def stream(name):
        with saver.thread(name) as config:
            yield
            yield graph.invoke(NEW, {"configurable": {"thread_id": name}})["done"]
            yield graph.invoke(NEW, config)["done"]

    with fenced_saver(sqlite, fencelog) as saver:
        graph = three_nodes(saver)
        lost, kept = stream(f"{thread}-lost"), stream(thread)
        next(lost), next(kept)
        fencelog.revoke(f"langgraph/{thread}-lost")
        assert next(kept) == [*"abc"]
        with pytest.raises(LeaseLostError, match="-lost"):
            next(lost)
        assert list(kept) == [[*"abcabc"]]
        with pytest.raises(NoLeaseError):
            saver.delete_thread(f"{thread}-lost")


def test_a_stream_that_ends_inside_another_block_leaves_that_block_alone(fencelog, sqlite, thread):
    def stream():
        with saver.thread(f"{thread}-streamed"):
            yield

    with fenced_saver(sqlite, fencelog) as saver:
        other = stream()
        next(other)
        with saver.thread(thread):
            other.close()
            assert three_nodes(saver).invoke(NEW, {"configurable": {"thread_id": thread}})
