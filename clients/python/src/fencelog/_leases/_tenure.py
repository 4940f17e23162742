"""A granted lease as its holder sees it. It has no I/O and no clock of its own."""

import copy
import os
import sys
import threading
from collections.abc import Sequence
from weakref import WeakSet

from fencelog._errors import LeaseLostError, LossReason, lost
from fencelog._model import LeaseState
from fencelog._protocol._wire import Outcome


class Tenure:
    """A granted lease's deadline and state. Thread-safe.

    The deadline counts from when the last confirmed command was first sent. The coordinator counts
    from when that command was appended, which is later, so the holder always gives up first. Each
    read of the state checks the deadline, so after a pause any thread detects the loss without
    waiting for the renewing thread to wake up.
    """

    def __init__(self, resources: Sequence[str], grant: Outcome, sent_at: float):
        remaining: float = grant["remainingMs"] / 1000
        self.grant = grant
        self.resources = tuple(resources)
        self.token: int = grant["token"]
        self.holder: str = grant.get("holder", "")
        self.shared: bool = grant.get("shared", False)
        self.subtree: bool = grant.get("subtree", False)
        self.ttl: float = grant["ttlMs"] / 1000
        self.sent_at = sent_at
        self.deadline = sent_at + remaining
        self.over = threading.Event()
        self._margin = min(self.ttl, remaining) / 4
        self._capped = remaining < self.ttl
        self._loss: LeaseLostError | None = None
        self._suspended = False
        self._loss_while_suspended: LeaseLostError | None = None
        self._lock = threading.RLock()
        self._is_inherited = False
        _tenures.add(self)

    @property
    def at_risk_from(self) -> float:
        return self.deadline - self._margin

    @property
    def loss(self) -> LeaseLostError | None:
        """A copy of the loss, if any, since an exception's traceback grows at each raise."""
        return copy.copy(self._loss)

    def state(self, now: float) -> LeaseState:
        with self._lock:
            if self._suspended:
                return LeaseState.RELEASED
            if not self.over.is_set() and now >= self.deadline:
                reason = LossReason.MAX_HOLD if self._capped else LossReason.NOT_RENEWED
                note = "a forked child's copy is never renewed" if self._is_inherited else None
                self.lose(lost(self.resources[0], self.token, reason, note))
            if self.over.is_set():
                return LeaseState.LOST if self._loss else LeaseState.RELEASED
            return LeaseState.AT_RISK if now >= self.at_risk_from else LeaseState.HELD

    def renewed(self, outcome: Outcome, sent_at: float, now: float) -> bool:
        """Returns whether it counts: a late answer must not revive a lease."""
        remaining = outcome["remainingMs"] / 1000
        with self._lock:
            if self.over.is_set() or now >= self.deadline:
                return False
            self._capped |= remaining < self.ttl
            self.deadline = max(self.deadline, sent_at + remaining)
            self._margin = max(self._margin, min(self.ttl, remaining) / 4)
            return True

    def lose(self, loss: LeaseLostError) -> None:
        with self._lock:
            if self._suspended:
                self._loss_while_suspended = self._loss_while_suspended or copy.copy(loss)
            elif not self.over.is_set():
                self._loss = copy.copy(loss)
                self.over.set()

    def suspend(self, now: float) -> bool:
        """Counts a held lease as released while the holder's own command may be ending it.

        A loss is set aside until `resume`, since it may be no more than that command's effect.
        Returns False, and does nothing, unless the lease is held.
        """
        with self._lock:
            held = self.state(now) in (LeaseState.HELD, LeaseState.AT_RISK)
            self._suspended |= held
            return held

    def resume(self, ended: bool, loss: LeaseLostError | None = None) -> None:
        with self._lock:
            self._suspended = False
            if ended:
                self.over.set()
            elif loss := loss or self._loss_while_suspended:
                self.lose(loss)

    def release(self, now: float) -> None:
        with self._lock:
            self.state(now)
            self.over.set()

    def was_lost_before_release(self, refusal: LeaseLostError, now: float) -> bool:
        """Whether a refused release shows an end that came before the work had stopped."""
        taken = refusal.reason in (LossReason.REVOKED, LossReason.TRANSFERRED)
        return refusal.reason is not LossReason.RELEASED and (taken or now < self.deadline)

    def inherit(self) -> None:
        """Makes a forked child's copy usable until the deadline that it had at the fork.

        Its locks may have been held by threads that the child does not have.
        """
        was_over = self.over.is_set()
        self._lock, self.over, self._is_inherited = threading.RLock(), threading.Event(), True
        if was_over:
            self.over.set()


def _inherit_all() -> None:
    for tenure in _tenures:
        tenure.inherit()


_tenures: WeakSet[Tenure] = WeakSet()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_inherit_all)
