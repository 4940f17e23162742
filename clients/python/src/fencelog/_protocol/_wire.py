"""Commands and outcomes, under the field names of the Avro schemas."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from fencelog._arguments import check_text, data, millis
from fencelog._model import Duration

# Neither dict ever contains None: a field without a value is left out.
Command: TypeAlias = dict[str, Any]
Outcome: TypeAlias = dict[str, Any]

MOST_ITEMS = 1000
"""The most changes or tasks in a command, or items in a page."""
_NUMBER_FIELDS = {"token", "ifToken", "expectedVersion", "finishedBefore", "limit", "maxAttempts"}
_FLAG_FIELDS = {"shared", "subtree"}
_ITEM_OVERHEAD = 48  # Keeps a batch of short items under the decoder's limit on array items.


def terms(ttl: Duration | None, grace: Duration | None, max_hold: Duration | None) -> Command:
    given = [
        ("ttlMs", "ttl", ttl),
        ("graceMs", "grace", grace),
        ("maxHoldMs", "max_hold", max_hold),
    ]
    return {field: millis(name, value) for field, name, value in given if value is not None}


def command(kind: str, resource: str, **fields: object) -> Command:
    check_text("resource", resource)
    return checked(kind, resource=resource, **fields)


def one(resource: str, shared: bool, subtree: bool) -> Command:
    return command("ACQUIRE", resource, shared=shared, subtree=subtree)


def any_of(
    resources: Iterable[str], unless_key: str | None, shared: bool, subtree: bool
) -> Command:
    names = _names(resources)
    return checked(
        "ACQUIRE_ANY", resources=names, unlessKey=unless_key, shared=shared, subtree=subtree
    )


def all_of(resources: Iterable[str], shared: bool, subtree: bool) -> Command:
    return checked("ACQUIRE_ALL", resources=_names(resources), shared=shared, subtree=subtree)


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


def subject(acquire: Command) -> object:
    """What a queued acquire waits for, to name in the log."""
    return acquire.get("resource") or acquire.get("queue") or acquire["resources"]


def checked(kind: str, **fields: Any) -> Command:
    return {"kind": kind} | record(**fields)


def record(**fields: Any) -> Command:
    """Checks types here, since one field that cannot be encoded would fail a whole batch."""
    given = {name: value for name, value in fields.items() if value is not None}
    for name, value in given.items():
        if name == "resources":
            for resource in value:
                check_text("each resource", resource)
        elif name in _NUMBER_FIELDS or name.endswith("Ms"):
            if isinstance(value, bool) or not isinstance(value, int):
                raise TypeError(f"{name} must be an int, not {type(value).__name__}")
            if abs(value) >= 2**63:
                raise ValueError(f"{name} is out of range")
        elif name in _FLAG_FIELDS:
            if not isinstance(value, bool):
                raise TypeError(f"{name} must be True or False, not {value!r}")
        elif name != "value":
            check_text(name, value)
    # A flag that is off is left out, so that a plain command still fits rule version 1.
    return {name: value for name, value in given.items() if value is not False}


def size(value: object) -> int:
    """About how many bytes a command, or a part of one, takes in a request."""
    if isinstance(value, dict):
        return sum(map(size, value.values()))
    if isinstance(value, list):
        return sum(map(size, value)) + _ITEM_OVERHEAD * len(value)
    if isinstance(value, str):
        return len(value.encode())
    return len(value) if isinstance(value, bytes) else 0


def write(
    resource: str, token: int, key: str, value: bytes | str, expected_version: int | None
) -> Command:
    value = data("value", value)
    return command(
        "WRITE", resource, token=token, key=key, value=value, expectedVersion=expected_version
    )


def delete(resource: str, token: int, key: str, expected_version: int | None) -> Command:
    return command("DELETE", resource, token=token, key=key, expectedVersion=expected_version)


def refusal(code: str, **fields: object) -> Outcome:
    return {"kind": "REFUSED", "code": code, **fields}
