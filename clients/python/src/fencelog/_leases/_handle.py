"""What the blocking and the asyncio leases have in common."""

import sys
from typing import TypeVar

from typing_extensions import Self

from fencelog import _arguments
from fencelog._errors import FencelogError, LeaseLostError
from fencelog._leases._generators import GeneratorBlock, enclosing_generator
from fencelog._leases._keeper import Keeper
from fencelog._model import LeaseState
from fencelog._runtime import _clock
from fencelog._session import log


class Handle:
    """The parts of a lease's API that need no I/O. A handle is not tied to a thread or task."""

    def __init__(self, keeper: Keeper, member: str | None = None):
        self._keeper = keeper
        self._member = member
        self._generator: GeneratorBlock | None = None

    @property
    def resource(self) -> str:
        """The resource that reads and writes go to. For a set of several, choose it with `on`."""
        if self._member is None and len(self.resources) > 1:
            raise ValueError("this lease is on a set, so say which member: lease.on(resource)")
        return self._member or self.resources[0]

    @property
    def resources(self) -> tuple[str, ...]:
        """The names that were leased: for a subtree lease, its roots."""
        return self._keeper.tenure.resources

    @property
    def is_shared(self) -> bool:
        """Whether other shared leases may cover the same names. A shared lease cannot write."""
        return self._keeper.tenure.shared

    @property
    def is_subtree(self) -> bool:
        """Whether it also covers every name that begins with one of its resources and a slash."""
        return self._keeper.tenure.subtree

    def covers(self, resource: str) -> bool:
        """Whether the name is one of its resources or, for a subtree lease, beneath one."""
        _arguments.check_text("resource", resource)
        return resource in self.resources or (
            self.is_subtree and any(resource.startswith(f"{root}/") for root in self.resources)
        )

    def on(self, resource: str) -> Self:
        """The same lease, reading and writing a member of its set, or a name in its subtree."""
        # The coordinator would refuse such a write for its token, as if the lease were lost.
        if not self.covers(resource):
            raise ValueError(f"this lease does not cover {resource!r}: it is on {self._extent}")
        return type(self)(self._keeper, resource)

    @property
    def token(self) -> int:
        """The fencing token: higher than that of every earlier grant that conflicts with it."""
        return self._keeper.tenure.token

    @property
    def holder(self) -> str:
        return self._keeper.tenure.holder

    @property
    def state(self) -> LeaseState:
        return self._keeper.tenure.state(_clock.now())

    @property
    def is_held(self) -> bool:
        """Whether it is held or at risk. This can be out of date as soon as it is read."""
        return self.state in (LeaseState.HELD, LeaseState.AT_RISK)

    @property
    def remaining(self) -> float:
        """Seconds until the client counts the lease as lost, unless a renewal is confirmed."""
        return max(0.0, self._keeper.tenure.deadline - _clock.now()) if self.is_held else 0.0

    def ensure_held(self) -> None:
        """Raises LeaseLostError unless it is held. A cheap check to put between steps of work."""
        self._keeper.ensure_held()

    def _begin_block(self, worker: object) -> None:
        """Only `__enter__` and `__aenter__` may call this."""
        self._keeper.worker = worker
        if frame := enclosing_generator(sys._getframe(1)):
            self._generator = GeneratorBlock(frame, self._keeper.session)

    @property
    def _extent(self) -> str:
        first, *others = self.resources
        more = f" and {len(others)} more" if others else ""
        return f"{'the subtree ' if self.is_subtree else ''}{first!r}{more}"

    def __repr__(self) -> str:
        names = self._member or ", ".join(self.resources)
        flags = " shared" * self.is_shared + " subtree" * self.is_subtree
        return f"<{type(self).__name__} {names!r}{flags} token={self.token} {self.state.name}>"


class TaskHandle(Handle):
    """What a lease has in addition if it came from a queue."""

    @property
    def id(self) -> str:
        """The task's name within its queue."""
        return self.resource.rpartition("/")[2]

    @property
    def value(self) -> bytes:
        """What was submitted with the task."""
        return bytes(self._keeper.tenure.grant["value"])

    @property
    def text(self) -> str:
        """The value, decoded as UTF-8."""
        return self.value.decode()

    @property
    def attempt(self) -> int:
        """Which attempt this is, from 1."""
        return int(self._keeper.tenure.grant["attempt"])


def report_exit(failure: FencelogError, in_flight: BaseException | None) -> None:
    """Handles a failed release at the end of a `with` block.

    A lost lease is raised, unless the block is already raising. Any other failure is logged.
    """
    if not isinstance(failure, LeaseLostError):
        log.warning("A lease is left to expire: %s", failure)
    elif in_flight is None:
        raise failure


def stands_again(lease: Handle, loss: LeaseLostError) -> bool:
    """Whether a leader should compete again: its own lease was lost, and the client is open."""
    own = loss.token == lease.token and lease.covers(loss.resource)
    return own and not lease._keeper.session.closing


H = TypeVar("H", bound=Handle)


def take_entered(entered: list[H], worker: object) -> H:
    """Finds the lease whose block is ending, since several workers may share one request.

    A generator may end its block in another thread or task than the one in which it began, and
    one worker may take turns between generators. Only `__exit__` and `__aexit__` may call this.
    """
    leases = entered.copy()
    if len(leases) > 1:
        frame = enclosing_generator(sys._getframe(1))
        same = [each for each in leases if (each._generator and each._generator.frame) is frame]
        leases = same or leases
    lease = next((each for each in reversed(leases) if each._keeper.worker is worker), leases[0])
    entered.remove(lease)
    return lease
