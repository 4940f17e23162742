// What happens only after minutes or weeks, on clocks that the tests move.

import assert from "node:assert/strict";
import { test } from "node:test";
import { HttpTransport } from "../dist/http/transport.js";
import { systemClock } from "../dist/runtime/time.js";

test("a sleep lasts its time, even past the 25 days that one timer can count", (t) => {
  const timers = [];
  t.mock.method(globalThis, "setTimeout", (callback, ms) => timers.push({ callback, ms }));
  let hasWoken = false;
  systemClock.after(2 ** 32, () => (hasWoken = true));
  for (const { callback } of timers) callback();
  assert.deepEqual([timers.map(({ ms }) => ms), hasWoken], [[2 ** 31 - 1, 2 ** 31 - 1, 2], true]);

  systemClock.after(Infinity, () => assert.fail("an endless sleep has ended"));
  for (let month = 0; month < 12; month++) timers.at(-1).callback();
});

for (const timeoutMs of [30_000, Infinity]) {
  test(`no retry follows a suspend that the coordinator's memory does not span (timeout ${timeoutMs})`, async () => {
    let [time, sent] = [0, 0];
    const clock = { now: () => time, after: systemClock.after };
    const fetch = async (url) => {
      const headers = { "Fencelog-Role": "active" };
      if (url.endsWith("/healthz") || ++sent > 1) return Response.json({ token: 9 }, { headers });
      time += 15 * 60_000;
      throw new Error("the answer was lost");
    };
    const transport = new HttpTransport(["http://127.0.0.1"], "", fetch, clock, timeoutMs);
    await assert.rejects(transport.send("revoke", { resource: "r" }), { name: "UnavailableError" });
    assert.equal(sent, 1);
  });
}
