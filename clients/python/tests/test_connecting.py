"""Settings, and what happens between a client and a coordinator that is hard to reach."""

import dataclasses
import subprocess
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import BaseRequestHandler
from unittest.mock import patch

import httpx
import pytest
from confluent_kafka import Consumer

from fencelog import Entry, Fencelog, FencelogError, Kafka, RefusedError, UnavailableError
from fencelog._transport._kafka._topics import Topics
from stand_ins import serving
from support import PATIENCE, free_port


@contextmanager
def proxy_that_loses_first_answers(url):
    """Passes each request on, but hangs up on the first POST to each path in place of answering."""
    seen, keys = set(), set()

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            keys.add(self.headers["Authorization"])
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            passed = ("Content-Type", "Idempotency-Key")
            headers = {name: self.headers[name] for name in passed if name in self.headers}
            answer = upstream.request(self.command, self.path, content=body, headers=headers)
            if self.command == "GET" or self.path in seen:
                self.send_response_only(answer.status_code)
                self.end_headers()
                self.wfile.write(answer.content)
            seen.add(self.path)

        do_GET = do_POST

    with (
        httpx.Client(base_url=url, timeout=PATIENCE) as upstream,
        serving(Proxy) as address,
    ):
        yield f"http://{address}", keys


@pytest.mark.parametrize("wait", [0, 60])
def test_a_lost_answer_is_asked_for_again_and_nothing_happens_twice(
    server, resource, monkeypatch, wait
):
    monkeypatch.setenv("FENCELOG_KEY", "secret\n")
    with proxy_that_loses_first_answers(server.url) as (url, keys), Fencelog(url) as client:
        with client.lease(resource, wait=wait) as lease:
            assert lease.write("k", "v") == 1
        assert client.read(resource, "k") == Entry(b"v", 1, lease.token)
        assert client.inspect(resource).state == "FREE"
    assert keys == {"Bearer secret"}


def test_an_absent_coordinator_is_unavailable_and_named():
    url = f"http://127.0.0.1:{free_port()}"
    with Fencelog(url, timeout=1) as client, pytest.raises(UnavailableError, match=url):
        client.lease("r", wait=3600).acquire()


@pytest.mark.parametrize(
    ("scheme", "answer", "advice"),
    [
        ("http", b"\x15\x03\x03\x00\x02\x02\x50", "use https://"),  # A TLS alert.
        ("https", b"HTTP/1.1 400 Bad Request\r\n\r\n", "use http://"),
    ],
)
def test_the_wrong_scheme_is_named(scheme, answer, advice):
    class Other(BaseRequestHandler):
        def handle(self):
            self.request.recv(65536)
            self.request.sendall(answer)

    with (
        serving(Other) as address,
        Fencelog(f"{scheme}://{address}", timeout=3) as client,
        pytest.raises(UnavailableError, match=advice),
    ):
        client.read("r")


def test_an_absent_broker_is_unavailable():
    absent = Kafka(f"127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}")
    with Fencelog(absent, timeout=1) as client, pytest.raises(UnavailableError, match="Kafka"):
        client.read("r")


def test_a_failed_connection_to_kafka_names_its_cause(server):
    errors = []
    brokers = {"bootstrap.servers": f"127.0.0.1:{free_port()}", "error_cb": errors.append}
    with (
        Fencelog(dataclasses.replace(server.kafka, brokers=brokers), timeout=5) as client,
        pytest.raises(UnavailableError, match="Connection refused"),
    ):
        client.read("r")
    assert errors


def test_an_applications_kafka_settings_are_overridden_or_warned_of(server, resource, caplog):
    brokers = {
        "bootstrap.servers": server.kafka.brokers,
        "session.timeout.ms": "45000",
        "group.id": "orders",
        "acks": "1",
        "linger.ms": "200000",
        "fetch.min.bytes": "1000000",
        "socket.timeout.ms": "300000",
    }
    with (
        patch("fencelog._transport._kafka._topics.Consumer", wraps=Consumer) as consumer,
        Fencelog(dataclasses.replace(server.kafka, brokers=brokers)) as client,
    ):
        assert client.inspect(resource).state == "FREE"
    assert consumer.call_args.args[0]["fetch.min.bytes"] == 1
    assert "socket.timeout.ms is over 10000, so leases may expire" in caplog.text


