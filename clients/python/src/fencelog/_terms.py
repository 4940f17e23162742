"""What a caller asks for, checked before anything is sent."""

import math
import os
import socket
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import cast

from fencelog import _wire
from fencelog._model import HandOverOptions, LeaseOptions
from fencelog._wire import Command

_SET_BY_TRANSFER = {"ttl", "grace", "max_hold"}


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
        return replace(self, wait=_wire.seconds("wait", math.inf), standing=True)


def one(resource: str, options: LeaseOptions) -> Terms:
    return _terms(_wire.command("ACQUIRE", resource), options)


def any_of(resources: Iterable[str], unless_key: str | None, options: LeaseOptions) -> Terms:
    asking = _wire.checked("ACQUIRE_ANY", resources=_names(resources), unlessKey=unless_key)
    return _terms(asking, options)


def all_of(resources: Iterable[str], options: LeaseOptions) -> Terms:
    return _terms(_wire.checked("ACQUIRE_ALL", resources=_names(resources)), options)


def handed_to(holder: str, options: HandOverOptions) -> Terms:
    if fixed := sorted(options.keys() & _SET_BY_TRANSFER):
        raise TypeError(f"a lease that is handed over has the transfer's {fixed[0]}")
    if not holder:
        raise ValueError("name the holder that the lease is handed to")
    return _terms({"kind": "ACQUIRE_HANDED"}, cast(LeaseOptions, {**options, "holder": holder}))


def _names(resources: Iterable[str]) -> list[str]:
    # A string is iterable too, and each of its characters would become a resource.
    if isinstance(resources, str | bytes):
        raise TypeError(f"give a list of names, not the one name {resources!r}")
    return list(resources)


def _terms(asking: Command, options: LeaseOptions) -> Terms:
    # A misspelt option would otherwise be ignored.
    if unknown := sorted(options.keys() - LeaseOptions.__optional_keys__):
        known = ", ".join(LeaseOptions.__annotations__)
        raise TypeError(f"a lease has no option {unknown[0]!r}; it has {known}")
    opening = _wire.checked(
        **asking,
        holder=options.get("holder") or f"{os.getpid()}@{socket.gethostname()}",
        **_wire.terms(options.get("ttl"), options.get("grace"), options.get("max_hold")),
    )
    return Terms(opening, options, _wire.seconds("wait", options.get("wait", 0)))
