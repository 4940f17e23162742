"""The HTTP transport: one request for each command, and short polls for a wait."""

import asyncio
import json
import logging
import math
import os
import re
from base64 import b64decode, b64encode
from collections.abc import Sequence
from functools import cached_property
from time import monotonic
from typing import Any
from uuid import uuid4

import aiohttp

from fencelog._errors import FencelogError
from fencelog._protocol import _wire
from fencelog._protocol._wire import Command, Outcome
from fencelog._transport._http._failover import Failover, Spawn
from fencelog._transport._http._instance import DEFAULT_URL, Instance, Response, RetryError
from fencelog._transport._http._losses import Held

_log = logging.getLogger("fencelog")

_POLL = 2
_SHORT_POLL = {"Prefer": f"wait={_POLL}"}
# How overdue an answer must be before the request is also sent to the next instance.
_SILENCE = 2.0
_RENEWAL_SILENCE = 0.5
# How long a request may stay silent before it is sent again on a new connection.
_PATIENCE = 10.0
_POLL_PATIENCE = _POLL + 3.0  # Well before a waiter lapses.
_LAPSE = 10.0
_QUERIES = {
    "READ": "v1/read",
    "INSPECT": "v1/status",
    "LIST_TASKS": "v1/tasks",
    "LIST_ENTRIES": "v1/entries",
    "LIST_LEASES": "v1/leases",
}
# The one route for acquiring tells these kinds apart by the name of a field.
_RENAMED = {
    "ACQUIRE_ANY": ("resources", "anyOf"),
    "ACQUIRE_ALL": ("resources", "allOf"),
    "ACQUIRE_HANDED": ("holder", "handedTo"),
    "ACQUIRE_TASK": ("queue", "queue"),
}


