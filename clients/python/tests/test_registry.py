"""Over Kafka, a request is written in the registry's latest schema, which anyone may have set."""

import json
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from unittest.mock import patch

import httpx
import pytest

from fencelog import Change, Fencelog, FencelogError, Kafka, RefusedError, VersionConflictError
from fencelog._transport._kafka._topics import Topics
from stand_ins import serving
from support import PATIENCE


def without(schema, record, name):
    """A copy of the schema in which the record lacks a field, or the enum a symbol."""
    if isinstance(schema, list):
        return [without(part, record, name) for part in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {key: without(part, record, name) for key, part in schema.items()}
    if copy.get("name") == record and "fields" in copy:
        copy["fields"] = [field for field in copy["fields"] if field["name"] != name]
    if copy.get("name") == record and "symbols" in copy:
        copy["symbols"].remove(name)
    return copy


@contextmanager
def trimming_registry(kafka, trimmed):
    """Gives the request schema without the (record, name) pairs that are in the list just then."""

    class Registry(BaseHTTPRequestHandler):
        def do_GET(self):
            answer = upstream.get(self.path)
            body = answer.json()
            if "commands-value/versions/latest" in self.path:
                for number, pair in enumerate(trimmed):
                    body["schema"] = json.dumps(without(json.loads(body["schema"]), *pair))
                    body["id"] = 1000 + number
            self.send_response_only(answer.status_code)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with (
        httpx.Client(base_url=kafka.schema_registry, timeout=PATIENCE) as upstream,
        serving(Registry) as address,
    ):
        yield replace(kafka, schema_registry=f"http://{address}")


def test_what_the_schema_would_drop_is_not_sent_until_the_registry_is_repaired(server, resource):
    guarded = [Change.write("k", "v", expected_version=7)]
    calls = {
        ("Command", "expectedVersion"): lambda: client.write(
            resource, token, "k", "v", expected_version=7
        ),
        ("Command", "ifToken"): lambda: client.revoke(resource, if_token=1),
        ("Command", "maxHoldMs"): lambda: client.transfer(resource, "heir", max_hold=1),
        ("Command", "subtree"): lambda: client.lease(resource, subtree=True).acquire(),
        ("EntryChange", "expectedVersion"): lambda: client.commit(resource, token, guarded),
        ("NewTask", "delayMs"): lambda: client.queue(resource).submit(["a"], delay=1),
        ("CommandKind", "PURGE"): lambda: client.purge(resource),
    }
    trimmed, token = list(calls), 1
    with trimming_registry(server.kafka, trimmed) as kafka, Fencelog(kafka, timeout=10) as client:
        with patch.object(Topics, "produce", side_effect=AssertionError("it was sent")):
            for (_, name), call in calls.items():
                with pytest.raises(RefusedError, match=f"commands-value .* lacks .*{name}") as no:
                    call()
                assert "rule version" not in str(no.value)
        trimmed.clear()
        token = client.transfer(resource, "heir", max_hold=60)
        with pytest.raises(VersionConflictError):
            client.write(resource, token, "k", "v", expected_version=7)


def test_a_schema_that_would_drop_the_principal_is_refused(server):
    with (
        trimming_registry(server.kafka, [("Request", "principal")]) as kafka,
        Fencelog(replace(kafka, principal="ann"), timeout=10) as client,
        pytest.raises(FencelogError, match="lacks principal"),
    ):
        client.read("r")


def test_a_client_keeps_its_schema_when_a_narrower_one_becomes_the_latest(server, resource):
    trimmed = [("Command", "subtree")]
    with trimming_registry(server.kafka, trimmed) as kafka, Fencelog(kafka) as client:
        topics = client._session._transport._topics
        write = [{"kind": "WRITE", "resource": resource, "expectedVersion": 7}]
        assert topics.look_up_schema() is None
        before = topics._encode(write)
        trimmed.append(("Command", "expectedVersion"))
        with pytest.raises(RefusedError, match="subtree"):
            client.lease(resource, subtree=True).acquire()
        assert topics._encode(write) == before


def test_brokers_and_registries_may_be_listed(server, resource):
    brokers, registry = server.kafka.brokers, server.kafka.schema_registry
    with Fencelog(Kafka([brokers, brokers], [registry, registry])) as client:
        assert client.read(resource) is None
    with pytest.raises(TypeError, match="brokers must be"):
        Fencelog(Kafka(9092, registry))
