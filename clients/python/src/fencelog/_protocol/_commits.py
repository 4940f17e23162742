"""Commits, submissions of tasks and releases with a cool-down."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

from fencelog import _arguments
from fencelog._errors import RefusedError
from fencelog._model import Committed, Duration, Submitted
from fencelog._protocol import _wire
from fencelog._protocol._wire import Command, Outcome

_MOST_ATTEMPTS = 1_000_000
_REASON_BYTES = 512
_SUBMIT_BYTES = 256 * 1024  # A larger command would hold up the renewals behind it.


@dataclass(frozen=True)
class Change:
    """A write or delete within a commit. Make it with `Change.write` or `Change.delete`.

    With `expected_version`, the commit is refused unless the entry has that version, where 0 means
    absent. `resource` chooses a member of the lease's set, or a name in its subtree.
    """

    _fields: Command

    @staticmethod
    def write(
        key: str,
        value: bytes | str,
        *,
        expected_version: int | None = None,
        resource: str | None = None,
    ) -> "Change":
        """Sets an entry."""
        value = _arguments.data(f"the value of {key!r}", value)
        return Change(_entry(resource, key, expected_version) | {"value": value})

    @staticmethod
    def delete(
        key: str, *, expected_version: int | None = None, resource: str | None = None
    ) -> "Change":
        """Removes an entry. The commit is refused with NOT_FOUND if there is none."""
        return Change(_entry(resource, key, expected_version) | {"delete": True})


Changes: TypeAlias = Mapping[str, bytes | str] | Iterable[Change]
"""The values to write, by key, or a list of changes."""
Tasks: TypeAlias = Mapping[str, bytes | str] | Iterable[str]
"""The tasks' values by id, or the ids of tasks that have no value."""
Ending: TypeAlias = Literal["release", "finish"]


@dataclass(frozen=True)
class Submission:
    """The tasks that a commit submits. A plain pair of a queue's name and its tasks will do too."""

    queue: str
    tasks: Tasks
    _: KW_ONLY
    delay: Duration | None = None
    max_attempts: int | None = None


FollowUp: TypeAlias = Submission | tuple[str, Tasks]


def commit(
    resources: Sequence[str],
    member: str | None,
    token: int,
    changes: Changes,
    submit: FollowUp | None,
    then: Ending | None,
) -> Command:
    """A change that names no resource is for `member`, or else for the only one."""
    if isinstance(changes, Mapping):
        changes = [Change.write(key, value) for key, value in changes.items()]
    elif isinstance(changes, Change):
        changes = [changes]
    command = _wire.about_lease("COMMIT", resources, token)
    if listed := [_change(change, member) for change in changes]:
        command["changes"] = _within_limit("changes", listed)
    if submit is not None:
        submission = (
            Submission(*submit) if isinstance(submit, tuple) and len(submit) == 2 else submit
        )
        if not isinstance(submission, Submission):
            raise TypeError("submit must be a pair (queue, tasks), or a Submission")
        _arguments.check_text("the queue's name", submission.queue)
        if tasks := _new_tasks(submission):
            command["submit"] = {"queue": submission.queue, "tasks": _within_limit("tasks", tasks)}
    if then is not None:
        if then not in ("release", "finish"):
            raise ValueError(f"then must be 'release' or 'finish', not {then!r}")
        command["then"] = then.upper()
    return command


def submits(submission: Submission) -> Iterator[Command]:
    """As many commands as the tasks need. All tasks are checked before the first is yielded."""
    batch: list[Command] = []
    total = 0
    for task in _new_tasks(submission):
        size = _wire.size(task)
        if batch and (len(batch) == _wire.MOST_ITEMS or total + size > _SUBMIT_BYTES):
            yield {"kind": "SUBMIT", "queue": submission.queue, "tasks": batch}
            batch, total = [], 0
        batch.append(task)
        total += size
    if batch:
        yield {"kind": "SUBMIT", "queue": submission.queue, "tasks": batch}


def release(
    resources: Sequence[str], token: int, cool_down: Duration | None, reason: str | None
) -> Command:
    command = _wire.about_lease("RELEASE", resources, token)
    command["coolDownMs"] = _arguments.millis("cool_down", 0 if cool_down is None else cool_down)
    if reason is not None and (line := _as_reason(reason)):
        command["reason"] = line
    return command


def under_shared_lease(command: Command) -> Command:
    """Refuses what a shared lease may not do, with the code that the coordinator would give."""
    if command["kind"] in ("WRITE", "DELETE") or "changes" in command:
        raise RefusedError("a shared lease cannot write; take an exclusive one", "FORBIDDEN")
    if command.get("coolDownMs"):
        raise RefusedError("a shared lease cannot be released with a cool-down", "INVALID")
    return {name: value for name, value in command.items() if name != "coolDownMs"}


def committed(outcome: Outcome) -> Committed:
    return Committed(versions=outcome["versions"], submitted=submitted([outcome]))


def submitted(outcomes: Sequence[Outcome]) -> Submitted:
    return Submitted(
        added=[name for outcome in outcomes for name in outcome.get("added", ())],
        existing=[name for outcome in outcomes for name in outcome.get("existing", ())],
    )


def _change(change: Change, member: str | None) -> Command:
    if not isinstance(change, Change):
        kind = type(change).__name__
        raise TypeError(f"changes must be a dict of values by key, or a list of Change, not {kind}")
    return _wire.record(resource=member) | change._fields


def _entry(resource: str | None, key: str, expected_version: int | None) -> Command:
    _arguments.check_text("each key", key)
    return _wire.record(resource=resource, key=key, expectedVersion=expected_version)


def _new_tasks(submission: Submission) -> list[Command]:
    tasks, delay, attempts = submission.tasks, submission.delay, submission.max_attempts
    # A string is iterable too, and each of its characters would become a task.
    if isinstance(tasks, str | bytes):
        raise TypeError(f"give a list of ids or a dict of values by id, not the one id {tasks!r}")
    terms = _wire.record(
        delayMs=None if delay is None else _arguments.millis("delay", delay), maxAttempts=attempts
    )
    if attempts is not None and not 1 <= attempts <= _MOST_ATTEMPTS:
        raise ValueError(f"max_attempts must be from 1 to {_MOST_ATTEMPTS}, not {attempts}")
    pairs = tasks.items() if isinstance(tasks, Mapping) else ((name, b"") for name in tasks)
    return [
        {"id": task_id(name), "value": _arguments.data(f"the value of {name!r}", value), **terms}
        for name, value in pairs
    ]


def task_id(name: str) -> str:
    _arguments.check_text("a task's id", name)
    if not name or "/" in name:
        raise ValueError(f"a task's id must not be empty or contain '/', but one is {name!r}")
    return name


def _within_limit(name: str, items: list[Command]) -> list[Command]:
    """The coordinator cannot even decode a list that is far too long, and so could not say why."""
    if len(items) > _wire.MOST_ITEMS:
        limit = f"a commit has at most {_wire.MOST_ITEMS} {name}, not {len(items)}"
        raise RefusedError(limit, "TOO_LARGE")
    return items


def _as_reason(text: str) -> str:
    """Any text as a valid reason: on one line, and cut after a whole character."""
    if not isinstance(text, str):
        raise TypeError(f"reason must be a str, not {type(text).__name__}")
    line = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+", " ", text).strip()
    return line.encode()[:_REASON_BYTES].decode(errors="ignore")
