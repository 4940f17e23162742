"""How the client takes a server that asks it to come back later, or whose grant is unusable."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from time import monotonic, sleep

import pytest

from fencelog import BusyError, Fencelog, FencelogError, UnavailableError
from stand_ins import serving
from support import PATIENCE, eventually

GRANT = {"resource": "r", "token": 7, "remainingMs": 600_000, "ttlMs": 600_000, "graceMs": 0}
BUSY = {"code": "TOO_MANY_REQUESTS"}


@contextmanager
def scripted(retry_after="1", **answers):
    """Gives each verb its answers in turn, and then a grant. Yields the URL and the requests."""
    requests = []

    class Server(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            verb = self.path.rsplit("/", 1)[1]
            requests.append((verb, self.headers["Idempotency-Key"], monotonic()))
            answer = answers[verb].pop(0) if answers.get(verb) else GRANT
            sleep(answer.get("after", 0))
            self.send_response_only(429 if answer is BUSY else answer.get("status", 200))
            self.send_header("Retry-After", retry_after)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        do_GET = do_POST

    with serving(Server) as address:
        yield f"http://{address}", requests


def test_a_write_waits_as_long_as_it_is_told_and_keeps_its_key():
    with scripted(write=[BUSY, {"version": 1}]) as (url, requests), Fencelog(url) as client:
        with client.lease("r") as lease:
            assert lease.write("k", "v") == 1
        (_, key, refused_at), (_, same_key, sent_at) = (r for r in requests if r[0] == "write")
    assert key == same_key
    assert sent_at - refused_at >= 1


def test_a_long_pause_ends_with_the_timeout():
    with (
        scripted("3600", acquire=[BUSY]) as (url, _),
        Fencelog(url, timeout=1) as client,
        pytest.raises(UnavailableError),
    ):
        client.lease("r").acquire()


def test_a_renewal_does_not_sit_out_a_long_pause():
    with (
        scripted("3600", renew=[BUSY]) as (url, requests),
        Fencelog(url, timeout=PATIENCE) as client,
        client.lease("r").adopt(7),
    ):
        verbs = [verb for verb, _, _ in requests if verb != "losses"]
        assert verbs == ["healthz", "renew", "renew"]


@pytest.mark.parametrize("field", ["remainingMs", "ttlMs", "token"])
def test_an_incomplete_grant_is_given_up_at_once(field):
    grant = {name: value for name, value in GRANT.items() if name != field}
    with scripted(acquire=[grant]) as (url, requests):
        with Fencelog(url) as client, pytest.raises(FencelogError, match=f"has no {field}"):
            client.lease("r").acquire()
        assert requests[-1][0] == "release"


def test_a_renewal_without_a_remaining_time_is_reported_and_extends_nothing(caplog):
    grant = GRANT | {"remainingMs": 3000, "ttlMs": 3000}
    with (
        scripted(acquire=[grant], renew=[{"token": 7}]) as (url, _),
        Fencelog(url) as client,
        client.lease("r"),
    ):
        eventually(lambda: "has no remainingMs" in caplog.text)
    assert "KeyError" not in caplog.text


def test_a_used_up_quota_is_named():
    full = {"status": 409, "code": "QUEUE_FULL", "detail": "a principal may have at most 2 leases"}
    with (
        scripted(acquire=[full]) as (url, _),
        Fencelog(url) as client,
        pytest.raises(BusyError, match=full["detail"]),
    ):
        client.lease("r").acquire()


def test_a_waiter_that_is_turned_away_early_queues_again_and_says_so(caplog):
    with (
        scripted(acquire=[{"status": 409, "code": "HELD"}]) as (url, _),
        Fencelog(url) as client,
        client.lease("r", wait=PATIENCE),
    ):
        assert "Lost a place in the queue" in caplog.text


@pytest.mark.parametrize("holder", ["ann", None])
def test_a_wait_that_ends_without_a_holders_name_asks_once_more(holder):
    held = {"status": 409, "code": "HELD"}
    with (
        scripted(acquire=[held | {"after": 0.1}, held | {"holder": holder}]) as (url, _),
        Fencelog(url) as client,
        pytest.raises(BusyError) as busy,
    ):
        client.lease("r", wait=0.1).acquire()
    assert busy.value.holder == holder


def test_a_set_whose_wait_is_refused_polls_instead():
    invalid, held = {"status": 400, "code": "INVALID"}, {"status": 409, "code": "HELD"}
    with (
        scripted(acquire=[invalid, held, held]) as (url, requests),
        Fencelog(url) as client,
        client.lease_all_of(["a", "b"], wait=PATIENCE),
    ):
        verbs = [verb for verb, _, _ in requests if verb not in ("healthz", "losses")]
        assert verbs == ["acquire"] * 4


def test_a_server_that_ignores_short_polls_is_not_hung_up_on():
    """Version 0.1.0 names no role, and would release the ticket after a hang-up."""
    with (
        scripted(acquire=[GRANT | {"after": 7}]) as (url, requests),
        Fencelog(url) as client,
        client.lease("r", wait=PATIENCE),
    ):
        assert [verb for verb, _, _ in requests].count("acquire") == 1
