"""The life of one lease, shared by both clients and both transports."""

import asyncio
import weakref
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from functools import partial

from fencelog import _arguments
from fencelog._errors import (
    FencelogError,
    LeaseLostError,
    LossReason,
    UnavailableError,
    in_doubt,
    lost,
)
from fencelog._leases import _acquisition
from fencelog._leases._tenure import Tenure
from fencelog._leases._terms import Terms
from fencelog._model import LeaseState
from fencelog._protocol import _commits, _outcomes, _wire
from fencelog._protocol._wire import Command, Outcome
from fencelog._runtime import _clock
from fencelog._runtime._waiting import until
from fencelog._session import LONGEST_TIMEOUT, WORK_TIMEOUT, Session, log


class Keeper:
    """Acquires, renews and releases one lease.

    Its coroutines run on the session's loop. Its plain methods may be called from any thread.
    """

    tenure: Tenure
    """Set once `start` has returned."""

    def __init__(
        self,
        session: Session,
        terms: Terms,
        call: Callable[[Callable[[], object]], Awaitable[None]],
    ):
        """`call` runs a user's listener somewhere else than on the session's loop."""
        self.session = session
        self._worker: weakref.ref[object] | None = None
        self.interrupt: Callable[[], object] = lambda: None
        self._terms = terms
        self._call = call
        self._news = asyncio.Event()
        self._work_stopped = asyncio.Event()
        self._listening = asyncio.Lock()
        self._acquiring: asyncio.Future[None] | None = None
        self._keeping: asyncio.Future[None] | None = None
        self._ending: asyncio.Future[Outcome] | None = None
        self._release: asyncio.Future[Outcome] | None = None
        self._known_to_be_over = False
        self._ending_unanswered = False
        self._renew_at = 0.0

    @property
    def worker(self) -> object:
        """The thread or task that entered the lease's `with` block, while it exists.

        The reference is weak, since a cancelled task's traceback can keep a generator alive.
        """
        return self._worker() if self._worker else None

    @worker.setter
    def worker(self, worker: object) -> None:
        self._worker = None if worker is None else weakref.ref(worker)

    @property
    def was_entered(self) -> bool:
        return self._worker is not None

    async def start(self, adopted_token: int | None) -> None:
        if self.session.closing:
            raise FencelogError("the client is closed")
        self.session.tenants.add(self)
        self._acquiring = self.session.spawn(self._obtain(adopted_token))
        try:
            await self._acquiring
        except BaseException:
            self._abandon()
            raise

    def abandon(self) -> None:
        """Cancels the attempt because the caller has gone, and releases a grant that raced it."""
        self.session.soon(self._abandon)

    def ensure_held(self) -> None:
        if self.tenure.state(_clock.now()) in (LeaseState.LOST, LeaseState.RELEASED):
            raise self.tenure.loss or self._lost(LossReason.RELEASED)

    def lose(self, loss: LeaseLostError) -> None:
        self.tenure.lose(loss)
        self.session.soon(self._news.set)

    async def change(self, command: Command, request_id: str | None) -> Outcome:
        """Sends a write, delete, commit or release under this lease, and raises a refusal."""
        self.ensure_held()
        _arguments.check_request_id(request_id)
        if self.tenure.shared:
            command = _commits.under_shared_lease(command)
        if command["kind"] != "RELEASE" and "then" not in command:
            return self._accepted(command, await self.session.ask(command, request_id))
        if not self.tenure.suspend(_clock.now()):
            self.ensure_held()
        self._ending = self.session.farewell(self._end(command, request_id))
        return await asyncio.shield(self._ending)

    def stop_holding(self) -> bool:
        """Starts the release, and returns whether the caller can await `released`.

        Raises LeaseLostError if the lease was lost.
        """
        self.tenure.release(_clock.now())
        self.session.soon(self._send_release)
        if loss := self.tenure.loss:
            raise loss
        return not self.session.closing

    async def released(self) -> None:
        outcome = await asyncio.shield(self._send_release())
        if outcome["kind"] == "REFUSED":
            error = _outcomes.error(self._by_token("RELEASE"), outcome)
            if not isinstance(error, LeaseLostError):
                raise error
            if self.tenure.was_lost_before_release(error, _clock.now()):
                raise error

    async def evict(self, closer: object) -> None:
        if self._keeping is None:
            if self._acquiring:
                self._acquiring.cancel()
                await asyncio.wait([self._acquiring])
            return
        self.lose(self._lost(LossReason.CLIENT_CLOSED))
        if closer is not None and self.worker is closer:
            return  # The work is itself closing the client, so it goes on: the lease must expire.
        stopping = self._work_stopped.wait() if self.was_entered else asyncio.shield(self._keeping)
        with suppress(UnavailableError):
            await self.session.within(WORK_TIMEOUT, stopping)
            self._send_release()

    @property
    def _is_task(self) -> bool:
        return "attempt" in self.tenure.grant

    async def _obtain(self, adopted_token: int | None) -> None:
        terms = self._terms
        if terms.standing:
            self.tenure = await _acquisition.stand(self.session, terms.opening, terms.wait)
        elif adopted_token is None:
            self.tenure = await _acquisition.acquire(self.session, terms.opening, terms.wait)
        else:
            self.tenure = await _acquisition.adopt(self.session, terms.opening, adopted_token)
            self.tenure.holder = self.tenure.holder or terms.options.get("holder", "")
        self._keeping = self.session.spawn(self._keep())

    async def _end(self, command: Command, request_id: str | None) -> Outcome:
        """Sends a command that ends the suspended lease, unless it is refused."""
        patience = self.session.timeout
        if self._is_task:
            # Giving up while the lease lasts would throw the attempt's work away.
            patience = max(patience, min(self.tenure.deadline - _clock.now(), LONGEST_TIMEOUT))
        try:
            outcome = await self.session.ask(command, request_id, patience)
        except BaseException:
            self._ending_unanswered = True
            self.tenure.resume(False, in_doubt(self.tenure.resources[0], self.tenure.token))
            raise
        finally:
            self._news.set()
        refused = outcome["kind"] == "REFUSED"
        # A release that is refused for one member of a set has still released the others.
        if refused and isinstance(error := _outcomes.error(command, outcome), LeaseLostError):
            self.tenure.lose(error)
        self.tenure.resume(ended=not refused)
        if not refused:
            self._known_to_be_over = True
            self._send_release()
        return self._accepted(command, outcome)

    def _accepted(self, command: Command, outcome: Outcome) -> Outcome:
        try:
            return _outcomes.accepted(command, outcome)
        except LeaseLostError as loss:
            self._ended(loss)
            raise

    def _abandon(self) -> None:
        if self._keeping:
            self.tenure.release(_clock.now())
            if self._release is None and (queue := self._terms.opening.get("queue")):
                # Nobody has started on the task. Given back by its ticket, it was no attempt.
                ticket = self.tenure.grant["ticket"]
                withdrawal = _wire.checked("RELEASE", queue=queue, ticket=ticket)
                self._release = self.session.farewell(self.session.ask(withdrawal))
            self._send_release()
        elif self._acquiring:
            self._acquiring.cancel()
        self.session.tenants.discard(self)

    def _send_release(self) -> asyncio.Future[Outcome]:
        if self._release is None:
            self._release = self.session.farewell(self._release_if_needed())
        self._news.set()
        self._work_stopped.set()
        self.session.tenants.discard(self)
        return self._release

    async def _release_if_needed(self) -> Outcome:
        if self._ending and not self._ending.done():
            await asyncio.wait([self._ending])  # A release that overtook a commit would undo it.
        if self._known_to_be_over:
            return {"kind": "RELEASED"}
        tenure, release = self.tenure, self._by_token("RELEASE")
        if self._is_task and tenure.loss:
            # Otherwise a task that hangs would fail as RELEASED, with no word of why.
            release = _commits.release(tenure.resources, tenure.token, None, str(tenure.loss))
        return await self.session.ask(release)

    async def _keep(self) -> None:
        tenure = self.tenure
        with ExitStack() as watches:
            watches.enter_context(self.session.suspends.setting(self._news))
            for resource in tenure.resources:
                watches.enter_context(self.session.watching(resource, tenure.token, self._noticed))
            await self._renew_until_over()
        if loss := tenure.loss:
            if not self._ending_unanswered:  # Its sender gets an error, which must not be masked.
                self.interrupt()
            if loss.reason is not LossReason.CLIENT_CLOSED:
                log.warning("Lost a lease: %s", loss)
            if listener := self._terms.options.get("on_lost"):
                await self._tell(partial(listener, loss))
            if not self.was_entered and not self.session.closing:
                self.session.tenants.discard(self)

    async def _renew_until_over(self) -> None:
        tenure = self.tenure
        self._renew_at = tenure.sent_at + tenure.ttl / 3
        before = LeaseState.HELD
        while True:
            state = tenure.state(now := _clock.now())
            if tenure.over.is_set():
                return
            if now >= tenure.deadline:  # It is suspended, so the awaited answer decides its end.
                await until(self._news, tenure.ttl)
                continue
            listener = self._terms.options.get("on_at_risk")
            if listener and state is LeaseState.AT_RISK and before is LeaseState.HELD:
                self.session.spawn(self._tell(listener))
            before = before if state is LeaseState.RELEASED else state
            if now >= self._renew_at:
                # Each renewal is sent on schedule, even if the previous one is still unanswered.
                self.session.spawn(self._renew())
                self._renew_at = now + tenure.ttl / 3
            change_at = tenure.at_risk_from if state is LeaseState.HELD else tenure.deadline
            await until(self._news, min(self._renew_at, change_at) - now)

    async def _renew(self) -> None:
        renew = self._by_token("RENEW")
        sent_at = _clock.now()
        # Past the deadline, a retry could only prolong a lease that its holder has given up.
        patience = min(self.session.timeout, max(0.001, self.tenure.deadline - sent_at))
        try:
            outcome = _outcomes.accepted(renew, await self.session.ask(renew, timeout=patience))
            if "remainingMs" not in outcome:
                raise FencelogError("the answer has no remainingMs, so the deadline stays")
        except LeaseLostError as loss:
            self._ended(loss)
        except FencelogError as error:
            if not self.tenure.over.is_set():
                log.warning("Cannot renew the lease on %r: %s", self.tenure.resources[0], error)
            # Otherwise a renewal that fails fast would get only two tries in each TTL.
            self._renew_at = min(self._renew_at, _clock.now() + min(self.tenure.ttl / 10, 1.0))
        else:
            if self.tenure.renewed(outcome, sent_at, now := _clock.now()):
                self.session.renewed(now - sent_at)
        self._news.set()

    async def _tell(self, listener: Callable[[], object]) -> None:
        async with self._listening:
            await self._call(listener)

    def _noticed(self, notice: Outcome) -> None:
        self._ended(_outcomes.ended(notice["resource"], self.tenure.token, notice))

    def _ended(self, loss: LeaseLostError) -> None:
        """Records a loss that the coordinator reported. No release is sent: it would be refused."""
        self.lose(loss)
        # A set does still need a release, because its other members are still held.
        ending = self._ending and not self._ending.done()
        if (self.tenure.loss or ending) and len(self.tenure.resources) == 1:
            self._known_to_be_over = True

    def _lost(self, reason: LossReason) -> LeaseLostError:
        return lost(self.tenure.resources[0], self.tenure.token, reason)

    def _by_token(self, kind: str) -> Command:
        return _wire.about_lease(kind, self.tenure.resources, self.tenure.token)
