"""The first half of a lease's life: asking, waiting in the queue and confirming the grant."""

import asyncio
import math
from collections.abc import Sequence
from random import uniform
from uuid import uuid4

from fencelog._errors import (
    BusyError,
    FencelogError,
    LeaseLostError,
    LossReason,
    UnavailableError,
    lost,
)
from fencelog._leases._tenure import Tenure
from fencelog._protocol import _outcomes, _wire
from fencelog._protocol._wire import Command, Outcome
from fencelog._runtime import _clock
from fencelog._runtime._waiting import until
from fencelog._session import Session, log

_KEEP_ALIVE = 10 / 3
_NOTICE_ALLOWANCE = 0.25
# If a ticket ended with one of these causes, the caller never got a lease under it, so it is safe
# to ask again with a new ticket.
_MISSED = {"UNCONFIRMED", "EXPIRED", "RELEASED"}


async def acquire(session: Session, opening: Command, wait: float) -> Tenure:
    """Returns a lease with at least half its time left. On failure, no ticket is left active."""
    await session.connect()
    wait_ends = _clock.now() + wait
    is_set = opening["kind"] == "ACQUIRE_ALL"
    queues = opening["kind"] in ("ACQUIRE", "ACQUIRE_TASK") or (is_set and wait > 0)
    while True:
        asking = opening | {"ticket": uuid4().hex}
        attempt = (_queue if queues else _poll)(session, asking, wait_ends)
        patience = max(0.001, wait_ends + session.timeout - _clock.now())
        try:
            result = await session.within(patience, attempt)
        except BaseException:
            _withdraw(session, asking)
            raise
        if isinstance(result, Tenure):
            return result
        if is_set and queues and result["code"] == "INVALID":
            # Sets do not queue under rule version 1. Any other cause refuses the poll too.
            queues = False
            continue
        if is_set and result["code"] in ("LEASE_ENDED", "UNKNOWN_TICKET"):
            _withdraw(session, asking)  # Only a part of the set may have ended.
        if "queue" in opening and wait and result["code"] == "FINISHED":
            result = _wire.refusal("HELD")  # Only a request at the very end of a wait gets this.
        if queues and wait and result["code"] == "HELD":
            _withdraw(session, asking)  # A poll that was delayed could still queue the ticket.
            if wait_ends - _clock.now() > _NOTICE_ALLOWANCE:
                log.warning(
                    "Lost a place in the queue of %r; joining again", _wire.subject(opening)
                )
                await asyncio.sleep(_NOTICE_ALLOWANCE)
                continue
            if "holder" not in result and "queue" not in opening:
                # A server that ends a wait ahead of a slow log names nobody, so ask once more.
                wait, wait_ends = 0, _clock.now()
                continue
        # UNKNOWN_TICKET, or a cause in _MISSED, leads to a new attempt. If the wait is over, that
        # attempt does not queue, and its refusal names the current holder.
        if result["code"] != "UNKNOWN_TICKET" and result.get("cause") not in _MISSED:
            raise _outcomes.error(opening, result)


async def stand(session: Session, opening: Command, wait: float) -> Tenure:
    """Acquires for leader election, retrying through contention, lost grants and outages.

    Other errors, such as bad input or a wrong address, are raised.
    """
    await session.connect()
    while True:
        try:
            return await acquire(session, opening, wait)
        except (BusyError, LeaseLostError, UnavailableError) as setback:
            log.warning("Standing for leader again: %s", setback)
            await asyncio.sleep(uniform(0.5, 1))


async def adopt(session: Session, opening: Command, token: int) -> Tenure:
    if opening["kind"] not in ("ACQUIRE", "ACQUIRE_ALL"):
        raise TypeError("to adopt a token, name its resources with lease() or lease_all_of()")
    if flags := sorted(opening.keys() & {"shared", "subtree"}):
        raise TypeError(f"an adopted lease keeps its extent, so leave out {flags[0]}")
    await session.connect()
    resources = opening["resources"] if "resources" in opening else [opening["resource"]]
    renew = _wire.about_lease("RENEW", resources, token)
    sent_at = _clock.now()
    grant = await session.demand(renew) | {"token": token}
    confirming = _confirm(session, resources, grant, sent_at)
    result = await session.within(session.timeout, confirming)
    if isinstance(result, Tenure):
        return result
    raise _outcomes.error(renew, result)


