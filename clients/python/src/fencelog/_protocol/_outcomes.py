"""What outcomes mean: the values that they carry, and the errors for refusals."""

import re

from fencelog._errors import (
    BusyError,
    FencelogError,
    FinishedError,
    FullError,
    LeaseLostError,
    LossReason,
    RefusedError,
    VersionConflictError,
    lost,
)
from fencelog._model import Entry, ResourceStatus
from fencelog._protocol._wire import Command, Outcome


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
        shared=outcome.get("shared", False),
        subtree=outcome.get("subtree", False),
        blocked_by=outcome.get("blockedBy"),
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
    change = sent["changes"][outcome["change"]] if "change" in outcome else sent
    the_entry = f"the entry {change.get('key', '')!r} of {resource!r}"
    match code:
        case "HELD" | "QUEUE_FULL" | "FINISHED" if sent["kind"] == "ACQUIRE_TASK":
            return _no_task(sent["queue"], outcome)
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
            expected = f"version {change['expectedVersion']} was expected"
            return VersionConflictError(
                f"{the_entry} {found}, but {expected}; read it again", version
            )
        case "NOT_FOUND" if sent["kind"] in ("DELETE", "COMMIT"):
            fallback = f"{the_entry} does not exist"
        case "NOT_FOUND" if sent["kind"] == "RETRY":
            fallback = f"there is no task {resource!r}"
        case "NOT_FOUND":
            fallback = f"{resource!r} has no live lease"
        case "FORBIDDEN":
            fallback = f"the lease on {resource!r} belongs to another principal or holder"
        case "REQUEST_ID_REUSED":
            fallback = "the idempotency key was used for another command in the last 15 minutes"
        case _:
            fallback = f"refused as {code}"
    return RefusedError(_naming_the_item(sent, outcome.get("message", fallback)), code)


def _naming_the_item(sent: Command, message: str) -> str:
    """Adds a task's id or a change's key, since the caller never saw the list that is indexed."""
    if match := re.match(r"(tasks|changes)\[(\d+)\]", message):
        items = (sent | sent.get("submit", {})).get(match[1], [])
        name = "id" if match[1] == "tasks" else "key"
        for item in items[int(match[2]) :][:1]:
            return f"{message} (its {name} is {item.get(name, '')[:100]!r})"
    return message


def _no_task(queue: str, outcome: Outcome) -> FencelogError:
    if outcome["code"] == "FINISHED":
        return FinishedError(f"the queue {queue!r} has no task that is ready, delayed or running")
    if outcome["code"] == "HELD":
        return BusyError(f"no task of the queue {queue!r} is ready")
    return FullError(outcome.get("message", f"too many workers wait for the queue {queue!r}"))


def _busy(resource: str, outcome: Outcome, among_others: bool) -> BusyError:
    holder = outcome.get("holder")
    remaining = max(0, outcome["remainingMs"]) / 1000 if "remainingMs" in outcome else None
    message = f"{'none is free: ' if among_others else ''}{resource!r} is "
    message += _in_the_way(resource, outcome, remaining)
    if not holder and outcome.get("message"):
        message = outcome["message"]  # It names the quota, or the state of the task.
    elif outcome["code"] == "QUEUE_FULL":
        message += ", and its queue is full"
    return BusyError(
        message,
        holder,
        remaining,
        resource,
        is_shared=outcome.get("shared", False),
        is_subtree=outcome.get("subtree", False),
        is_waiting=outcome.get("waiting", False),
        blocked_by=outcome.get("blockedBy"),
    )


def _in_the_way(resource: str, outcome: Outcome, remaining: float | None) -> str:
    """Completes the sentence "the resource is ..." with the lease or waiter that blocks it."""
    holder = outcome.get("holder")
    root = outcome.get("blockedBy", resource)
    place = f"the subtree {root!r}" if outcome.get("subtree") else repr(root)
    lease = f"a {'shared ' if outcome.get('shared') else ''}lease on {place}"
    if outcome.get("waiting"):
        return f"kept for {repr(holder) if holder else 'a waiter'}, who asked earlier for {lease}"
    is_plain = not any(map(outcome.get, ("shared", "subtree", "blockedBy")))
    if holder == "(cool-down)" and remaining:
        cool_down = "a cool-down" if is_plain else f"a cool-down of {place}"
        return f"held by {cool_down} for another {remaining:.1f} s"
    text = "held" if is_plain else f"blocked by {lease}, held"
    if holder:
        text += f" by {holder!r}"
    if remaining:
        text += f" for another {remaining:.1f} s, unless renewed"
    return text
