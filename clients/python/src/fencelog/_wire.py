"""Commands and outcomes, under the field names of the Avro schemas, and what refusals mean."""

import asyncio
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from random import uniform
from typing import Any, Protocol, TypeAlias

from fencelog._errors import (
    BusyError,
    FencelogError,
    FinishedError,
    LeaseLostError,
    LossReason,
    RefusedError,
    VersionConflictError,
    lost,
)
from fencelog._model import Duration, Entry, ResourceStatus

# Neither dict ever contains None: a field without a value is left out.
Command: TypeAlias = dict[str, Any]
Outcome: TypeAlias = dict[str, Any]

_LONGEST = timedelta(days=3650).total_seconds()
_TEXT_FIELDS = {"resource", "ticket", "holder", "principal", "key", "unlessKey", "reason"}


class Transport(Protocol):
    """A way to the coordinator. It is used only on the session's event loop."""

    @property
    def trouble(self) -> str:
        """The best guess at why there is no answer."""

    async def connect(self) -> None:
        """Tries until commands can be sent, or until it is cancelled."""

    async def send(self, command: Command, request_id: str | None) -> Outcome:
        """Retries until there is an outcome or it is cancelled. The command takes effect once."""

    async def close(self) -> None: ...


def backoff(first: float, most: float) -> Iterator[float]:
    while True:
        yield uniform(first / 2, first)
        first = min(first * 2, most)


async def until(event: asyncio.Event, timeout: float) -> None:
    """Waits for the event or the timeout, and clears the event."""
    timer = asyncio.get_running_loop().call_later(timeout, event.set)
    try:
        await event.wait()
        event.clear()
    finally:
        timer.cancel()


def seconds(name: str, duration: Duration) -> float:
    value = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError(f"{name} must be a number of seconds or a timedelta, not {duration!r}")
    if math.isnan(value) or value < 0:
        raise ValueError(f"{name} must be 0 or more seconds, not {duration!r}")
    return min(value, _LONGEST)


def terms(ttl: Duration | None, grace: Duration | None, max_hold: Duration | None) -> Command:
    given = [
        ("ttlMs", "ttl", ttl),
        ("graceMs", "grace", grace),
        ("maxHoldMs", "max_hold", max_hold),
    ]
    return {
        field: round(seconds(name, value) * 1000)
        for field, name, value in given
        if value is not None
    }


def command(kind: str, resource: str, **fields: object) -> Command:
    _check_text("resource", resource)
    return checked(kind, resource=resource, **fields)


def one(resource: str) -> Command:
    return command("ACQUIRE", resource)


def any_of(resources: Iterable[str], unless_key: str | None) -> Command:
    return checked("ACQUIRE_ANY", resources=_names(resources), unlessKey=unless_key)


def all_of(resources: Iterable[str]) -> Command:
    return checked("ACQUIRE_ALL", resources=_names(resources))


def _names(resources: Iterable[str]) -> list[str]:
    # A string is iterable too, and each of its characters would become a resource.
    if isinstance(resources, str | bytes):
        raise TypeError(f"give a list of names, not the one name {resources!r}")
    return list(resources)


def about_lease(kind: str, resources: Sequence[str], token: int) -> Command:
    """A command for a whole lease, which may be on a set."""
    if len(resources) == 1:
        return command(kind, resources[0], token=token)
    return checked(kind, resources=list(resources), token=token)


def checked(kind: str, **fields: Any) -> Command:
    """Checks types here, since one field that cannot be encoded would fail a whole batch."""
    given = {name: value for name, value in fields.items() if value is not None}
    for name, value in given.items():
        if name == "resources":
            for resource in value:
                _check_text("each resource", resource)
        elif name in _TEXT_FIELDS:
            _check_text(name, value)
        elif name != "value":
            if isinstance(value, bool) or not isinstance(value, int):
                raise TypeError(f"{name} must be an int, not {type(value).__name__}")
            if abs(value) >= 2**63:
                raise ValueError(f"{name} is out of range")
    return {"kind": kind} | given


def _check_text(name: str, value: object) -> None:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    value.encode()


def write(
    resource: str, token: int, key: str, value: bytes | str, expected_version: int | None
) -> Command:
    if not isinstance(value, str | bytes | bytearray | memoryview):
        raise TypeError(f"value must be bytes or a str, not {type(value).__name__}")
    data = value.encode() if isinstance(value, str) else bytes(value)
    return command(
        "WRITE", resource, token=token, key=key, value=data, expectedVersion=expected_version
    )


