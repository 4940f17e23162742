"""Several instances, proxies that cut a silent request, and news of a loss over HTTP."""

import json
import math
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

import httpx
import pytest

from fencelog import AsyncFencelog, BusyError, Fencelog, LeaseLostError, LossReason
from stand_ins import serving
from support import FENCELOG, PATIENCE, addresses, eventually, free_port, frozen


@contextmanager
def proxy(url, intercept=lambda path: None):
    """Answers 504 after 4 quiet seconds. Yields its URL, and each request's path and body.

    If `intercept` returns a status, that is the answer, and the request is not passed on.
    """
    seen = []

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            target = urlsplit(self.path)
            seen.append((target.path, json.loads(body or "{}")))
            passed = {n: v for n, v in self.headers.items() if n in ("Prefer", "Idempotency-Key")}
            if status := intercept(target.path):
                answer = httpx.Response(status)
            else:
                path = f"{target.path}?{target.query}"
                try:
                    answer = upstream.request(self.command, path, content=body, headers=passed)
                except httpx.TransportError:
                    answer = httpx.Response(504)
            with suppress(ConnectionError):
                self.send_response_only(answer.status_code)
                if role := answer.headers.get("Fencelog-Role"):
                    self.send_header("Fencelog-Role", role)
                self.end_headers()
                self.wfile.write(answer.content)

        do_GET = do_POST

    with (
        httpx.Client(base_url=url, timeout=4) as upstream,
        serving(Proxy) as address,
    ):
        yield f"http://{address}", seen


def bodies(seen, path):
    return [body for each, body in list(seen) if each == path]


def take_turn(client, resource):
    with client.lease(resource, ttl=6, wait=math.inf) as lease:
        deadline = time.monotonic() + lease.remaining
        remaining_there = client.inspect(resource).remaining
        assert deadline <= time.monotonic() + remaining_there + 0.05  # The log's clock is coarse.
        lease.write("k", "v")
        return lease.token


def test_a_waiter_keeps_its_place_behind_a_proxy_that_cuts_silent_requests(
    server, fencelog, resource
):
    with ThreadPoolExecutor() as pool, proxy(server.url) as (url, seen), Fencelog(url) as client:
        with fencelog.lease(resource):
            first = pool.submit(take_turn, client, resource)
            eventually(lambda: fencelog.inspect(resource).waiters == 1)
            second = pool.submit(take_turn, fencelog, resource)
            eventually(lambda: len(bodies(seen, "/v1/acquire")) > 6)  # Longer than a lapse takes.
        assert first.result() < second.result()
    assert len({body["ticket"] for body in bodies(seen, "/v1/acquire")}) == 1


def test_any_server_error_from_a_proxy_is_retried(server, resource):
    troubles = [507, 522]

    def intercept(path):
        return troubles.pop() if troubles and path == "/v1/acquire" else None

    with (
        proxy(server.url, intercept) as (url, _),
        Fencelog(url) as client,
        client.lease(resource) as lease,
    ):
        assert lease.is_held
    assert not troubles


def test_a_wait_of_several_polls_ends_as_busy_and_leaves_the_queue(fencelog, resource):
    with fencelog.lease(resource, holder="first"):
        began = time.monotonic()
        with pytest.raises(BusyError, match="held by 'first'"):
            fencelog.lease(resource, wait=3).acquire()
        assert time.monotonic() - began >= 2.75
        assert fencelog.inspect(resource).waiters == 0


def test_one_poll_brings_the_losses_of_all_leases(server, fencelog, resource):
    with proxy(server.url) as (url, seen), Fencelog(url) as client:
        a, b, c = (client.lease(f"{resource}/{name}", ttl=3600).acquire() for name in "abc")
        eventually(lambda: any(len(each["leases"]) == 3 for each in bodies(seen, "/v1/losses")))
        fencelog.revoke(a.resource, reason="stuck")
        with pytest.raises(LeaseLostError, match="was revoked: stuck"):
            a.sleep(PATIENCE)
        fencelog.transfer(b.resource, "heir")
        with pytest.raises(LeaseLostError, match="was transferred"):
            b.sleep(PATIENCE)
        c.ensure_held()


@pytest.mark.parametrize("status", [403, 404, 429])
def test_a_refused_poll_for_losses_is_not_repeated_soon(server, resource, status):
    with (
        proxy(server.url, lambda path: path == "/v1/losses" and status) as (url, seen),
        Fencelog(url) as client,
        client.lease(resource, ttl=3) as lease,
    ):
        eventually(lambda: len(bodies(seen, "/v1/renew")) >= 2)
        assert (len(bodies(seen, "/v1/losses")), lease.is_held) == (1, True)


