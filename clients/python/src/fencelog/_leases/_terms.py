"""What a caller asks for, checked before anything is sent."""

import math
import os
import socket
from dataclasses import dataclass, replace
from typing import cast

from fencelog import _arguments
from fencelog._model import HandOverOptions, LeaseOptions
from fencelog._protocol import _wire
from fencelog._protocol._wire import Command

_SET_BY_TRANSFER = {"ttl", "grace", "max_hold", "shared", "subtree"}


@dataclass(frozen=True)
class Terms:
    opening: Command
    """The command that acquires, without its ticket."""
    options: LeaseOptions
    wait: float
    standing: bool = False
    """Whether to ask until it is granted, through outages and full queues."""

    def as_candidate(self) -> "Terms":
        if "wait" in self.options:
            raise TypeError("a candidate for leader waits without limit, so it takes no wait")
        if "shared" in self.opening:
            raise TypeError("a leader's lease cannot be shared, since every candidate would lead")
        return replace(self, wait=_arguments.seconds("wait", math.inf), standing=True)


def handed_to(holder: str, options: HandOverOptions) -> Terms:
    if fixed := sorted(options.keys() & _SET_BY_TRANSFER):
        raise TypeError(f"a lease that is handed over has the transfer's {fixed[0]}")
    if not holder:
        raise ValueError("name the holder that the lease is handed to")
    return of({"kind": "ACQUIRE_HANDED"}, cast(LeaseOptions, {**options, "holder": holder}))


def of_task(queue: str, options: LeaseOptions) -> Terms:
    if flags := sorted(options.keys() & {"shared", "subtree"}):
        raise TypeError(f"a task is leased to one worker under one name, so it takes no {flags[0]}")
    return of({"kind": "ACQUIRE_TASK", "queue": queue}, options)


def of(asking: Command, options: LeaseOptions) -> Terms:
    """The terms for an acquire command that so far says only what it covers."""
    # A misspelt option would otherwise be ignored.
    if unknown := sorted(options.keys() - LeaseOptions.__optional_keys__):
        known = ", ".join(LeaseOptions.__annotations__)
        raise TypeError(f"a lease has no option {unknown[0]!r}; it has {known}")
    opening = _wire.checked(
        **asking,
        holder=options.get("holder") or f"{os.getpid()}@{socket.gethostname()}",
        **_wire.terms(options.get("ttl"), options.get("grace"), options.get("max_hold")),
    )
    return Terms(opening, options, _arguments.seconds("wait", options.get("wait", 0)))
