"""The tasks of all queues, and their passage through their states."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from fencelog._protocol._lists import TASK_STATES
from fencelog._protocol._wire import Command, Outcome
from fencelog.testing._leases import Lease

_DEFAULT_MAX_ATTEMPTS = 5


@dataclass(eq=False)
class Task:
    queue: str
    id: str
    value: bytes
    max_attempts: int
    state: str = "READY"
    attempts: int = 0
    ready_at: int = 0
    ended_at: int | None = None
    holder: str | None = None
    cause: str | None = None
    reason: str | None = None

    @property
    def resource(self) -> str:
        return f"{self.queue}/{self.id}"


class Tasks:
    def __init__(self) -> None:
        self.by_resource: dict[str, Task] = {}
        # By state and queue. The innermost dict serves as a set that keeps the order of arrival.
        self._places: dict[str, defaultdict[str, dict[Task, None]]] = {
            state.upper(): defaultdict(dict) for state in TASK_STATES
        }

    def running(self, resource: str) -> Task | None:
        task = self.by_resource.get(resource)
        return task if task and task.state == "RUNNING" else None

    def of(self, queue: str, state: str) -> Iterator[Task]:
        """A queue's tasks in one state, in the queue's order."""
        tasks = self._places[state][queue]
        return iter(sorted(tasks, key=lambda task: task.ready_at) if state == "DELAYED" else tasks)

    def delayed(self) -> Iterator[Task]:
        return (task for tasks in self._places["DELAYED"].values() for task in tasks)

    def counts(self, queue: str) -> dict[str, int]:
        return {state: len(self._places[state.upper()][queue]) for state in TASK_STATES}

    def submit(self, submission: Command, now: int) -> Outcome:
        outcome: Outcome = {"added": [], "existing": []}
        for new in submission["tasks"]:
            attempts = new.get("maxAttempts", _DEFAULT_MAX_ATTEMPTS)
            task = Task(submission["queue"], new["id"], new["value"], attempts)
            is_new = self.by_resource.setdefault(task.resource, task) is task
            outcome["added" if is_new else "existing"].append(task.id)
            if is_new:
                self.enqueue(task, new.get("delayMs", 0), now)
        return outcome

    def enqueue(self, task: Task, delay: int, now: int) -> None:
        task.ready_at, task.ended_at = now + delay, None
        self.move(task, "DELAYED" if delay else "READY")

    def conclude(self, task: Task, state: str, lease: Lease, now: int) -> None:
        task.holder, task.ended_at = lease.holder, now
        self.move(task, state)

    def end_attempt(
        self, task: Task, lease: Lease, reason: str | None, cool_down: int, now: int
    ) -> None:
        task.holder, task.cause, task.reason = lease.holder, lease.cause, reason
        if task.attempts < task.max_attempts:
            self.enqueue(task, cool_down, now)
        else:
            self.conclude(task, "FAILED", lease, now)

    def move(self, task: Task, state: str) -> None:
        self._places[task.state][task.queue].pop(task, None)
        self._places[state][task.queue][task] = None
        task.state = state

    def remove(self, task: Task) -> None:
        del self.by_resource[task.resource], self._places[task.state][task.queue][task]