async def test_a_client_that_takes_its_own_lease_away_knows_at_once(server, resource):
    with proxy(server.url, lambda path: path == "/v1/losses" and 404) as (url, _):
        async with AsyncFencelog([url]) as client:
            lease = await client.lease(resource, ttl=3600).acquire()
            await client.revoke(resource, reason="stuck")
            with pytest.raises(LeaseLostError, match="was revoked: stuck"):
                lease.ensure_held()
            lease = await client.lease(resource, ttl=3600).acquire()
            await client.transfer(resource, "heir")
            with pytest.raises(LeaseLostError) as loss:
                lease.ensure_held()
            assert loss.value.reason is LossReason.TRANSFERRED


def test_calls_leave_a_dead_or_stopping_instance_and_do_not_return(server, resource, monkeypatch):
    with proxy(server.url, lambda _: 503) as (stopping, seen):
        dead = f"http://127.0.0.1:{free_port()}"
        monkeypatch.setenv("FENCELOG_URL", f"{dead}, {stopping},{server.url}")
        with Fencelog() as client:
            for _ in range(5):
                assert client.read(resource) is None
    assert {path for path, _ in seen} == {"/healthz"}


def test_the_environments_proxy_is_used_unless_it_is_ruled_out(server, resource, monkeypatch):
    with proxy(server.url) as (url, seen):
        monkeypatch.setenv("http_proxy", url)
        monkeypatch.setenv("no_proxy", "other.invalid")
        with Fencelog("http://fencelog.invalid") as client:
            assert client.read(resource) is None
    assert bodies(seen, "/v1/read")
    monkeypatch.setenv("http_proxy", "socks5://127.0.0.1:1")
    with pytest.raises(ValueError, match="socks5 proxy cannot be used"):
        Fencelog("http://fencelog.invalid")
    Fencelog("http://other.invalid").close()


@pytest.mark.long
def test_a_worker_keeps_its_lease_and_its_place_whichever_instance_fails(
    server, resource, tmp_path
):
    cluster = [f"--bootstrap-server={server.kafka.brokers}", "--namespace=pair"]
    subprocess.run([*FENCELOG, "init", *cluster], check=True, timeout=PATIENCE)
    processes = {}

    def serve(*ports):
        starting = []
        for port in ports:
            command = [*FENCELOG, "serve", *cluster, f"--port={port}"]
            command.append(f"--state-dir={tmp_path}/{port}")
            starting.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.enter_context(starting[-1])
            stack.callback(starting[-1].kill)
        processes.update({addresses(process)["url"]: process for process in starting})

    def role(url):
        health = httpx.get(f"{url}/healthz", trust_env=False, timeout=PATIENCE)
        return health.headers["Fencelog-Role"]

    def can_take_over(url):
        metrics = httpx.get(f"{url}/metrics", trust_env=False, timeout=PATIENCE).text
        return re.search(r"^fencelog_standby(\{.*})? 1", metrics, re.MULTILINE)

    def instance(wanted):
        eventually(lambda: any(map(can_take_over, processes)))
        eventually(lambda: sorted(map(role, processes)) == ["active", "standby"])
        return next(url for url in processes if role(url) == wanted)

    @contextmanager
    def killed(process):
        process.kill()
        yield

    with ExitStack() as stack:
        serve(free_port(), free_port())
        with (
            proxy(instance("standby")) as (standby, _),
            proxy(instance("active")) as (active, seen),
            Fencelog([standby, active]) as client,
        ):
            eventually(lambda: client.inspect(resource) and bodies(seen, "/v1/status"))

        faults = [(frozen, "standby"), (frozen, "active"), (killed, "standby"), (killed, "active")]
        for fault, victim in faults:
            for url in [url for url, process in processes.items() if process.poll() is not None]:
                serve(urlsplit(url).port)
            url = instance(victim)
            urls = [url, *(other for other in processes if other != url)]
            with ThreadPoolExecutor() as pool, Fencelog(urls) as client:
                with client.lease(resource, ttl=6) as lease:
                    waiters = []
                    for count in (1, 2):
                        waiters.append(pool.submit(take_turn, client, resource))
                        eventually(lambda n=count: client.inspect(resource).waiters == n)
                    with fault(processes[url]):
                        lease.sleep(11)  # Longer than the lease lasts, and than a lapse takes.
                        lease.write("k", "v")
                        assert client.inspect(resource).waiters == 2
                assert lease.token < waiters[0].result() < waiters[1].result()