def test_a_request_under_a_schema_that_is_not_bound_yet_is_sent_again(
    server, resource, monkeypatch
):
    encode, requests = Topics._encode, []

    def first_under_an_unbound_id(topics, commands):
        framed = encode(topics, commands)
        requests.extend(commands)
        return b"\0\0\0\x7f\x7f" + framed[5:] if len(requests) == 1 else framed

    monkeypatch.setattr(Topics, "_encode", first_under_an_unbound_id)
    with Fencelog(server.kafka) as client:
        assert client.inspect(resource).state == "FREE"
    assert len(requests) >= 2


def test_loopback_is_not_reached_through_the_environments_proxy(server, resource, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with Fencelog(server.url) as client:
        assert client.read(resource) is None


def test_a_wrong_path_is_not_taken_for_an_absent_entry(server):
    with Fencelog(f"{server.url}/wrong") as client, pytest.raises(FencelogError, match="404"):
        client.read("r")


def test_a_namespace_that_the_server_lacks_is_named(server):
    with (
        Fencelog(f"{server.url}/ns/nope") as client,
        pytest.raises(FencelogError, match="this server has no namespace 'nope'"),
    ):
        client.read("r")


def test_a_missing_namespace_says_how_to_make_it(server):
    elsewhere = dataclasses.replace(server.kafka, namespace="missing")
    with Fencelog(elsewhere) as client, pytest.raises(FencelogError, match="fencelog init"):
        client.read("r")


def test_a_lease_belongs_to_its_principal(server, fencelog, resource):
    other = dataclasses.replace(server.kafka, principal="other")
    with fencelog.lease(resource) as lease, Fencelog(other) as client:
        with pytest.raises(RefusedError) as refused:
            client.write(resource, lease.token, "k", "v")
        assert refused.value.code == "FORBIDDEN"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"tll": 3}, TypeError, "no option 'tll'"),
        ({"ttl": "30s"}, TypeError, "ttl must be a number of seconds"),
        ({"wait": -1}, ValueError, "wait must be 0 or more"),
        ({"holder": 7}, TypeError, "holder must be a str"),
    ],
)
def test_bad_terms_fail_before_anything_is_sent(fencelog, options, error, message):
    with pytest.raises(error, match=message):
        fencelog.lease("r", **options)


def test_bad_settings_fail_at_once(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="must look like http://"):
        Fencelog("localhost:7411")
    with pytest.raises(ValueError, match="must look like http://"):
        Fencelog("http://127.0.0.1:7411,")
    with pytest.raises(ValueError, match="empty"):
        Fencelog([])
    with pytest.raises(TypeError, match="a list of them"):
        Fencelog([7411])
    with pytest.raises(ValueError, match="cannot read certificates"):
        Fencelog(f"https://127.0.0.1:{free_port()}", ca_file=tmp_path / "absent.pem")
    monkeypatch.setenv("FENCELOG_CA_FILE", str(tmp_path / "missing.pem"))
    with pytest.raises(ValueError, match=r"missing\.pem"):
        Fencelog(f"https://127.0.0.1:{free_port()}")


def test_http_and_sqlite_need_none_of_the_extras(server, resource):
    program = """
import sqlite3, sys
sys.modules.update(dict.fromkeys(["confluent_kafka", "psycopg", "langgraph", "aiosqlite"]))
from fencelog import Fencelog
from fencelog.sql import claim
with Fencelog() as fencelog, fencelog.lease(sys.argv[1]) as lease:
    claim(sqlite3.connect(":memory:"), lease)
"""
    subprocess.run([sys.executable, "-c", program, resource], check=True, timeout=PATIENCE)
