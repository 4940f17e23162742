"""Who holds what, who is next, and what happens as time passes. Times are in milliseconds."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count

from fencelog._protocol import _wire
from fencelog._protocol._wire import Command, Outcome
from fencelog.testing._claims import Claim, ClaimIndex
from fencelog.testing._leases import Lease, Leases, obstacle
from fencelog.testing._tasks import Task, Tasks

_DEFAULT_TTL = 30_000
_DEFAULT_GRACE = 3_000
_WAITER_LAPSE = 10_000


@dataclass(eq=False)
class Request:
    """An acquire. One for a task has no claims."""

    command: Command
    claims: list[Claim]
    arrival: float = math.inf
    wait_until: int = 0


class Scheduler:
    def __init__(self) -> None:
        self.now = 0
        self.leases = Leases()
        self.tasks = Tasks()
        self.waiting: dict[str, Request] = {}
        """By ticket, in order of arrival."""
        self.awaited: ClaimIndex[Request] = ClaimIndex()
        self.decided: dict[str, list[Lease] | Outcome] = {}
        """For each ticket that waits no longer, its leases or its refusal."""
        self.notices: list[Outcome] = []
        """The losses of which the holders have not been told yet."""
        # Tokens have gaps, as positions in a log do, so that no test comes to rely on the next one.
        self._positions = count(3, 3)

    def pass_time(self, now: int) -> None:
        """Applies what has fallen due, in order. What it grants counts from `now`."""
        self.now = now
        self.serve()
        due = [event for event in self._events() if event[0] <= now]
        for _, happen in sorted(due, key=lambda event: event[0]):
            happen()
            self.serve()

    def next_due(self) -> float:
        return min((at for at, _ in self._events()), default=math.inf)

    def serve(self) -> None:
        """Grants to each waiter whose turn has come, and then gives out the tasks that are left."""
        while turn := next(self._turns(), None):
            self.leave(turn)
            self.grant(turn)
        for worker in [request for request in self.waiting.values() if not request.claims]:
            if self.start_task(worker):
                self.leave(worker)

    def in_the_way(self, request: Request) -> Outcome | None:
        """The refusal that names a lease or an earlier waiter, or None if it may be granted."""
        for claim in request.claims:
            if lease := self.leases.in_the_way_of(claim):
                blocker = lease.as_obstacle(claim.name, self.now)
                return _wire.refusal("HELD", resource=claim.name, **blocker)
            for ahead in self.awaited.conflicts(claim):
                if ahead.arrival < request.arrival and not self._waits_for(ahead, request):
                    its_claim = next(filter(claim.conflicts_with, ahead.claims))
                    left = min(ahead.wait_until - self.now, _WAITER_LAPSE)
                    blocker = obstacle(its_claim, ahead.command["holder"], left, claim.name)
                    return _wire.refusal("HELD", resource=claim.name, waiting=True, **blocker)
        return None

    def keeps(self, name: str) -> Outcome | None:
        """As `in_the_way`, for a task or a purge, which yield to every waiter."""
        return self.in_the_way(Request({}, [Claim(name)]))

    def join(self, request: Request) -> None:
        request.arrival = next(self._positions)
        request.wait_until = self.now + request.command["waitMs"]
        self.waiting[request.command["ticket"]] = request
        for claim in request.claims:
            self.awaited.add(claim, request)

    def leave(self, request: Request) -> None:
        del self.waiting[request.command["ticket"]]
        for claim in request.claims:
            self.awaited.remove(claim, request)

    def grant(self, request: Request) -> list[Lease]:
        command, token = request.command, next(self._positions)
        ttl, grace = command.get("ttlMs", _DEFAULT_TTL), command.get("graceMs", _DEFAULT_GRACE)
        hold_until = self.now + command.get("maxHoldMs", math.inf)
        granted = [
            Lease(claim, token, command["holder"], ttl, grace, hold_until, self.now)
            for claim in request.claims
        ]
        for lease in granted:
            self.leases.index.add(lease.claim, lease)
        if "ticket" in command:
            self.decided[command["ticket"]] = granted
        return granted

    def start_task(self, worker: Request) -> bool:
        """Grants the task that has been ready longest, of those that nothing keeps."""
        ready = self.tasks.of(worker.command["queue"], "READY")
        if task := next((task for task in ready if not self.keeps(task.resource)), None):
            task.attempts += 1
            self.tasks.move(task, "RUNNING")
            self.grant(Request(worker.command, [Claim(task.resource)]))
        return task is not None

    def end(self, lease: Lease, cause: str, reason: str | None = None, cool_down: int = 0) -> None:
        """Ends a lease or a cool-down. Its successor is let in by the next `serve`."""
        name = lease.claim.name
        self.leases.end(lease, cause, self.now)
        task = self.tasks.by_resource.get(name)
        if lease.is_cool_down:
            if task and task.attempts and task.ready_at == lease.deadline:
                self._make_ready(task)
            return
        if cause != "RELEASED":
            notice = {"kind": "ENDED", "resource": name, "token": lease.token, "cause": cause}
            self.notices.append(notice | ({"reason": reason} if reason else {}))
        if task and task.state == "RUNNING" and cause != "TRANSFERRED":
            self.tasks.end_attempt(task, lease, reason, cool_down, self.now)
            if task.ended_at is not None:
                return  # A task that has failed has nothing to cool down for.
        if cool_down:
            block = Lease(lease.claim, lease.token, "(cool-down)", cool_down, 0, is_cool_down=True)
            block.renewed_at = self.now
            self.leases.index.add(block.claim, block)

    def _turns(self) -> Iterator[Request]:
        return (each for each in self.waiting.values() if each.claims and not self.in_the_way(each))

    def _waits_for(self, waiter: Request, other: Request) -> bool:
        """Whether a waiter awaits an exclusive lease of the other's holder, and so lets it pass."""
        return any(
            lease.holder == other.command.get("holder") and not lease.claim.shared
            for claim in waiter.claims
            for lease in self.leases.index.conflicts(claim)
        )

    def _events(self) -> Iterator[tuple[int, Callable[[], None]]]:
        for lease in self.leases.index:
            yield lease.expires_at, partial(self._expire, lease)
        for task in self.tasks.delayed():
            yield task.ready_at, partial(self._make_ready, task)
        for request in self.waiting.values():
            yield request.wait_until, partial(self._lapse, request)

    def _expire(self, lease: Lease) -> None:
        self.end(lease, "MAX_HOLD" if lease.deadline == lease.hold_until else "EXPIRED")

    def _make_ready(self, task: Task) -> None:
        if task.state == "DELAYED":
            self.tasks.move(task, "READY")

    def _lapse(self, request: Request) -> None:
        if (ticket := request.command["ticket"]) in self.waiting:
            self.decided[ticket] = self.in_the_way(request) or _wire.refusal("HELD")
            self.leave(request)