class HttpTransport:
    def __init__(
        self,
        urls: str | Sequence[str] | None,
        key: str | None,
        ca_file: str | os.PathLike[str] | None,
        spawn: Spawn,
    ):
        if urls is None or urls == "":
            urls = os.environ.get("FENCELOG_URL") or DEFAULT_URL
        if isinstance(urls, str):
            urls = urls.split(",")
        if not isinstance(urls, Sequence) or not all(isinstance(url, str) for url in urls):
            raise TypeError("the target must be a URL as a str, a list of them, or Kafka(...)")
        if not urls:
            raise ValueError("the list of URLs is empty")
        key = (key or os.environ.get("FENCELOG_KEY", "")).strip()
        if not re.fullmatch(r"[!-~]*", key):
            raise ValueError("the key must be printable ASCII without spaces")
        ca_file = ca_file or os.environ.get("FENCELOG_CA_FILE")
        self._failover = Failover([Instance(url, key, ca_file) for url in urls], self._probe, spawn)
        self._spawn = spawn

    @property
    def trouble(self) -> str:
        return "; ".join(instance.trouble for instance in self._failover.instances)

    @cached_property
    def _client(self) -> aiohttp.ClientSession:
        """It is made on first use, since that must happen on the session's loop."""
        # With a limit, acquires that wait could take every connection and starve renewals.
        connector = aiohttp.TCPConnector(limit=0, use_dns_cache=False)
        return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())

    async def connect(self) -> None:
        await self._failover.call(self._probe, _RENEWAL_SILENCE)

    async def send(self, command: Command, request_id: str | None) -> Outcome:
        request_id = request_id or uuid4().hex
        if command["kind"].startswith("ACQUIRE"):
            return await self._acquire(command, request_id)
        return await self._failover.call(
            lambda instance: self._attempt(instance, command, request_id, _PATIENCE),
            _RENEWAL_SILENCE if command["kind"] == "RENEW" else _SILENCE,
        )

    async def losses(self, leases: list[Held]) -> list[Outcome]:
        """Polls once for those of the leases that were taken away. Raises if it is refused."""
        body = {"leases": [{"resource": resource, "token": token} for resource, token in leases]}

        async def attempt(instance: Instance) -> Response:
            response = await instance.request(
                self._client, "v1/losses", _POLL_PATIENCE, body, headers=_SHORT_POLL
            )
            # An instance that only lacks room for watchers is not worth leaving.
            if response.status >= 500 and b"watchers" not in response.body:
                raise RetryError(_POLL)
            return response

        response = await self._failover.call(attempt, _POLL + _SILENCE)
        if response.status >= 500:
            await asyncio.sleep(_POLL)
            return []
        losses: list[Outcome] | None = _fields(response).get("losses")
        if losses is None:
            raise FencelogError(f"a poll for losses got status {response.status}")
        return losses

    async def close(self) -> None:
        await self._client.close()

    async def _probe(self, instance: Instance) -> None:
        response = await instance.request(self._client, "healthz", _PATIENCE)
        instance.decided(response)
        if response.status >= 300:
            problem = _fields(response)
            if problem.get("field") == "namespace":
                instance.trouble = f"{instance.where}: {problem.get('detail')}"
                raise FencelogError(instance.trouble)
            raise instance.stranger(response)

    async def _acquire(self, command: Command, request_id: str) -> Outcome:
        waits = "waitMs" in command
        wait_ends = monotonic() + command.get("waitMs", 0) / 1000

        async def attempt(instance: Instance) -> Outcome:
            if not waits:
                return await self._attempt(instance, command, request_id, _PATIENCE)
            if instance.role is None:
                await self._probe(instance)
            left = max(0.0, wait_ends - monotonic())
            # A server that names no role may be 0.1.0, which answers only when the wait is over.
            patience = _POLL_PATIENCE if instance.role else left + _PATIENCE
            # The changed command needs a new request id. The ticket alone deduplicates an acquire.
            poll = command | {"waitMs": math.ceil(left * 1000)}
            return await self._attempt(instance, poll, uuid4().hex, patience)

        # A request that loses a race is left open. After a hang-up, 0.1.0 would release the ticket,
        # and with it the lease that another instance has granted.
        stragglers: list[asyncio.Future[Outcome | None]] = []
        silence = _POLL + _SILENCE if waits else _SILENCE
        try:
            outcome = await self._failover.call(attempt, silence, stragglers)
            while outcome["kind"] == "PENDING":
                polled_at = monotonic()
                outcome = await self._failover.call(attempt, silence, stragglers)
                # A poll under a lapsed ticket joins the queue again, and gets no word of that.
                if outcome["kind"] == "PENDING" and monotonic() - polled_at > _LAPSE:
                    _log.warning(
                        "The wait for %r was interrupted, and may have lost its place in the queue",
                        _wire.subject(command),
                    )
        except BaseException:
            for straggler in stragglers:
                straggler.cancel()
            raise
        # With the other kinds, a ticket gets only one grant, which may yet be wanted.
        if command["kind"] == "ACQUIRE" or (command["kind"] == "ACQUIRE_ALL" and waits):
            resources = command["resources"] if "resources" in command else [command["resource"]]
            for straggler in stragglers:
                self._spawn(self._release_if_unwanted(resources, straggler, outcome))
        return outcome

    async def _release_if_unwanted(
        self, resources: list[str], straggler: asyncio.Future[Outcome | None], decided: Outcome
    ) -> None:
        """An instance that wakes from a pause may queue the waiter again, for a second grant."""
        late = await straggler
        if late and late["kind"] == "ACCEPTED" and late["token"] != decided.get("token"):
            await self.send(_wire.about_lease("RELEASE", resources, late["token"]), None)

    async def _attempt(
        self, instance: Instance, command: Command, request_id: str, patience: float
    ) -> Outcome:
        fields = _to_json(command)
        kind = fields.pop("kind")
        if kind in _RENAMED:
            ours, theirs = _RENAMED[kind]
            fields[theirs] = fields.pop(ours)
            kind = "ACQUIRE"
        if kind in _QUERIES:
            query = {name: "true" if v is True else v for name, v in fields.items()}
            response = await instance.request(self._client, _QUERIES[kind], patience, query=query)
        else:
            # Even without a wait, the preference tells the server to leave the ticket to us.
            headers = {"Idempotency-Key": request_id} | (_SHORT_POLL if kind == "ACQUIRE" else {})
            route = f"v1/{kind.lower()}"
            response = await instance.request(self._client, route, patience, fields, None, headers)
        try:
            instance.decided(response)
        except RetryError as retry:
            if kind == "RENEW":
                retry.after = 0  # It ignores Retry-After, because the lease could expire meanwhile.
            raise
        return _outcome(instance, response)


def _to_json(part: Any) -> Any:
    """A copy of a command, or of a part of one, as the routes take it."""
    if isinstance(part, list):
        return [_to_json(item) for item in part]
    if not isinstance(part, dict):
        return part
    fields = {
        name: v.lower() if name in ("then", "state") else _to_json(v) for name, v in part.items()
    }
    if "value" in fields:
        fields["valueBase64"] = b64encode(fields.pop("value")).decode()
    return fields


def _fields(response: Response) -> Outcome:
    """The fields of a body, or none if it is not a JSON object."""
    try:
        return {name: v for name, v in json.loads(response.body).items() if v is not None}
    except (ValueError, AttributeError):
        return {}


def _outcome(instance: Instance, response: Response) -> Outcome:
    body = _fields(response)
    if not body or (response.status >= 300 and "code" not in body):
        raise instance.stranger(response)
    if response.status >= 300:
        return body | {"kind": "REFUSED", "message": body.get("detail", body["code"])}
    if response.status == 202:
        return {"kind": "PENDING"}
    for record in (body, *body.get("tasks", ()), *body.get("entries", ())):
        if "valueBase64" in record:
            record["value"] = b64decode(record.pop("valueBase64"))
        elif "value" in record:
            record["value"] = record["value"].encode()
    return body | {"kind": "QUEUED" if body.get("queued") else "ACCEPTED"}
