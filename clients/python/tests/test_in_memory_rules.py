"""Random commands get the same answers from the in-memory rules as from a real server.

They go over Kafka, where a waiter is answered at once. No time runs out, so the order is certain.
"""

import asyncio
import os
import re
from dataclasses import asdict
from random import Random

import pytest

from fencelog import Fencelog
from fencelog._protocol import _lists, _outcomes
from fencelog.testing._rules import Rules

HOUR = 3_600_000
STEPS = 300
SEEDS = int(os.environ.get("FENCELOG_TEST_SEEDS", 2))
TIMES = {"remaining", "delay", "ended_at"}


class Comparison:
    def __init__(self, client, root, random):
        self.session, self.root, self.random = client._session, root, random
        self.rules = Rules()
        self.queue = f"{root}/q"
        self.names = [f"{root}/{name}" for name in ("a", "a/1", "a/2", "b", "q", "q/1", "q/2")]
        self.real_tokens = {0: 0}
        self.grants = []
        self.waiting = []

    def step(self, number):
        command = self.random.choice(self.menu(f"{self.root}#{number}"))
        self.compare(command)
        # A waiter's grant may come a few records later on the server.
        waiting, self.waiting = self.waiting, []
        others = [each for each in waiting if each["ticket"] in self.rules.waiting]
        for granted in [each for each in waiting if each not in others]:
            self.compare(granted, records=10)
        # The others are asked about in one request, since round trips take most of the time.
        for waiter, answer in zip(others, self.ask(*others), strict=True):
            self.compare(waiter, answer, records=10)

    def ask(self, *commands):
        async def together():
            sent = map(self.with_real_tokens, commands)
            return await asyncio.gather(*map(self.session.ask, sent))

        return self.session.block_on(together())

    def menu(self, ticket):
        pick, name = self.random.choice, self.random.choice(self.names)

        def maybe(**fields):
            return {field: v for field, v in fields.items() if self.random.random() < 0.3}

        terms = {"holder": f"{self.root}:{pick('ABC')}", "ttlMs": HOUR}
        asking = terms | {"ticket": ticket}
        extent = maybe(shared=True, subtree=True)
        wait = pick([{}, {"waitMs": HOUR}]) if len(self.waiting) < 4 else {}
        some = self.random.sample(self.names, 2)
        task = {"id": pick("123"), "value": b"v", "maxAttempts": 2} | maybe(delayMs=HOUR)
        tasks = {"queue": self.queue, "tasks": [task]}
        menu = [
            *[{"kind": "ACQUIRE", "resource": name} | asking | extent | wait] * 3,
            {"kind": "ACQUIRE_ALL", "resources": some} | asking | extent | wait,
            {"kind": "ACQUIRE_ANY", "resources": some} | asking | extent | maybe(unlessKey="k"),
            {"kind": "ACQUIRE_HANDED", "holder": terms["holder"], "ticket": ticket},
            *[{"kind": "ACQUIRE_TASK", "queue": self.queue} | asking | wait] * 2,
            {"kind": "SUBMIT"} | tasks,
            {"kind": "TRANSFER", "resource": name} | terms,
            *[{"kind": "REVOKE", "resource": name} | maybe(reason="stuck")] * 3,
            *({"kind": kind, "resource": name} for kind in ("INSPECT", "RETRY", "PURGE")),
            {"kind": "PURGE", "prefix": name},
            {"kind": "READ", "resource": name, "key": "k"},
            {"kind": "LIST_ENTRIES", "prefix": self.root},
            {"kind": "LIST_LEASES", "prefix": self.root},
            {"kind": "LIST_LEASES", "resource": name} | maybe(subtree=True),
            {"kind": "LIST_TASKS", "queue": self.queue} | maybe(state="READY"),
        ]
        if self.waiting:
            waiter = pick(self.waiting)
            fields = waiter.keys() & {"resource", "resources", "queue", "ticket"}
            menu.append({"kind": "RELEASE"} | {field: waiter[field] for field in fields})
        if self.grants:
            live = {lease.token for lease in self.rules.leases.live()}
            held = [grant for grant in self.grants if grant[1] in live]
            names, token = pick(pick([held or self.grants] * 2 + [self.grants[-8:]]))
            lease = {"resources": names} if names[1:] else {"resource": names[0]}
            lease["token"] = token
            entry = {"resource": pick(names) + pick(["", "", "/1"]), "key": "k"}
            entry |= maybe(expectedVersion=pick([0, 1]))
            change = entry | pick([{"value": b"v"}, {"value": b"w"}, {"delete": True}])
            ending = maybe(then=pick(["RELEASE", "FINISH"]), submit=tasks)
            menu += [
                {"kind": "RENEW"} | lease,
                *[{"kind": "RELEASE"} | lease | maybe(coolDownMs=HOUR, reason="done")] * 5,
                *[{"kind": "WRITE", "token": token, "value": b"v"} | entry] * 2,
                {"kind": "DELETE", "token": token} | entry,
                *[{"kind": "COMMIT", "changes": [change]} | lease | ending] * 2,
                {"kind": "COMMIT", "then": "FINISH"} | lease,
                {"kind": "REVOKE", "resource": pick(names), "ifToken": token},
                {"kind": "TRANSFER", "resource": pick(names), "ifToken": token} | terms,
            ]
        return menu

    def compare(self, command, answer=None, records=1):
        ours = self.rules.decide(command)
        sent = self.with_real_tokens(command)
        for _ in range(records):
            theirs, answer = answer or self.ask(command)[0], None
            if theirs["kind"] != "QUEUED" or ours["kind"] == "QUEUED":
                break
        print(command, ours, theirs, sep="\n  ")
        if ours["kind"] == "QUEUED":
            self.waiting.append(command)
        elif command["kind"] == "RELEASE" and "ticket" in command:
            self.waiting = [each for each in self.waiting if each["ticket"] != command["ticket"]]
        elif theirs["kind"] in ("GRANTED", "TRANSFERRED") and "token" in ours:
            self.real_tokens[ours["token"]] = theirs["token"]
            is_set = command["kind"] == "ACQUIRE_ALL"
            names = command["resources"] if is_set else [(command | ours)["resource"]]
            self.grants.append((names, ours["token"]))
        assert self.with_real_tokens(meaning(sent, ours)) == meaning(sent, theirs)

    def with_real_tokens(self, value):
        if isinstance(value, list):
            return [self.with_real_tokens(item) for item in value]
        if not isinstance(value, dict):
            return value
        return {
            field: self.real_tokens[v]
            if field in ("token", "ifToken")
            else self.with_real_tokens(v)
            for field, v in value.items()
        }


