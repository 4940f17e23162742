// Replays the stories that all clients share. Their file explains the notation.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { LeaseLostError, UnavailableError } from "../dist/errors.js";
import { LeaseRequest } from "../dist/request.js";
import { Session } from "../dist/session.js";
import { countingSuspends } from "../dist/runtime/time.js";

/** A keeper on a simulated clock, whose requests the story answers. */
class Replay {
  time = 0;
  suspendedMs = 0;
  rewoundMs = 0;
  timers = new Set();
  sent = new Map();
  expected = [];
  happened = [];

  constructor() {
    const now = countingSuspends(
      () => this.time - this.suspendedMs,
      () => 1.8e12 + this.time - this.rewoundMs,
    );
    const after = (ms, callback) => {
      const timer = { due: this.time + ms, callback };
      this.timers.add(timer);
      return () => this.timers.delete(timer);
    };
    const send = (route) => {
      this.note(route);
      return new Promise((answer, fail) => this.sent.set(String(this.time), { answer, fail }));
    };
    this.session = new Session({
      clock: { now, after },
      transport: { connect: async () => {}, send },
      timeoutMs: 600_000,
      logger: { warn() {} },
      onRenewal: (ms) => this.note(`renewed ${ms}`),
    });
  }

  note(what) {
    this.happened.push(`${this.time} ${what}`);
  }

  async run(lines) {
    const listeners = {
      onAtRisk: () => this.note("at-risk"),
      onLost: (loss) => this.note(`lost ${(this.loss = loss).reason}`),
    };
    new LeaseRequest(this.session, { resource: "r" }, listeners).acquire().then((lease) => {
      this.lease = lease;
      this.note("held");
    });
    await settle();
    let frozenAt;
    for (const line of lines) {
      const [time, verb, ...words] = line.split(/ +/);
      if (verb === "suspend") this.suspendedMs += Number(time) - this.time;
      if (verb === "suspend" || verb === "pause") {
        this.time = frozenAt = Number(time);
        continue;
      }
      if (Number(time) !== frozenAt) await this.passUntil(Number(time));
      this.perform(verb, words);
      await settle();
    }
    await this.passUntil(this.time);
    assert.deepEqual(this.happened.toSorted(), this.expected.toSorted());
  }

  async passUntil(time) {
    for (let fired = 0; ; fired++) {
      const [timer] = [...this.timers].sort((a, b) => a.due - b.due);
      if (!timer || timer.due > time) break;
      assert.ok(fired < 1000, "the keeper spins");
      this.timers.delete(timer);
      this.time = Math.max(this.time, timer.due);
      timer.callback();
      await settle();
    }
    this.time = time;
  }

  perform(verb, words) {
    const { lease } = this;
    const text = words.join(" ");
    switch (verb) {
      case ">":
        return this.expected.push(`${this.time} ${text}`);
      case "=":
        assert.equal(`${lease.state} ${lease.remainingMs}`, text, `at ${this.time}`);
        return assert.ok(lease.state === "RELEASED" || lease.signal.aborted === !lease.isHeld);
      case "says":
        return assert.throws(() => lease.ensureHeld(), { message: text, resource: "r", token: 9 });
      case "answer":
        return this.sent.get(words[0]).answer(answer(...words.slice(1)));
      case "fail":
        return this.sent.get(words[0]).fail(new UnavailableError("no answer"));
      case "notice": {
        const [resource, token, cause, ...note] = words;
        return this.session.notice(resource, (own) => own === Number(token), cause, note.join(" "));
      }
      case "commit":
        return lease.commit([], { then: "release" }).catch(() => {});
      case "release":
        return lease.release().then(
          () => this.note("done"),
          (error) => {
            if (!(error instanceof LeaseLostError)) this.note("done unconfirmed");
            else this.note(error === this.loss ? "done" : `done ${error.reason}`);
          },
        );
      case "rewind":
        return (this.rewoundMs += Number(words[0]));
      default:
        assert.fail(`unknown line: ${verb} ${text}`);
    }
  }
}

function answer(kind, first, second) {
  const lease = { resource: "r", token: 9, remainingMs: first && Number(first) };
  const answers = {
    granted: { ...lease, ttlMs: Number(second) },
    renewed: { ...lease, ttlMs: 3000 },
    ok: { versions: [] },
    refused: { code: first, cause: second },
  };
  return answers[kind] ?? assert.fail(`unknown answer: ${kind}`);
}

const file = readFileSync(new URL("../../stories/keeper.txt", import.meta.url), "utf8");
const stories = file.split("\nstory ").slice(1);
assert.ok(stories.length > 0);
for (const story of stories) {
  const [title, ...lines] = story.split("\n").map((line) => line.trim());
  test(title, () => new Replay().run(lines.filter((line) => line && !line.startsWith("#"))));
}

test("timers that stood still in a suspend abort the signal within a second", async () => {
  const replay = new Replay();
  await replay.run(["0 > acquire", "0 answer 0 granted 60000 60000", "0 > held"]);
  const { signal } = replay.lease;
  replay.time = replay.suspendedMs = 3_600_000;
  for (const timer of replay.timers) timer.due += replay.suspendedMs;
  await replay.passUntil(3_601_000);
  assert.equal(signal.reason.reason, "NOT_RENEWED");
});

test("a pause between the readings of the two clocks is counted once", () => {
  for (const pausedAt of [3, 4, 5]) {
    let readings = 0;
    const time = () => (readings++ < pausedAt ? 0 : 5000);
    const now = countingSuspends(time, time);
    assert.deepEqual([now(), now(), now()], [0, 5000, 5000]);
  }
});
