"""The first half of a lease's life: asking, waiting in the queue and confirming the grant."""

import asyncio
import math
from time import monotonic
from uuid import uuid4

from fencelog import _wire
from fencelog._errors import LossReason, lost
from fencelog._session import Session
from fencelog._tenure import Tenure
from fencelog._wire import Command, Outcome

_KEEP_ALIVE = 10 / 3
_NOTICE_ALLOWANCE = 0.25
# Nothing was handed over under a ticket that ended so, which makes it safe to ask again.
_MISSED = {"UNCONFIRMED", "EXPIRED", "RELEASED"}


async def acquire(session: Session, opening: Command, wait: float) -> Tenure:
    """Returns a lease with most of its time left. Any other end leaves no ticket behind."""
    await session.connect()
    wait_ends = monotonic() + wait
    while True:
        ticket = uuid4().hex
        attempt = _try_ticket(session, opening | {"ticket": ticket}, wait_ends)
        patience = max(0.001, wait_ends + session.timeout - monotonic())
        try:
            result = await session.within(patience, attempt)
        except BaseException:
            session.farewell(_wire.command("RELEASE", opening["resource"], ticket=ticket))
            raise
        if isinstance(result, Tenure):
            return result
        # Once the wait is over, the next attempt does not queue, and learns who is in the way.
        if result["code"] != "UNKNOWN_TICKET" and result.get("cause") not in _MISSED:
            raise _wire.error(opening, result)


async def adopt(session: Session, opening: Command, token: int) -> Tenure:
    await session.connect()
    renew = _wire.command("RENEW", opening["resource"], token=token)
    sent_at = monotonic()
    grant = await session.demand(renew) | {"token": token}
    confirming = _confirm(session, opening["resource"], grant, sent_at)
    result = await session.within(session.timeout, confirming)
    if isinstance(result, Tenure):
        return result
    raise _wire.error(renew, result)


async def _try_ticket(session: Session, asking: Command, wait_ends: float) -> Tenure | Outcome:
    """Returns the lease, or the refusal that ended this ticket."""
    resource, ticket = asking["resource"], asking["ticket"]
    news = asyncio.Event()
    with session.watching(resource, ticket, lambda _: news.set()):
        sent_at = monotonic()
        wait = max(0.0, wait_ends - sent_at)
        if wait:
            asking = asking | {"waitMs": math.ceil(wait * 1000)}
        # Over HTTP, the answer comes only when the wait is over.
        outcome = await session.ask(asking, timeout=wait + session.timeout)
        while outcome["kind"] == "QUEUED":
            now = monotonic()
            last_word = max(now, wait_ends) + _NOTICE_ALLOWANCE
            await until(news, min(sent_at + _KEEP_ALIVE, last_word) - now)
            sent_at = monotonic()
            outcome = await session.ask(
                _wire.command("RENEW", resource, ticket=ticket),
                timeout=max(0.0, wait_ends - sent_at) + session.timeout,
            )
    if outcome["kind"] == "REFUSED":
        return outcome
    result = await _confirm(session, resource, {"holder": asking["holder"]} | outcome, sent_at)
    if not isinstance(result, Tenure) and result["code"] == "STALE_TOKEN":
        return _wire.refusal("UNKNOWN_TICKET")
    return result


async def _confirm(
    session: Session, resource: str, grant: Outcome, sent_at: float
) -> Tenure | Outcome:
    """Renews until an answer comes so promptly that half of the time it reports is still left."""
    while monotonic() - sent_at > grant["remainingMs"] / 2000:
        if grant["remainingMs"] <= 0:
            raise lost(resource, grant["token"], LossReason.MAX_HOLD)
        sent_at = monotonic()
        outcome = await session.ask(_wire.command("RENEW", resource, token=grant["token"]))
        if outcome["kind"] == "REFUSED":
            return outcome
        grant = grant | outcome
    return Tenure(resource, grant, sent_at)


async def until(event: asyncio.Event, timeout: float) -> None:
    """Waits for the event or the timeout, and clears the event."""
    timer = asyncio.get_running_loop().call_later(timeout, event.set)
    try:
        await event.wait()
        event.clear()
    finally:
        timer.cancel()