def meaning(command, outcome):
    """All that a caller can see of an outcome, but for its times."""

    def timeless(value):
        return {field: v is None if field in TIMES else v for field, v in asdict(value).items()}

    kind = command["kind"]
    if outcome["kind"] == "QUEUED":
        return "QUEUED"
    if outcome["kind"] == "REFUSED":
        if kind == "ACQUIRE_ANY":
            return outcome["code"]  # It names the resource with the least time left.
        error = _outcomes.error(command, outcome)
        return [outcome["code"], re.sub(r"[\d.]+ s\b", "some time", str(error))]
    if kind == "INSPECT":
        return timeless(_outcomes.status(outcome))
    if kind.startswith("LIST_"):
        field = kind.removeprefix("LIST_").lower()
        read = {"tasks": _lists.task, "entries": _lists.entry, "leases": _lists.lease}[field]
        return [outcome.get("counts"), [timeless(read(item)) for item in outcome[field]]]
    fields = {"version", "versions", "added", "existing", "purged", "value", "attempt"}
    if kind not in ("RELEASE", "COMMIT"):
        fields |= {"token", "shared", "subtree", "ttlMs", "graceMs"}
    if kind in ("ACQUIRE_ANY", "ACQUIRE_HANDED", "ACQUIRE_TASK"):
        fields.add("resource")
    return {field: outcome[field] for field in fields & outcome.keys()}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_answers_are_the_servers(server, resource, seed):
    with Fencelog(server.kafka) as client:
        comparison = Comparison(client, resource, Random(seed))
        for number in range(STEPS):
            comparison.step(number)
    assert len(comparison.grants) > STEPS / 30