def _withdraw(session: Session, asking: Command) -> None:
    session.farewell(session.ask(_by_ticket("RELEASE", asking)))


def _by_ticket(kind: str, asking: Command) -> Command:
    names = ("resource", "resources", "queue", "ticket")
    return {"kind": kind} | {name: asking[name] for name in names if name in asking}


async def _poll(session: Session, asking: Command, wait_ends: float) -> Tenure | Outcome:
    """As `_queue`, for an acquire that cannot queue: polls, with a growing pause."""
    began = _clock.now()
    while True:
        sent_at = _clock.now()
        outcome = await session.ask(asking, timeout=max(0.0, wait_ends - sent_at) + session.timeout)
        now = _clock.now()
        if outcome.get("code") not in ("HELD", "NOT_FOUND") or now >= wait_ends:
            break
        pause = min(max((now - began) / 4, 0.01), 2.0) * uniform(0.5, 1.0)
        await asyncio.sleep(min(pause, wait_ends - now))
    return await _take(session, asking, outcome, sent_at)


async def _queue(session: Session, asking: Command, wait_ends: float) -> Tenure | Outcome:
    """Returns the lease, or the refusal that ended this ticket."""
    with session.news_of(asking["ticket"]) as news:
        sent_at = _clock.now()
        wait = max(0.0, wait_ends - sent_at)
        if wait:
            asking = asking | {"waitMs": math.ceil(wait * 1000)}
        # The HTTP transport polls by itself, and returns only a grant or a refusal.
        outcome = await session.ask(asking, timeout=wait + session.timeout)
        while outcome["kind"] == "QUEUED":
            now = _clock.now()
            last_word = max(now, wait_ends) + _NOTICE_ALLOWANCE
            await until(news, min(sent_at + _KEEP_ALIVE, last_word) - now)
            sent_at = _clock.now()
            outcome = await session.ask(
                _by_ticket("RENEW", asking),
                timeout=max(0.0, wait_ends - sent_at) + session.timeout,
            )
    return await _take(session, asking, outcome, sent_at)


async def _take(
    session: Session, asking: Command, outcome: Outcome, sent_at: float
) -> Tenure | Outcome:
    if outcome["kind"] == "REFUSED":
        return outcome
    if "queue" in asking:
        _require(outcome, "attempt", "value")
    if asking["kind"] == "ACQUIRE_ALL":
        resources = asking["resources"]
    elif asking["kind"] == "ACQUIRE":
        resources = [asking["resource"]]
    else:
        _require(outcome, "resource")
        resources = [outcome["resource"]]
    grant = {"holder": asking["holder"]} | outcome | {"ticket": asking["ticket"]}
    result = await _confirm(session, resources, grant, sent_at)
    if not isinstance(result, Tenure) and result["code"] == "STALE_TOKEN":
        return _wire.refusal("UNKNOWN_TICKET")
    return result


async def _confirm(
    session: Session, resources: Sequence[str], grant: Outcome, sent_at: float
) -> Tenure | Outcome:
    """Confirms a grant, renewing it until an answer arrives with half its time still left."""
    _require(grant, "token", "remainingMs", "ttlMs")
    while _clock.now() - sent_at > grant["remainingMs"] / 2000:
        if grant["remainingMs"] <= 0:
            raise lost(resources[0], grant["token"], LossReason.MAX_HOLD)
        sent_at = _clock.now()
        outcome = await session.ask(_wire.about_lease("RENEW", resources, grant["token"]))
        if outcome["kind"] == "REFUSED":
            return outcome
        _require(outcome, "remainingMs")
        grant = grant | outcome
    return Tenure(resources, grant, sent_at)


def _require(grant: Outcome, *fields: str) -> None:
    for field in fields:
        if field not in grant:
            raise FencelogError(
                f"the answer grants a lease but has no {field}, so it was given up;"
                " check that the address is a Fencelog coordinator's"
            )
