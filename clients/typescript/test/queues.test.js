import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { BusyError, FinishedError } from "fencelog";
import { all, client, deferred, eventually, PATIENCE, proxy, unique } from "./support/helpers.js";

function setUp(t, ...clientArguments) {
  const [fencelog, name] = [client(t, ...clientArguments), unique()];
  return { fencelog, name, queue: fencelog.queue(name) };
}

describe("a queue", { concurrency: 4 }, () => {
  test("takes any number of tasks once, and lists them in pages", async (t) => {
    const { queue } = setUp(t);
    const ids = Array.from({ length: 1100 }, (_, index) => `t${index}`);
    assert.deepEqual(await queue.submit(ids), { added: ids, existing: [] });
    const large = Object.fromEntries(["t0", "a", "b"].map((id) => [id, "é".repeat(200_000)]));
    assert.deepEqual(await queue.submit(large, { delayMs: PATIENCE }), {
      added: ["a", "b"],
      existing: ["t0"],
    });
    assert.deepEqual(
      (await all(queue.tasks("ready"))).map(({ id }) => id),
      ids,
    );
    assert.deepEqual(await queue.counts(), {
      ready: 1100,
      delayed: 2,
      running: 0,
      finished: 0,
      failed: 0,
    });
  });

  test("hands out single tasks, and says why it has none", async (t) => {
    const { fencelog, name, queue } = setUp(t);
    await assert.rejects(queue.acquire(), FinishedError);
    await assert.rejects(queue.acquire({ waitMs: 50 }), BusyError);
    await queue.submit({ a: Uint8Array.of(255) });
    const first = await queue.acquire();
    await assert.rejects(queue.acquire(), BusyError);
    await first.commit({ notes: "half" }, { then: "release" });
    const task = await queue.acquire();
    assert.deepEqual([task.id, task.attempt, task.value], ["a", 2, Uint8Array.of(255)]);
    await task.finish({ result: `${(await task.read("notes")).text} and half` });
    const [result] = await all(fencelog.entries(`${name}/`, { key: "result" }));
    assert.deepEqual([result.resource, result.text], [`${name}/a`, "half and half"]);

    const [{ endedAt }] = await all(queue.tasks());
    assert.equal(
      await fencelog.purgePrefix(`${name}/`, { finishedBefore: new Date(endedAt - 1) }),
      0,
    );
    assert.equal(await fencelog.purgePrefix(`${name}/`), 1);
    assert.equal(await fencelog.purge(`${name}/a`), false);
  });

  test("is worked in parallel, follow-up tasks included, until it is idle", async (t) => {
    const { name, queue } = setUp(t);
    const warnings = [];
    process.on("warning", (warning) => warnings.push(warning));
    await queue.submit(["root"]);
    const children = Array.from({ length: 30 }, (_, index) => `c${index}`);
    const [running, full] = [new Set(), deferred()];
    let most = 0;
    await queue.work(
      async (task) => {
        if (task.id === "root") {
          await sleep(1500); // The other slots find nothing meanwhile.
          return task.finish([], { submit: { queue: name, tasks: children } });
        }
        most = Math.max(most, running.add(task).size);
        if (most === 12) full.resolve();
        await full;
        running.delete(task);
      },
      { parallel: 12, waitMs: 0 },
    );
    assert.deepEqual([most, (await queue.counts()).finished, warnings], [12, 31, []]);
  });

  test("goes on looking for tasks while one is running", async (t) => {
    const { queue } = setUp(t);
    const second = deferred();
    await queue.submit(["first"]);
    await queue.submit(["second"], { delayMs: 2500 });
    await queue.work((task) => (task.id === "first" ? second : second.resolve()), {
      parallel: 3,
      waitMs: 0,
    });
    assert.equal((await queue.counts()).finished, 2);
  });

  test("puts a task back with a growing cool-down until it has failed", async (t) => {
    const instance = await proxy(t);
    const { fencelog, queue } = setUp(t, instance.url);
    await queue.submit(["a"], { maxAttempts: 4 });
    const stop = new AbortController();
    const options = { coolDownMs: 10, longestCoolDownMs: 30, signal: stop.signal };
    await queue.work((task) => {
      if (task.attempt === 4) stop.abort();
      throw task.attempt === 1 ? Object.create(null) : new RangeError("no\nsource");
    }, options);
    assert.deepEqual(
      instance.sent("release").map(({ body }) => body.coolDownMs),
      [10, 20, 30, 30],
    );
    const [failed] = await all(queue.tasks("failed"));
    assert.deepEqual([failed.attempts, failed.reason], [4, "RangeError: no source"]);
    assert.equal(fencelog.warnings.length, 4);

    await queue.retry("a");
    const tooLong = { coolDownMs: 1e11, longestCoolDownMs: Infinity, waitMs: 0 };
    await queue.work((task) => task.finish({ result: new Uint8Array(600_000) }), tooLong);
    const [delayed] = await all(queue.tasks("delayed"));
    assert.ok(delayed.delayMs <= 30_000 && /RefusedError/.test(delayed.reason));
  });

  test("stops a handler that hangs, and keeps the reason", async (t) => {
    const { queue } = setUp(t);
    await queue.submit(["a"], { maxAttempts: 1 });
    await queue.work((task) => task.sleep(PATIENCE), {
      maxHoldMs: 2000,
      graceMs: 30_000,
      waitMs: 0,
    });
    assert.match((await all(queue.tasks("failed")))[0].reason, /reached its maximum hold/);
  });

  test("lets running tasks end when it is told to stop, but not when its client closes", async (t) => {
    const { fencelog, name, queue } = setUp(t);
    await queue.submit(["a", "b"]);
    const stop = new AbortController();
    await queue.work((task) => (stop.abort(), task.sleep(100)), { signal: stop.signal });
    assert.deepEqual(
      (await all(queue.tasks())).map(({ state }) => state),
      ["finished", "ready"],
    );

    await queue.work((task) => fencelog.close().then(() => task.sleep(PATIENCE)), { parallel: 2 });
    const [b] = await all(client(t).queue(name).tasks("ready"));
    assert.match(b.reason, /its client closed/);
  });

  test("loses no attempt to a wait that is given up as its grant comes", async (t) => {
    const stop = new AbortController();
    const instance = await proxy(t, async ({ path }, forward) => {
      const response = await forward();
      if (path === "/v1/acquire") stop.abort();
      return response;
    });
    const { queue } = setUp(t, instance.url);
    await queue.submit(["a"]);
    await assert.rejects(queue.acquire({ signal: stop.signal }), { name: "AbortError" });
    const [{ state, attempts }] = await all(queue.tasks());
    assert.deepEqual([state, attempts], ["ready", 0]);
  });

  test("outlasts an outage, and keeps the result that was ready before it", async (t) => {
    const instance = await proxy(t);
    const { fencelog, name, queue } = setUp(t, instance.url, { timeoutMs: 3000 });
    const direct = client(t).queue(name);
    await direct.submit(["a"]);
    const [up, stop] = [instance.handle, new AbortController()];
    const handler = () => void (instance.handle = () => undefined);
    const working = queue.work(handler, { parallel: 2, waitMs: 0, signal: stop.signal });
    await eventually(() => fencelog.warnings.some((text) => /Cannot take a task/.test(text)));
    instance.handle = up;
    await working;
    const [{ state, attempts }] = await all(direct.tasks());
    assert.deepEqual([state, attempts], ["finished", 1]);
  });

  test("ends its loop with a refusal that no retry can mend", async (t) => {
    await assert.rejects(
      setUp(t).queue.work(() => {}, { ttlMs: 1, parallel: 3 }),
      { code: "INVALID" },
    );
  });
});
