"""The server's answer to each command that the Python clients send.

The tests run the same cases here and on a real server, and compare the two on random commands.
"""

from collections.abc import Callable
from contextlib import suppress

from fencelog._protocol import _wire
from fencelog._protocol._wire import Command, Outcome
from fencelog.testing import _validation
from fencelog.testing._claims import Claim
from fencelog.testing._entries import Entries
from fencelog.testing._leases import MEMORY, Lease
from fencelog.testing._scheduler import Request, Scheduler
from fencelog.testing._tasks import Task
from fencelog.testing._validation import Refusal, invalid, resources

_ACCEPTED = {"kind": "ACCEPTED"}


class Rules(Scheduler):
    """It has no clock and no lock. A list always comes as one page."""

    def __init__(self) -> None:
        super().__init__()
        self.epoch = 0
        """The Unix time, in milliseconds, at which `now` was 0."""
        self._entries = Entries()
        self._replies: dict[str, tuple[Command, Outcome, int]] = {}
        self._handlers: dict[str, Callable[[Command], Outcome]] = {
            "ACQUIRE": self._acquire,
            "ACQUIRE_ALL": self._acquire,
            "ACQUIRE_ANY": self._acquire_any,
            "ACQUIRE_HANDED": self._acquire_handed,
            "ACQUIRE_TASK": self._acquire_task,
            "RENEW": self._renew,
            "RELEASE": self._release,
            "REVOKE": self._revoke,
            "TRANSFER": self._transfer,
            "INSPECT": self._inspect,
            "READ": self._read,
            "WRITE": self._write,
            "DELETE": self._write,
            "COMMIT": self._commit,
            "SUBMIT": lambda command: self.tasks.submit(command, self.now),
            "RETRY": self._retry,
            "PURGE": self._purge,
            "LIST_ENTRIES": self._list_entries,
            "LIST_LEASES": self._list_leases,
            "LIST_TASKS": self._list_tasks,
        }

    def decide(self, command: Command, request_id: str | None = None) -> Outcome:
        """A waiter gets QUEUED, and learns what became of it by repeating its command."""
        if request_id in self._replies:
            first, outcome, decided_at = self._replies[request_id]
            if self.now < decided_at + MEMORY:
                return outcome if first == command else _wire.refusal("REQUEST_ID_REUSED")
        if command["kind"] not in self._handlers:
            raise _validation.unsupported(command["kind"])
        try:
            _validation.check(command)
            is_acquire = command["kind"].startswith("ACQUIRE")
            repeated = self._answer(command["ticket"]) if is_acquire else None
            outcome = _ACCEPTED | (repeated or self._handlers[command["kind"]](command))
        except Refusal as refusal:
            outcome = refusal.outcome
        self.serve()
        if request_id is not None:
            self._replies[request_id] = command, outcome, self.now
        return outcome

    def _answer(self, ticket: str) -> Outcome:
        """What became of a ticket, whose leases this renews. It is empty for a new ticket."""
        if ticket in self.waiting:
            return {"kind": "QUEUED"}
        decision = self.decided.get(ticket, {})
        if not isinstance(decision, list):
            return decision
        for lease in decision:
            if lease.cause:
                raise Refusal("LEASE_ENDED", cause=lease.cause, resource=lease.claim.name)
        for lease in decision:
            lease.renew(self.now)
        name = decision[0].claim.name
        task = self.tasks.running(name)
        attempt = {"attempt": task.attempts, "value": task.value} if task else {}
        return decision[0].describe(self.now) | {"resource": name} | attempt

    def _acquire(self, command: Command) -> Outcome:
        request = Request(command, _claims(command))
        if not (refusal := self.in_the_way(request)):
            self.grant(request)
        elif command.get("waitMs"):
            self.join(request)
        else:
            return refusal
        return self._answer(command["ticket"])

    def _acquire_any(self, command: Command) -> Outcome:
        refusals = []
        for claim in _claims(command):
            if "unlessKey" in command and self._entries.find(claim.name, command["unlessKey"]):
                continue
            if not (refusal := self.in_the_way(request := Request(command, [claim]))):
                self.grant(request)
                return self._answer(command["ticket"])
            refusals.append(refusal)
        finished = _wire.refusal("FINISHED")
        return min(refusals, key=lambda refusal: refusal["remainingMs"], default=finished)

    def _acquire_handed(self, command: Command) -> Outcome:
        for lease in sorted(self.leases.live(), key=lambda lease: lease.token):
            is_unclaimed = lease.awaits_holder and self.now < lease.hold_until
            if is_unclaimed and lease.holder == command["holder"]:
                self.decided[command["ticket"]] = [lease]
                return self._answer(command["ticket"])
        raise Refusal("NOT_FOUND")

    def _acquire_task(self, command: Command) -> Outcome:
        if not self.start_task(worker := Request(command, [])):
            if not command.get("waitMs"):
                counts = self.tasks.counts(command["queue"])
                unfinished = counts["ready"] + counts["delayed"] + counts["running"]
                raise Refusal("HELD" if unfinished else "FINISHED")
            self.join(worker)
        return self._answer(command["ticket"])

    def _held(self, command: Command) -> list[Lease]:
        token = command["token"]
        return [self.leases.check_token(name, token, self.now) for name in resources(command)]

    def _renew(self, command: Command) -> Outcome:
        for lease in (held := self._held(command)):
            lease.renew(self.now)
        return held[0].describe(self.now)

    def _release(self, command: Command) -> Outcome:
        """Releases what is left of a set, and refuses if a member had been lost."""
        if "ticket" in command:
            return self._withdraw(command)
        cool_down, refusals = command.get("coolDownMs", 0), []
        for name in resources(command):
            try:
                lease = self.leases.check_token(name, command["token"], self.now)
                if cool_down and lease.claim.shared:
                    raise invalid("a shared lease cannot be released with a cool-down")
                self.end(lease, "RELEASED", command.get("reason"), cool_down)
            except Refusal as refusal:
                refusals.append(refusal.outcome)
        return refusals[0] if refusals else {"token": command["token"]}

    def _withdraw(self, command: Command) -> Outcome:
        if waiter := self.waiting.get(ticket := command["ticket"]):
            self.leave(waiter)
        decision = self.decided.setdefault(ticket, _wire.refusal("LEASE_ENDED", cause="RELEASED"))
        for lease in decision if isinstance(decision, list) else ():
            if lease.cause:
                continue
            if "queue" in command and (task := self.tasks.running(lease.claim.name)):
                task.attempts -= 1  # Its worker has not started on it.
                self.tasks.move(task, "READY")
            self.end(lease, "RELEASED")
        return {}

    def _replaced(self, command: Command) -> Lease | None:
        if "ifToken" in command:
            return self.leases.check_token(command["resource"], command["ifToken"], self.now)
        return self.leases.exclusive(command["resource"])

    def _revoke(self, command: Command) -> Outcome:
        if lease := self._replaced(command):
            self.end(lease, "REVOKED", command.get("reason"))
            return {"token": lease.token}
        if self.leases.index.on(command["resource"]):
            raise invalid("revoking a shared lease needs ifToken")
        raise Refusal("NOT_FOUND")

    def _transfer(self, command: Command) -> Outcome:
        claim = Claim(command["resource"])
        if (old := self._replaced(command)) and not old.claim.shared:
            claim = old.claim
            self.end(old, "TRANSFERRED", command.get("reason"))
        elif other := self.leases.in_the_way_of(claim):
            raise Refusal("HELD", **other.as_obstacle(claim.name, self.now))
        [lease] = self.grant(Request(command, [claim]))
        lease.awaits_holder = True
        return lease.describe(self.now)

    def _inspect(self, command: Command) -> Outcome:
        name = command["resource"]
        status: Outcome = {"state": "FREE", "waiters": len(self.awaited.on(name))}
        if ended := self.leases.last_ended.get(name):
            status["token"] = ended.token
        if lease := self.leases.in_the_way_of(Claim(name)):
            status |= {"state": "HELD"} | lease.as_obstacle(name, self.now)
            if not lease.is_cool_down:
                status["token"] = lease.token
                status["state"] = "HELD" if lease.claim.shared else lease.state(self.now)
        return status

    def _read(self, command: Command) -> Outcome:
        return self._entries.find(command["resource"], command["key"]) or _wire.refusal("NOT_FOUND")

    def _write(self, command: Command) -> Outcome:
        name, token = command["resource"], command["token"]
        try:
            lease = self.leases.check_token(self.leases.root_for(name, token), token, self.now)
        except Refusal as refusal:
            return refusal.outcome | {"resource": name}
        _require_exclusive(lease)
        self._entries.check(name, command)
        lease.awaits_holder = False
        return {"version": self._entries.apply(name, command, token)}

    def _commit(self, command: Command) -> Outcome:
        held = self._held(command)
        first, then = held[0].claim.name, command.get("then")
        finished = self.tasks.running(first) if then == "FINISH" else None
        if then == "FINISH" and not finished:
            raise invalid("only a lease that was acquired from a queue can finish a task")
        changes = [(each.get("resource", first), each) for each in command.get("changes", ())]
        for index, (name, change) in enumerate(changes):
            if not any(lease.claim.covers(name) for lease in held):
                raise _validation.not_covered(index)
            _require_exclusive(held[0])
            self._entries.check(name, change, resource=name, change=index)

        outcome = {"versions": [self._entries.apply(*each, command["token"]) for each in changes]}
        if "submit" in command:
            outcome |= self.tasks.submit(command["submit"], self.now)
        if finished:
            self.tasks.conclude(finished, "FINISHED", held[0], self.now)
        for lease in held:
            lease.awaits_holder = False
            if then:
                self.end(lease, "RELEASED")
        return outcome

    def _retry(self, command: Command) -> Outcome:
        if not (task := self.tasks.by_resource.get(command["resource"])):
            raise Refusal("NOT_FOUND")
        if (state := task.state.lower()) != "failed":
            raise invalid(f"only a failed task can be retried, and this one is {state}")
        task.attempts = 0
        self.tasks.enqueue(task, 0, self.now)
        return {}

    def _purge(self, command: Command) -> Outcome:
        before = command.get("finishedBefore")
        if "resource" in command:
            return {"purged": int(self._purge_one(command["resource"], before))}
        purged = 0
        for name in {*self.leases.last_ended, *self._entries.by_resource}:
            with suppress(Refusal):
                purged += name.startswith(command["prefix"]) and self._purge_one(name, before)
        return {"purged": purged}

    def _purge_one(self, name: str, before: int | None) -> bool:
        if refusal := self.keeps(name):
            raise Refusal(**refusal)
        task = self.tasks.by_resource.get(name)
        if task:
            if task.ended_at is None:
                message = "only a task that has finished or failed can be purged, and this one is"
                raise Refusal("HELD", message=f"{message} {task.state.lower()}")
            if before is not None and self.epoch + task.ended_at >= before:
                return False
            self.tasks.remove(task)
        elif before is not None:
            return False
        existed = name in self.leases.last_ended or name in self._entries.by_resource
        self.leases.forget(name)
        self._entries.by_resource.pop(name, None)
        return existed

    def _list_entries(self, command: Command) -> Outcome:
        return {"entries": list(self._entries.listed(command["prefix"], command.get("key")))}

    def _list_leases(self, command: Command) -> Outcome:
        if "resource" in command:
            found = list(self.leases.index.conflicts(*_claims(command)))
        else:
            found = [
                each for each in self.leases.index if each.claim.name.startswith(command["prefix"])
            ]
        found.sort(key=lambda lease: (lease.claim.name, lease.token))
        return {"leases": [self._lease_info(lease) for lease in found if not lease.is_cool_down]}

    def _lease_info(self, lease: Lease) -> Outcome:
        return lease.describe(self.now) | {
            "resource": lease.claim.name,
            "state": lease.state(self.now),
            "principal": "",
            "waiters": len(self.awaited.on(lease.claim.name)),
        }

    def _list_tasks(self, command: Command) -> Outcome:
        queue = command["queue"]
        if "state" in command:
            tasks = list(self.tasks.of(queue, command["state"]))
        else:
            tasks = [task for task in self.tasks.by_resource.values() if task.queue == queue]
            tasks.sort(key=lambda task: task.id)
        return {"tasks": list(map(self._task_info, tasks)), "counts": self.tasks.counts(queue)}

    def _task_info(self, task: Task) -> Outcome:
        attempt = self.leases.exclusive(task.resource) if task.state == "RUNNING" else None
        info = {
            "id": task.id,
            "state": task.state,
            "value": task.value,
            "attempts": task.attempts,
            "maxAttempts": task.max_attempts,
            "delayMs": task.ready_at - self.now if task.state == "DELAYED" else None,
            "holder": attempt.holder if attempt else task.holder,
            "cause": task.cause,
            "reason": task.reason,
            "endedAt": None if task.ended_at is None else self.epoch + task.ended_at,
        }
        return {field: value for field, value in info.items() if value is not None}


def _claims(command: Command) -> list[Claim]:
    return [Claim(name, "shared" in command, "subtree" in command) for name in resources(command)]


def _require_exclusive(lease: Lease) -> None:
    if lease.claim.shared:
        raise Refusal("FORBIDDEN", message="a shared lease cannot write")
