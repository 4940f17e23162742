"""The server's checks of a command's input, with its default limits and its messages.

Whatever the clients check before they send is left out.
"""

import re
from collections.abc import Sequence

from fencelog._protocol import _wire
from fencelog._protocol._wire import Command
from fencelog.testing._claims import ancestors

_NAME_BYTES = 512
_VALUE_BYTES = 512 * 1024
_PAYLOAD_BYTES = 900_000
_DAY = 86_400_000
_NAME_RULE = f"must be 1 to {_NAME_BYTES} bytes of UTF-8 without control characters"
_NAMES = {"resource", "holder", "ticket"}
_NAMES_OR_EMPTY = {"key", "unlessKey", "prefix", "reason"}
_RANGES = {
    "token": (1, 2**53 - 2),
    "ifToken": (1, 2**53 - 2),
    "ttlMs": (100, 7 * _DAY),
    "graceMs": (0, 7 * _DAY),
    "coolDownMs": (0, 7 * _DAY),
    "maxHoldMs": (1, 3650 * _DAY),
    "expectedVersion": (0, 2**63 - 1),
}
_OTHER_FIELDS = {
    *("kind", "resources", "queue", "value", "shared", "subtree", "waitMs"),
    *("changes", "submit", "then", "tasks", "state", "limit", "finishedBefore"),
}


class Refusal(Exception):
    """Ends a command that has changed nothing."""

    def __init__(self, code: str, **fields: object):
        self.outcome = _wire.refusal(code, **fields)


def invalid(message: str, **fields: object) -> Refusal:
    return Refusal("INVALID", message=message, **fields)


def not_covered(index: int) -> Refusal:
    message = f"changes[{index}] is for a resource that the commit's token does not cover"
    return invalid(message, change=index)


def unsupported(what: str) -> NotImplementedError:
    return NotImplementedError(
        f"the in-memory coordinator does not support {what}; test that against `fencelog dev`"
    )


def resources(command: Command) -> list[str]:
    return list(command["resources"]) if "resources" in command else [command["resource"]]


def check(command: Command) -> None:
    for field, value in command.items():
        if field in _NAMES or field in _NAMES_OR_EMPTY:
            _check_name(field, value, may_be_empty=field in _NAMES_OR_EMPTY)
        elif field in _RANGES:
            least, most = _RANGES[field]
            if not least <= value <= most:
                raise invalid(f"{field} must be from {least} to {most}, not {value}")
        elif field not in _OTHER_FIELDS:
            raise unsupported(f"`{field}`")
    if "resources" in command:
        _check_list(command["resources"])
    if "queue" in command:
        _check_queue(command["queue"])
    if "subtree" in command:
        _check_subtrees(command)
    _check_value("value", command.get("value", b""))
    if command["kind"] == "COMMIT":
        _check_commit(command)
    elif command["kind"] == "SUBMIT":
        _check_payload([], command)
    elif command["kind"] == "PURGE" and command.get("prefix") == "":
        raise invalid("the prefix of a purge must not be empty")


def _is_name(text: str) -> bool:
    return len(text.encode()) <= _NAME_BYTES and not re.search(r"[\x00-\x1f\x7f-\x9f]", text)


def _check_name(label: str, text: str, may_be_empty: bool = False) -> None:
    if not _is_name(text) or not (text or may_be_empty):
        raise invalid(f"{label} {_NAME_RULE}")


def _check_value(label: str, value: bytes) -> None:
    if len(value) > _VALUE_BYTES:
        raise Refusal("TOO_LARGE", message=f"{label} must be at most {_VALUE_BYTES} bytes")


def _check_list(names: Sequence[str]) -> None:
    if not 1 <= len(names) <= _wire.MOST_ITEMS:
        raise invalid(f"resources must have 1 to {_wire.MOST_ITEMS} names, not {len(names)}")
    seen: dict[str, int] = {}
    for index, name in enumerate(names):
        _check_name(f"resources[{index}]", name)
        if (first := seen.setdefault(name, index)) != index:
            raise invalid(f"resources[{index}] repeats resources[{first}]")


def _check_queue(queue: str) -> None:
    if not queue or queue.endswith("/") or not _is_name(f"{queue}/-"):
        raise invalid(
            f"queue must be 1 to {_NAME_BYTES - 2} bytes of UTF-8 without control characters,"
            " and not end with /"
        )


def _check_subtrees(command: Command) -> None:
    names = resources(command)
    roots = set(names if command["kind"] == "ACQUIRE_ALL" else ())
    for index, name in enumerate(names):
        label = "resource" if "resource" in command else f"resources[{index}]"
        if name.endswith("/"):
            raise invalid(f"{label} must not end with /: the subtree a covers a and all of a/")
        if not roots.isdisjoint(ancestors(name)):
            raise invalid(f"{label} is inside another subtree of the set")


def _check_commit(command: Command) -> None:
    names = resources(command)
    if not command.keys() & {"changes", "submit", "then"}:
        raise invalid("the commit is empty: it needs changes, submit or then")
    if command.get("then") == "FINISH" and len(names) > 1:
        raise invalid("a set of resources is not a task, so it cannot be finished")
    named = set(names)
    seen: dict[tuple[str, str], int] = {}
    for index, change in enumerate(changes := command.get("changes", [])):
        label, resource = f"changes[{index}]", change.get("resource", names[0])
        if "resource" not in change and len(names) > 1:
            raise invalid(f"{label} must say which of the resources it is for")
        _check_name(f"{label}.resource", resource, may_be_empty=True)
        if named.isdisjoint([resource, *ancestors(resource)]):
            raise not_covered(index)
        _check_name(f"{label}.key", change["key"], may_be_empty=True)
        if change.get("expectedVersion", 0) < 0:
            raise invalid(f"{label}.expectedVersion must not be negative")
        _check_value(f"{label}.value", change.get("value", b""))
        if (first := seen.setdefault((resource, change["key"]), index)) != index:
            raise invalid(f"{label} is for the same entry as changes[{first}]")
    if "submit" in command:
        _check_queue(command["submit"]["queue"])
    _check_payload(changes, command.get("submit", {}))


def _check_payload(changes: list[Command], submission: Command) -> None:
    for index, task in enumerate(tasks := submission.get("tasks", [])):
        resource = f"{submission['queue']}/{task['id']}"
        _check_name(f"tasks[{index}].id, with the queue and / before it,", resource)
        _check_value(f"tasks[{index}].value", task["value"])
    if (size := sum(map(_wire.size, changes + tasks))) > _PAYLOAD_BYTES:
        raise Refusal(
            "TOO_LARGE",
            message=f"the changes and tasks of one command must have at most {_PAYLOAD_BYTES}"
            f" bytes of names and values, not {size}",
        )
