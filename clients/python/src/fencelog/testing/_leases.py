"""The live leases and cool-downs, and what is remembered of the leases that have ended."""

import math
from dataclasses import dataclass

from fencelog._protocol._wire import Outcome
from fencelog.testing._claims import Claim, ClaimIndex, ancestors
from fencelog.testing._validation import Refusal

MEMORY = 15 * 60_000
"""For how many milliseconds a request or the end of a shared lease is remembered."""


@dataclass(eq=False)
class Lease:
    """A lease on one name, or the cool-down that follows one. Times are in milliseconds."""

    claim: Claim
    token: int
    holder: str
    ttl: int
    grace: int
    hold_until: float = math.inf
    renewed_at: int = 0
    awaits_holder: bool = False
    """Whether it was transferred, and has not been used yet."""
    is_cool_down: bool = False
    cause: str | None = None
    """Why it has ended, if it has."""
    ended_at: int = 0

    @property
    def deadline(self) -> int:
        return int(min(self.renewed_at + self.ttl, self.hold_until))

    @property
    def expires_at(self) -> int:
        return self.deadline + self.grace

    def renew(self, now: int) -> None:
        self.renewed_at, self.awaits_holder = now, False

    def state(self, now: int) -> str:
        if now >= self.deadline:
            return "GRACE"
        return "AT_RISK" if now >= self.renewed_at + self.ttl * 3 // 4 else "HELD"

    def describe(self, now: int) -> Outcome:
        terms = {"token": self.token, "ttlMs": self.ttl, "graceMs": self.grace}
        return terms | self.as_obstacle(self.claim.name, now)

    def as_obstacle(self, asked: str, now: int) -> Outcome:
        return obstacle(self.claim, self.holder, self.deadline - now, asked)


def obstacle(claim: Claim, holder: str, remaining: int, asked: str) -> Outcome:
    """The fields that describe a lease or waiter to someone who asked for the name `asked`."""
    elsewhere = {} if claim.name == asked else {"blockedBy": claim.name}
    return {"holder": holder, "remainingMs": max(0, remaining), **claim.flags, **elsewhere}


class Leases:
    def __init__(self) -> None:
        self.index: ClaimIndex[Lease] = ClaimIndex()
        self.last_ended: dict[str, Lease] = {}
        self._ended_subtrees: dict[str, Lease] = {}
        self._ended_shared: dict[tuple[str, int], Lease] = {}

    def live(self) -> list[Lease]:
        return [lease for lease in self.index if not lease.is_cool_down]

    def in_the_way_of(self, claim: Claim) -> Lease | None:
        return next(self.index.conflicts(claim), None)

    def exclusive(self, name: str) -> Lease | None:
        """The exclusive lease or the cool-down on this very name."""
        return next((lease for lease in self.index.on(name) if not lease.claim.shared), None)

    def root_for(self, name: str, token: int) -> str:
        """The name at which to check a token that is used on `name`, perhaps beneath a subtree."""
        for lease in self.index.conflicts(Claim(name)):
            if not lease.is_cool_down and (lease.token == token or not lease.claim.shared):
                return lease.claim.name
        return name

    def check_token(self, name: str, token: int, now: int) -> Lease:
        """The fencing check: returns the live lease on `name` with this token, or refuses."""
        for lease in self.index.on(name):
            if lease.token == token and not lease.is_cool_down:
                return lease
        shared = self._ended_shared.get((name, token))
        if shared and now < shared.ended_at + MEMORY:
            raise Refusal("LEASE_ENDED", cause=shared.cause, resource=name)
        live = self.in_the_way_of(Claim(name))
        known = [live] if live and not live.is_cool_down else []
        if not known or known[0].claim.shared:
            ended = [self.last_ended.get(name), *map(self._ended_subtrees.get, ancestors(name))]
            known += filter(None, ended)
        highest = max(known, key=lambda lease: lease.token, default=None)
        if highest and highest.token == token and highest.cause:
            raise Refusal("LEASE_ENDED", cause=highest.cause, resource=name)
        stale = highest and token < highest.token
        raise Refusal("STALE_TOKEN" if stale else "UNKNOWN_TOKEN", resource=name)

    def end(self, lease: Lease, cause: str, now: int) -> None:
        name = lease.claim.name
        self.index.remove(lease.claim, lease)
        lease.cause, lease.ended_at = cause, now
        if lease.is_cool_down:
            return
        if lease.claim.shared:
            self._ended_shared[name, lease.token] = lease
        elif lease.claim.subtree:
            self._ended_subtrees[name] = lease
        # Shared leases end in any order.
        if self.last_ended.get(name, lease).token <= lease.token:
            self.last_ended[name] = lease

    def forget(self, name: str) -> None:
        self.last_ended.pop(name, None)
        self._ended_subtrees.pop(name, None)
