"""Submitting, taking and listing tasks by hand, on both transports."""

import asyncio
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler
from unittest.mock import patch

import httpx
import pytest

from fencelog import (
    BusyError,
    Fencelog,
    FinishedError,
    RefusedError,
    Submission,
    Submitted,
    TaskCounts,
)
from fencelog._transport._kafka._topics import Topics
from stand_ins import serving
from support import PATIENCE, eventually


def test_a_task_is_put_back_fails_is_retried_and_finishes(client, resource):
    queue = client.queue(resource)
    assert queue.submit({"a": "é"}, max_attempts=2) == Submitted(added=["a"], existing=[])
    with queue.acquire() as task:
        assert (task.id, task.text, task.attempt) == ("a", "é", 1)
        task.write("notes", "half way")
        with pytest.raises(BusyError, match=r"no task of the queue .* is ready"):
            queue.acquire()
        with pytest.raises(BusyError, match="is held"):
            client.purge(task.resource)
    with queue.acquire(holder="second") as task:
        assert (task.attempt, task.read("notes").text) == (2, "half way")
        task.release(reason="two\nlines \ud800" + "é" * 300)
    [failed] = queue.tasks("failed")
    assert (failed.attempts, failed.holder, failed.cause) == (2, "second", "RELEASED")
    assert failed.reason == "two lines  " + "é" * 250
    with pytest.raises(FinishedError):
        queue.acquire()
    with pytest.raises(BusyError):
        queue.acquire(wait=0.1)

    queue.retry("a")
    with queue.acquire() as task:
        task.finish({"result": "r"}, submit=Submission(resource, {"b": b"\xff"}, delay=600))
    assert queue.counts() == TaskCounts(ready=0, delayed=1, running=0, finished=1, failed=0)
    a, b = queue.tasks()
    assert (a.state, b.state, b.value) == ("finished", "delayed", b"\xff")
    assert 500 < b.delay <= 600
    assert client.purge_prefix(resource, finished_before=a.ended_at) == 0
    assert client.purge_prefix(resource, finished_before=datetime.now() + timedelta(hours=1)) == 1
    with pytest.raises(RefusedError, match="there is no task"):
        queue.retry("a")


def test_a_submission_of_any_size_is_split(client, resource):
    queue = client.queue(resource)
    ids = [f"{n:04}" for n in range(1100)]
    assert queue.submit(ids[-1:]).added == ids[-1:]
    assert queue.submit(iter(ids)) == Submitted(added=ids[:-1], existing=ids[-1:])
    large = {name: name.encode() * 400_000 for name in "abc"}
    assert queue.submit(large).added == list(large)
    assert {task.id: task.value for task in queue.tasks()} == dict.fromkeys(ids, b"") | large
    assert queue.submit([]) == Submitted(added=[], existing=[])


def test_bad_input_is_named_and_submits_nothing(client, resource):
    queue = client.queue(resource)
    for mistake, error, message in [
        (lambda: queue.submit("17"), TypeError, "not the one id '17'"),
        (lambda: queue.submit([17]), TypeError, "id must be a str"),
        (lambda: queue.submit({"17": {}}), TypeError, "the value of '17' must be bytes"),
        (lambda: queue.submit([*map(str, range(1001)), "a/b"]), ValueError, "one is 'a/b'"),
        (lambda: queue.submit(["1"], max_attempts=2**31), ValueError, "max_attempts"),
        (lambda: queue.submit(["1", "2\n"]), RefusedError, r"its id is '2\\n'"),
        (lambda: queue.tasks("done"), ValueError, "one of ready, delayed"),
        (lambda: queue.work(print, parallel=0), ValueError, "parallel"),
        (lambda: queue.work(print, cool_down=301), ValueError, "longest_cool_down"),
        (lambda: queue.work(print, tll=3), TypeError, "no option 'tll'"),
        (lambda: queue.work(asyncio.sleep), TypeError, "async function"),
        (lambda: client.queue("a/").work(print), RefusedError, "not end with /"),
    ]:
        with pytest.raises(error, match=message):
            mistake()
    assert list(queue.tasks()) == []


