"""The Kafka transport: commands go straight to the log, and replies and notices come back."""

import asyncio
import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from time import monotonic
from typing import Any

from fencelog._errors import FencelogError
from fencelog._model import Kafka
from fencelog._protocol._wire import Command, Outcome, refusal, size
from fencelog._runtime._threads import Pool
from fencelog._runtime._waiting import backoff
from fencelog._transport._kafka import _fields
from fencelog._transport._kafka._topics import Topics

_BATCH_COMMANDS = 256
_BATCH_BYTES = 256 * 1024
_VERSION_2 = {f"commands.{field}" for field in ("queue", "coolDownMs", "shared", "subtree")} | {
    f"commands.kind={kind}" for kind in ("COMMIT", "RETRY", "PURGE", "LIST_ENTRIES", "LIST_LEASES")
}
_SCHEMA_LOOKUP_SPACING = 30.0
_NEEDS_VERSION_2 = "this needs rule version 2: run `fencelog configure --rule-version 2`"


@dataclass
class _Pending:
    command: Command
    outcome: asyncio.Future[Outcome]


class KafkaTransport:
    """Batches commands into requests, and resends a request, unchanged, until it has a reply."""

    def __init__(self, settings: Kafka, on_notice: Callable[[Outcome], None]):
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", settings.namespace):
            raise ValueError("a namespace is 1 to 100 letters, digits, '-' and '_'")
        self._on_notice = on_notice
        self._topics = Topics(settings)
        self._numbers = itertools.count()
        self._ready: list[_Pending] = []
        self._replies: dict[str, asyncio.Future[list[Outcome]]] = {}
        self._requests: set[asyncio.Task[None]] = set()
        # One thread keeps requests in order, and keeps calls that can block off the event loop.
        self._sender = Pool(1, "fencelog-sender")
        self._next_schema_lookup = 0.0
        self.trouble = "Kafka is silent"

    async def connect(self) -> None:
        loop = asyncio.get_running_loop()

        def received(key: str, reply: dict[str, Any]) -> None:
            loop.call_soon_threadsafe(self._received, key, reply)

        pauses = backoff(0.1, 1)
        while trouble := await loop.run_in_executor(self._sender, self._topics.open, received):
            self.trouble = trouble
            await asyncio.sleep(next(pauses))
        self.trouble = "check that Kafka and a coordinator of this namespace are running"

    async def send(self, command: Command, request_id: str | None) -> Outcome:
        loop = asyncio.get_running_loop()
        if obstacle := await self._obstacle(command):
            return refusal("INVALID", message=obstacle)
        attempt = 0
        while True:
            pending = _Pending(command, loop.create_future())
            if request_id is not None:
                self._start([pending], _attempt_id(request_id, attempt))
            else:
                if not self._ready:
                    loop.call_soon(self._flush)
                self._ready.append(pending)
            outcome = await pending.outcome
            if outcome.get("code") != "TRY_AGAIN":
                return outcome
            attempt += 1

    async def close(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._sender, self._topics.close)
        self._sender.shutdown()

    @property
    def _has_version_2(self) -> bool:
        return not self._topics.fields.isdisjoint(_VERSION_2)

    async def _obstacle(self, command: Command) -> str | None:
        """Why the command cannot be written in the registry's schema, if it cannot.

        It asks the registry anew each time, since an operator may switch or repair it any time.
        """
        loop, topics = asyncio.get_running_loop(), self._topics
        needed = _fields.of_command(command)
        pauses = backoff(0.1, 1)
        while not needed <= topics.fields and (
            trouble := await loop.run_in_executor(self._sender, topics.look_up_schema)
        ):
            self.trouble = trouble
            await asyncio.sleep(next(pauses))
        if missing := needed - topics.fields:
            if self._has_version_2 or missing.isdisjoint(_VERSION_2):
                return topics.lacks(missing)
            return f"{_NEEDS_VERSION_2}. If that was done: {topics.lacks(missing)}"
        if self._has_version_2 or command["kind"] != "ACQUIRE_ALL" or "waitMs" not in command:
            return None
        # A set can poll instead of queueing, so it seldom asks the registry, and does without it.
        if monotonic() >= self._next_schema_lookup:
            self._next_schema_lookup = monotonic() + _SCHEMA_LOOKUP_SPACING
            with suppress(FencelogError):
                await loop.run_in_executor(self._sender, topics.look_up_schema)
        return None if self._has_version_2 else _NEEDS_VERSION_2

    def _flush(self) -> None:
        ready, self._ready = self._ready, []
        for batch in _batches(ready):
            self._start(batch, None)

    def _start(self, batch: list[_Pending], request_id: str | None) -> None:
        task = asyncio.ensure_future(self._request(batch, request_id))
        self._requests.add(task)
        task.add_done_callback(self._requests.discard)

    async def _request(self, batch: list[_Pending], request_id: str | None) -> None:
        try:
            outcomes = await self._exchange(batch, request_id)
        except Exception as error:
            for pending in batch:
                if not pending.outcome.done():
                    pending.outcome.set_exception(FencelogError(f"cannot send to Kafka: {error}"))
            return
        if len(batch) > 1 and outcomes and all(o.get("code") == "TOO_LARGE" for o in outcomes):
            # The namespace may allow fewer commands in a request than were sent.
            for pending in batch:
                self._start([pending], None)
            return
        # A request that is refused as a whole has a single outcome for all its commands.
        for pending, outcome in zip(batch, itertools.cycle(outcomes)):
            if not pending.outcome.done():
                pending.outcome.set_result(outcome)

    async def _exchange(self, batch: list[_Pending], request_id: str | None) -> list[Outcome]:
        """Resends a request until it has a reply. Returns no outcomes if all callers gave up."""
        loop = asyncio.get_running_loop()
        key = f"{self._topics.key_prefix}{next(self._numbers)}"
        commands = [pending.command for pending in batch]
        reply: asyncio.Future[list[Outcome]] = loop.create_future()
        self._replies[key] = reply
        pauses, schema_pauses = backoff(2, 4), backoff(0.1, 2)
        try:
            while not all(pending.outcome.done() for pending in batch):
                refused = await loop.run_in_executor(
                    self._sender, self._topics.produce, request_id or key, key, commands
                )
                if refused:
                    return [refused]
                await asyncio.wait([reply], timeout=next(pauses))
                if not reply.done():
                    self.trouble = self._topics.delivery_trouble or self.trouble
                elif reply.result()[0].get("code") == "UNKNOWN_SCHEMA":
                    # The coordinator is looking up the schema id. It has not recorded this request
                    # for deduplication, so the same request can be sent again.
                    self.trouble = "the coordinator has not accepted the registry's request schema"
                    reply = self._replies[key] = loop.create_future()
                    await asyncio.sleep(next(schema_pauses))
                else:
                    return reply.result()
            return []
        finally:
            del self._replies[key]

    def _received(self, key: str, reply: dict[str, Any]) -> None:
        outcomes = [{n: v for n, v in o.items() if v is not None} for o in reply["outcomes"]]
        if reply["requestId"] is None:
            self._on_notice(outcomes[0])
        elif (waiting := self._replies.get(key)) and not waiting.done():
            waiting.set_result(outcomes)


def _attempt_id(request_id: str, attempt: int) -> str:
    """Derives the request id for an attempt after TRY_AGAIN, as the Java client does.

    A retry from any client therefore goes through the same sequence of requests.
    """
    return f"{sha256(request_id.encode()).hexdigest()}-{attempt}" if attempt else request_id


def _batches(ready: list[_Pending]) -> Iterator[list[_Pending]]:
    batch: list[_Pending] = []
    total = 0
    for pending in ready:
        needed = size(pending.command)
        if batch and (len(batch) == _BATCH_COMMANDS or total + needed > _BATCH_BYTES):
            yield batch
            batch, total = [], 0
        batch.append(pending)
        total += needed
    yield batch
