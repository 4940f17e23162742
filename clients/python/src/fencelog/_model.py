"""The plain values of the public API.

Pickles and LangGraph checkpoints store a value with its module's name, so this module and
`_errors` must keep theirs. A field that is added later must be keyword-only, with a default.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime, timedelta
from enum import Enum
from typing import Any, TypeAlias, TypedDict

from fencelog._errors import LeaseLostError

Duration: TypeAlias = float | timedelta
"""Seconds, or a timedelta."""


class LeaseState(Enum):
    """Where a lease stands, by its holder's own clock. LOST and RELEASED are final."""

    HELD = "HELD"
    AT_RISK = "AT_RISK"
    LOST = "LOST"
    RELEASED = "RELEASED"


class HandOverOptions(TypedDict, total=False):
    """The keyword arguments that any lease takes, even one whose terms a transfer has set."""

    wait: Duration
    """How long to wait for it; `math.inf` for ever. Default: not at all."""
    on_at_risk: Callable[[], object]
    """Called when three quarters of the TTL have passed without a confirmed renewal."""
    on_lost: Callable[[LeaseLostError], object]
    """Called once if the lease is lost."""


class LeaseOptions(HandOverOptions, total=False):
    """The keyword arguments with which a lease is asked for."""

    ttl: Duration
    """How long a grant or renewal lasts. Default: the namespace's, normally 30 s."""
    grace: Duration
    """How long after the TTL the resource is still kept from others. Normally 3 s."""
    max_hold: Duration
    """The longest that renewals can keep the lease after its grant, for work that may hang."""
    holder: str
    """A label that others see. Default: pid@host."""


@dataclass(frozen=True)
class Entry:
    """A stored value. Its version counts up from 1."""

    value: bytes
    version: int
    token: int
    """The token of the lease under which the entry was written."""

    @property
    def text(self) -> str:
        """The value, decoded as UTF-8."""
        return self.value.decode()


@dataclass(frozen=True)
class ResourceStatus:
    """Who holds a resource, and how many wait for it."""

    state: str
    """FREE, HELD, AT_RISK or GRACE."""
    token: int
    """The token of the lease that is described, or else the highest granted for it, or 0."""
    holder: str | None
    remaining: float
    """Seconds until the lease's deadline."""
    waiters: int
    _: KW_ONLY
    shared: bool = False
    """Whether the lease is shared. Of several, the newest is described."""
    subtree: bool = False
    blocked_by: str | None = None
    """The lease's own resource, if it is a subtree above the one that was asked about."""


@dataclass(frozen=True)
class Observation:
    """What a follower sees of a resource."""

    holder: str | None
    """None unless there is an exclusive lease on this very name."""
    token: int
    """The highest token granted, or 0. An entry with a lower token is from an earlier lease."""
    entries: Mapping[str, Entry]
    """Those of the observed keys that exist."""


@dataclass(frozen=True, kw_only=True)
class Submitted:
    """What became of some submitted tasks."""

    added: list[str]
    """The ids that were new."""
    existing: list[str]
    """The ids that the queue had already, in any state, and that were left alone."""


@dataclass(frozen=True, kw_only=True)
class Committed:
    """What a commit did."""

    versions: list[int]
    """Each changed entry's new version, in the order of the changes."""
    submitted: Submitted


@dataclass(frozen=True, kw_only=True)
class TaskCounts:
    """How many of a queue's tasks are in each state."""

    ready: int
    delayed: int
    running: int
    finished: int
    failed: int


@dataclass(frozen=True, kw_only=True)
class TaskInfo:
    """A task as it stands."""

    id: str
    state: str
    """ready, delayed, running, finished or failed."""
    value: bytes
    attempts: int
    """How many attempts have begun."""
    max_attempts: int
    delay: float | None
    """Seconds until a delayed task is ready."""
    holder: str | None
    """The holder of its present attempt, or else of its last."""
    cause: str | None
    """How its last unfinished attempt ended, such as RELEASED or EXPIRED."""
    reason: str | None
    """The reason that was given for that ending."""
    ended_at: datetime | None
    """When it finished or failed."""

    @property
    def text(self) -> str:
        """The value, decoded as UTF-8."""
        return self.value.decode()


@dataclass(frozen=True, kw_only=True)
class EntryInfo(Entry):
    """An entry, with its resource and key."""

    resource: str
    key: str


@dataclass(frozen=True, kw_only=True)
class LeaseInfo:
    """A live lease as it stands. Its times are in seconds."""

    resource: str
    state: str
    """HELD, AT_RISK or GRACE."""
    token: int
    holder: str
    principal: str
    remaining: float
    ttl: float
    grace: float
    waiters: int
    shared: bool
    subtree: bool


@dataclass(frozen=True)
class Kafka:
    """Where to publish straight to the topics, in place of HTTP. Needs `fencelog[kafka]`."""

    brokers: str | Sequence[str] | Mapping[str, Any] = field(repr=False)
    """Bootstrap servers, or a whole confluent-kafka configuration."""
    schema_registry: str | Sequence[str] | Mapping[str, Any] = field(repr=False)
    """The registry's URL or URLs, or a whole SchemaRegistryClient configuration."""
    _: KW_ONLY
    namespace: str = "fencelog"
    principal: str = ""
    """Who may use this client's leases."""