def delete(resource: str, token: int, key: str, expected_version: int | None) -> Command:
    return command("DELETE", resource, token=token, key=key, expectedVersion=expected_version)


def check_request_id(key: str | None) -> None:
    if key is not None and not re.fullmatch(r"[!-~]([ -~]{0,510}[!-~])?", key):
        raise ValueError(
            "idempotency_key must be 1 to 512 printable ASCII characters, with no outer spaces"
        )


def refusal(code: str, **fields: object) -> Outcome:
    return {"kind": "REFUSED", "code": code, **fields}


def accepted(sent: Command, outcome: Outcome) -> Outcome:
    if outcome["kind"] == "REFUSED":
        raise error(sent, outcome)
    return outcome


def entry(sent: Command, outcome: Outcome) -> Entry | None:
    if outcome.get("code") == "NOT_FOUND":
        return None
    return Entry(accepted(sent, outcome)["value"], outcome["version"], outcome["token"])


def status(outcome: Outcome) -> ResourceStatus:
    return ResourceStatus(
        state=outcome["state"],
        token=outcome.get("token", 0),
        holder=None if outcome["state"] == "FREE" else outcome.get("holder"),
        remaining=max(0, outcome.get("remainingMs", 0)) / 1000,
        waiters=outcome.get("waiters", 0),
    )


def ended(resource: str, token: int, outcome: Outcome) -> LeaseLostError:
    cause = outcome.get("cause", "OTHER").replace("UNCONFIRMED", "EXPIRED")
    reason = LossReason.__members__.get(cause, LossReason.OTHER)
    return lost(resource, token, reason, outcome.get("reason"))


def error(sent: Command, outcome: Outcome) -> FencelogError:
    code = outcome["code"]
    resource = (
        outcome.get("resource") or sent.get("resource") or [*sent.get("resources", []), ""][0]
    )
    token = sent.get("token") or sent.get("ifToken") or 0
    the_entry = f"the entry {sent.get('key', '')!r} of {resource!r}"
    match code:
        case "HELD" | "QUEUE_FULL":
            return _busy(resource, outcome, among_others=sent["kind"] == "ACQUIRE_ANY")
        case "FINISHED":
            return FinishedError(f"every resource of the list has the entry {sent['unlessKey']!r}")
        case "NOT_FOUND" if sent["kind"] == "ACQUIRE_HANDED":
            fallback = f"no lease awaits {sent['holder']!r}"
        case "STALE_TOKEN" | "UNKNOWN_TOKEN":
            return lost(resource, token, LossReason[code])
        case "LEASE_ENDED":
            return ended(resource, token, outcome)
        case "VERSION_CONFLICT":
            version = outcome.get("version", 0)
            found = f"is at version {version}" if version else "is absent"
            expected = f"version {sent['expectedVersion']} was expected"
            return VersionConflictError(
                f"{the_entry} {found}, but {expected}; read it again", version
            )
        case "NOT_FOUND" if sent["kind"] == "DELETE":
            fallback = f"{the_entry} does not exist"
        case "NOT_FOUND":
            fallback = f"{resource!r} has no live lease"
        case "FORBIDDEN":
            fallback = f"the lease on {resource!r} belongs to another principal or holder"
        case "REQUEST_ID_REUSED":
            fallback = "the idempotency key was used for another command in the last 15 minutes"
        case _:
            fallback = f"refused as {code}"
    return RefusedError(outcome.get("message", fallback), code)


def _busy(resource: str, outcome: Outcome, among_others: bool) -> BusyError:
    holder = outcome.get("holder")
    remaining = max(0, outcome["remainingMs"]) / 1000 if "remainingMs" in outcome else None
    message = f"{'none is free: ' if among_others else ''}{resource!r} is held"
    if holder:
        message += f" by {holder!r}"
    if remaining:
        message += f" for another {remaining:.1f} s, unless renewed"
    if outcome["code"] == "QUEUE_FULL" and not holder and outcome.get("message"):
        message = outcome["message"]  # It names the quota that is used up.
    elif outcome["code"] == "QUEUE_FULL":
        message += ", and its queue is full"
    return BusyError(message, holder, remaining, resource)
