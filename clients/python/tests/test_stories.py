"""Replays the stories that all clients share. Their file explains the notation."""

import asyncio
import heapq
import pickle
from contextlib import suppress
from unittest.mock import ANY

import pytest

from fencelog import LeaseLostError, UnavailableError
from fencelog._leases import _terms
from fencelog._leases._handle import Handle
from fencelog._leases._keeper import Keeper
from fencelog._runtime import _clock
from fencelog._session import Session
from support import ROOT

STORIES = [
    [line.strip() for line in story.splitlines() if line and not line.startswith("#")]
    for story in (ROOT / "clients/stories/keeper.txt").read_text().split("\nstory ")[1:]
]


class SimulatedLoop(asyncio.SelectorEventLoop):
    """An event loop whose timers fire only when the test moves `ms`."""

    def __init__(self):
        super().__init__()
        self.ms = 0
        self.timers = []

    def time(self):
        return self.ms / 1000

    def call_at(self, when, *arguments, **options):
        heapq.heappush(self.timers, ms := round(when * 1000))
        return super().call_at(ms / 1000, *arguments, **options)

    def settle(self):
        for _ in range(20):
            self.call_soon(self.stop)
            self.run_forever()


class Replay(Session):
    """A session whose loop the story runs, and whose requests the story answers."""

    def __init__(self):
        super().__init__("http://127.0.0.1:1", None, None, 600, None)
        self._loop.close()
        self._loop, self._losses = SimulatedLoop(), None
        self.ms = self.readings = 0
        self.frozen_at = None
        self.sent, self.expected, self.happened = {}, [], []
        options = {
            "on_at_risk": lambda: self.note("at-risk"),
            "on_lost": lambda loss: self.note(f"lost {loss.reason.name}"),
        }
        terms = _terms.of({"kind": "ACQUIRE", "resource": "r"}, options)
        self.keeper = Keeper(self, terms, self.listen)

    def _serve(self):
        pass

    async def connect(self):
        pass

    async def ask(self, command, request_id=None, timeout=None):
        self.note(command["kind"].lower())
        self.sent[str(self.ms)] = answer = self._loop.create_future()
        return await answer

    def renewed(self, round_trip):
        self.note(f"renewed {round(round_trip * 1000)}")

    def now(self):
        # Each reading is a little later than the last, which outweighs the rounding of floats.
        self.readings += 1
        return self.ms / 1000 + self.readings * 1e-9

    def note(self, what):
        self.happened.append((self.ms, what))

    async def listen(self, listener):
        listener()

    def run(self, lines):
        self.start(self.hold())
        try:
            for line in lines:
                time, verb, *arguments = line.split()
                if verb in ("pause", "suspend"):
                    self.ms = self.frozen_at = int(time)
                    continue
                if int(time) != self.frozen_at:
                    self.pass_until(int(time))
                self.perform(verb, arguments)
                self._loop.settle()
            self.pass_until(self.ms)
            assert sorted(self.happened) == sorted(self.expected)
        finally:
            while tasks := asyncio.all_tasks(self._loop):
                for task in tasks:
                    task.cancel()
                self._loop.settle()
            self._loop.close()

    def start(self, work):
        self._loop.call_soon(self.spawn, work)
        self._loop.settle()

    def pass_until(self, time):
        loop = self._loop
        while loop.timers and loop.timers[0] <= time:
            self.ms = loop.ms = max(self.ms, heapq.heappop(loop.timers))
            loop.settle()
            assert len(loop.timers) < 100, "the keeper spins"
        self.ms = loop.ms = time

    def perform(self, verb, arguments):
        text, lease = " ".join(arguments), Handle(self.keeper)
        match verb, *arguments:
            case ">", *_:
                self.expected.append((self.ms, text))
            case "=", *_:
                assert f"{lease.state.name} {round(lease.remaining * 1000)}" == text, self.ms
            case "says", *_:
                with pytest.raises(LeaseLostError) as raised:
                    lease.ensure_held()
                loss = pickle.loads(pickle.dumps(raised.value))
                assert (str(loss), loss.resource, loss.token) == (text, "r", 9)
                assert (ANY, f"lost {loss.reason.name}") in self.expected
            case "answer", sent, *answer:
                self.sent.pop(sent).set_result(outcome(answer))
            case "fail", sent:
                self.sent.pop(sent).set_exception(UnavailableError("no answer"))
            case "notice", resource, token, cause, *note:
                ended = {"kind": "ENDED", "resource": resource, "token": int(token), "cause": cause}
                self._notice(ended | {"reason": " ".join(note)})
            case ("commit",):
                commit = {"kind": "COMMIT", "resource": "r", "token": 9, "then": "RELEASE"}
                self.start(self.keeper.change(commit, None))
            case ("release",):
                self.start(self.release())
            case "rewind", _:
                pass  # This client never reads the wall clock.
            case _:
                pytest.fail(f"unknown line: {verb} {text}")

    async def hold(self):
        await self.keeper.start(None)
        self.note("held")

    async def release(self):
        with suppress(LeaseLostError):
            self.keeper.stop_holding()
        try:
            await self.keeper.released()
            self.note("done")
        except LeaseLostError as loss:
            self.note(f"done {loss.reason.name}")
        except UnavailableError:
            self.note("done unconfirmed")


def outcome(words):
    match words:
        case "granted", left, ttl:
            return {"kind": "GRANTED", "token": 9, "remainingMs": int(left), "ttlMs": int(ttl)}
        case ["renewed"]:
            return {"kind": "RENEWED"}
        case "renewed", left:
            return {"kind": "RENEWED", "remainingMs": int(left)}
        case ["ok"]:
            return {"kind": "RELEASED"}
        case "refused", code:
            return {"kind": "REFUSED", "code": code}
        case "refused", code, cause:
            return {"kind": "REFUSED", "code": code, "cause": cause}
    pytest.fail(f"unknown answer: {words}")


@pytest.mark.parametrize("story", STORIES, ids=lambda story: story[0])
def test_story(story, monkeypatch):
    replay = Replay()
    monkeypatch.setattr(_clock, "now", replay.now)
    replay.run(story[1:])
