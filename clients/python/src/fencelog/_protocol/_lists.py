"""Lists and purges, which both go page by page: their commands, and the items of a page."""

from datetime import datetime, timezone

from fencelog import _arguments
from fencelog._model import EntryInfo, LeaseInfo, TaskCounts, TaskInfo
from fencelog._protocol import _wire
from fencelog._protocol._wire import Command, Outcome

TASK_STATES = ("ready", "delayed", "running", "finished", "failed")


def of_tasks(queue: str, state: str | None) -> Command:
    if state is not None and state not in TASK_STATES:
        raise ValueError(f"state must be one of {', '.join(TASK_STATES)}, not {state!r}")
    symbol = state and state.upper()
    return _wire.checked("LIST_TASKS", queue=queue, state=symbol, limit=_wire.MOST_ITEMS)


def for_counts(queue: str) -> Command:
    """Every page of tasks has the counts, so this asks for the smallest."""
    return of_tasks(queue, "running") | {"limit": 1}


def of_entries(prefix: str, key: str | None) -> Command:
    _arguments.check_text("prefix", prefix)
    return _wire.checked("LIST_ENTRIES", prefix=prefix, key=key, limit=_wire.MOST_ITEMS)


def of_leases(prefix: str) -> Command:
    _arguments.check_text("prefix", prefix)
    return _wire.checked("LIST_LEASES", prefix=prefix, limit=_wire.MOST_ITEMS)


def of_leases_around(resource: str, subtree: bool) -> Command:
    return _wire.command("LIST_LEASES", resource, subtree=subtree, limit=_wire.MOST_ITEMS)


def purge(prefix: str, finished_before: datetime | None) -> Command:
    _arguments.check_text("prefix", prefix)
    if finished_before is None:
        return _wire.checked("PURGE", prefix=prefix)
    if not isinstance(finished_before, datetime):
        raise TypeError(f"finished_before must be a datetime, not {type(finished_before).__name__}")
    before = max(0, round(finished_before.timestamp() * 1000))
    return _wire.checked("PURGE", prefix=prefix, finishedBefore=before)


def counts(page: Outcome) -> TaskCounts:
    return TaskCounts(**{state: page["counts"][state] for state in TASK_STATES})


def task(item: Outcome) -> TaskInfo:
    delay, ended_at = item.get("delayMs"), item.get("endedAt")
    return TaskInfo(
        id=item["id"],
        state=item["state"].lower(),
        value=item["value"],
        attempts=item["attempts"],
        max_attempts=item["maxAttempts"],
        delay=None if delay is None else delay / 1000,
        holder=item.get("holder"),
        cause=item.get("cause"),
        reason=item.get("reason"),
        ended_at=None
        if ended_at is None
        else datetime.fromtimestamp(ended_at / 1000, timezone.utc),
    )


def entry(item: Outcome) -> EntryInfo:
    return EntryInfo(
        item["value"], item["version"], item["token"], resource=item["resource"], key=item["key"]
    )


def lease(item: Outcome) -> LeaseInfo:
    return LeaseInfo(
        resource=item["resource"],
        state=item["state"],
        token=item["token"],
        holder=item["holder"],
        principal=item["principal"],
        remaining=max(0, item["remainingMs"]) / 1000,
        ttl=item["ttlMs"] / 1000,
        grace=item["graceMs"] / 1000,
        waiters=item["waiters"],
        shared=bool(item.get("shared")),
        subtree=bool(item.get("subtree")),
    )
