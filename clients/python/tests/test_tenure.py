"""The holder's own deadline, on a clock that the test supplies."""

import pickle

from fencelog import LeaseLostError, LeaseState, LossReason
from fencelog._tenure import Tenure


def granted(remaining_ms=8000):
    return Tenure(["r"], {"token": 7, "ttlMs": 8000, "remainingMs": remaining_ms}, sent_at=100)


def test_is_at_risk_after_three_quarters_and_lost_at_the_deadline():
    tenure = granted()
    assert [tenure.state(now).name for now in (105.9, 106, 107.9, 108)] == [
        "HELD",
        "AT_RISK",
        "AT_RISK",
        "LOST",
    ]
    assert tenure.loss.reason is LossReason.NOT_RENEWED


def test_a_renewal_counts_from_when_it_was_sent_and_an_older_one_takes_nothing_away():
    tenure = granted()
    tenure.renewed({"remainingMs": 8000}, sent_at=105, now=107)
    tenure.renewed({"remainingMs": 8000}, sent_at=102, now=107)
    assert (tenure.deadline, tenure.state(107)) == (113, LeaseState.HELD)


def test_an_answer_after_the_deadline_revives_nothing():
    tenure = granted()
    tenure.renewed({"remainingMs": 8000}, sent_at=107, now=108)
    assert tenure.state(108) is LeaseState.LOST


def test_a_loss_during_the_holders_own_ending_counts_only_if_that_is_refused():
    for ended, state in [(True, LeaseState.RELEASED), (False, LeaseState.LOST)]:
        tenure = granted()
        assert tenure.suspend(101)
        tenure.lose(LeaseLostError("revoked"))
        assert (tenure.state(109), tenure.loss) == (LeaseState.RELEASED, None)
        tenure.resume(ended)
        assert tenure.state(102) is state


def test_a_release_after_the_deadline_is_a_loss():
    tenure = granted(remaining_ms=2000)
    tenure.release(102)
    loss = pickle.loads(pickle.dumps(tenure.loss))
    assert (loss.resource, loss.token, loss.reason) == ("r", 7, LossReason.MAX_HOLD)
