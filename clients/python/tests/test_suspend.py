"""A suspend of the machine, during which the event loop's clock and its timers stand still."""

import queue
import sys
import time

import pytest

from fencelog import Fencelog, LossReason
from fencelog._runtime import _clock
from support import PATIENCE, eventually


@pytest.fixture
def fencelog(server):
    """A client of the test's own, since the clock goes back when the test ends."""
    with Fencelog(server.url) as client:
        yield client


@pytest.fixture
def suspend(monkeypatch):
    def for_(seconds):
        now = _clock.now
        monkeypatch.setattr(_clock, "now", lambda: now() + seconds)

    return for_


@pytest.mark.parametrize(
    ("platform", "clock"), [("linux", "CLOCK_BOOTTIME"), ("darwin", "CLOCK_MONOTONIC_RAW")]
)
def test_the_clock_is_the_one_that_counts_a_suspend(platform, clock, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        patch.setattr(time, clock, -1, raising=False)
        real = time.clock_gettime
        patch.setattr(time, "clock_gettime", lambda which: -5 if which == -1 else real(which))
        assert _clock.now() == -5


def test_a_holder_that_does_not_look_is_told_long_before_its_next_renewal(
    fencelog, resource, suspend
):
    losses = queue.Queue()
    lease = fencelog.lease(resource, ttl=3600, on_lost=losses.put).acquire()
    suspend(3600)
    assert losses.get(timeout=PATIENCE).reason is LossReason.NOT_RENEWED
    assert not lease.is_held


def test_a_renewal_that_fell_due_meanwhile_is_sent(fencelog, resource, suspend):
    with fencelog.lease(resource, ttl=3600) as lease:
        suspend(1800)
        eventually(lambda: lease.remaining > 3000)