async def test_an_async_waiter_is_given_a_task_when_it_is_ready(async_client, resource):
    queue = async_client.queue(resource)
    await queue.submit({"a": "v"}, delay=0.3, max_attempts=1)
    async with queue.acquire(wait=PATIENCE) as task:
        assert (task.id, task.value, task.attempt) == ("a", b"v", 1)
    await queue.retry("a")
    task = await queue.acquire()
    assert (await task.finish({"result": "r"})).versions == [1]
    assert [each.id async for each in queue.tasks("finished")] == ["a"]
    assert (await queue.counts()).finished == 1


async def test_an_acquire_that_is_abandoned_after_its_grant_is_no_attempt(
    async_client, fencelog, resource
):
    queue = fencelog.queue(resource)
    queue.submit(["a"], max_attempts=1)
    acquiring = asyncio.create_task(async_client.queue(resource).acquire(ttl=3600))
    await asyncio.sleep(0)
    eventually(lambda: queue.counts().running)  # This blocks the loop, so the grant stays unseen.
    time.sleep(0.1)
    acquiring.cancel()
    await asyncio.wait([acquiring])
    eventually(lambda: not queue.counts().running)
    assert [(task.state, task.attempts) for task in queue.tasks()] == [("ready", 0)]


@contextmanager
def registry_before_the_switch(url):
    """Gives rule version 1's schema as the latest, until the event that it yields is set."""
    switched = threading.Event()

    class Registry(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path if switched.is_set() else self.path.replace("/latest", "/1")
            answer = upstream.get(path)
            self.send_response_only(answer.status_code)
            self.end_headers()
            self.wfile.write(answer.content)

    with (
        httpx.Client(base_url=url, timeout=PATIENCE) as upstream,
        serving(Registry) as address,
    ):
        yield f"http://{address}", switched


def test_over_kafka_a_set_polls_until_the_switch_to_version_2(server, resource):
    produce, sent = Topics.produce, []

    def recording(topics, request_id, reply_key, commands):
        sent.extend(command for command in commands if command["kind"] == "ACQUIRE_ALL")
        return produce(topics, request_id, reply_key, commands)

    with (
        registry_before_the_switch(server.kafka.schema_registry) as (url, _),
        Fencelog(replace(server.kafka, schema_registry=url)) as client,
        patch.object(Topics, "produce", recording),
    ):
        vanished = client.transfer(resource, "vanished", ttl=1, grace=0)
        with client.lease_all_of([resource, f"{resource}/a"], wait=PATIENCE) as lease:
            assert lease.token > vanished
    assert sent
    assert not any("waitMs" in command for command in sent)


def test_over_kafka_what_is_new_is_refused_until_the_switch_to_version_2(server, resource):
    with (
        registry_before_the_switch(server.kafka.schema_registry) as (url, switched),
        Fencelog(replace(server.kafka, schema_registry=url)) as client,
        client.lease(resource) as lease,
    ):
        queue = client.queue(resource)
        for call in (
            lambda: lease.release(cool_down=600),
            lambda: lease.commit({"k": "v"}),
            lambda: queue.submit(["a"]),
            lambda: queue.work(print),
            lambda: list(client.entries()),
            lambda: client.purge(resource),
            lambda: client.lease(resource, shared=True).acquire(),
            lambda: client.lease_all_of([resource], subtree=True, wait=PATIENCE).acquire(),
        ):
            with pytest.raises(RefusedError, match="fencelog configure --rule-version 2"):
                call()
        assert lease.write("k", "v") == 1
        switched.set()
        lease.release(cool_down=600)
        with pytest.raises(BusyError, match="cool-down"):
            client.lease(resource).acquire()
