import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { BusyError, Change, FinishedError, LeaseLostError, VersionConflictError } from "fencelog";
import {
  all,
  client,
  deferred,
  eventually,
  PATIENCE,
  SERVER,
  unique,
  withoutNotices,
} from "./support/helpers.js";

const waiters = (fencelog, name, count) => {
  return eventually(async () => (await fencelog.inspect(name)).waiters === count);
};

describe("a lease", { concurrency: 4 }, () => {
  test("is renewed while its work runs, and released with the work's result", async (t) => {
    const [name, renewals] = [unique(), []];
    const fencelog = client(t, SERVER, { onRenewal: (ms) => renewals.push(ms) });
    let kept;
    const result = await fencelog.withLease(name, { ttlMs: 12_000, graceMs: 0 }, async (lease) => {
      kept = lease;
      await eventually(() => renewals.length >= 4);
      assert.equal((await fencelog.inspect(name)).holder, lease.holder);
      return lease.write("k", "v");
    });
    assert.equal(result, 1);
    assert.match(kept.holder, new RegExp(`^${process.pid}@`));
    assert.deepEqual([kept.state, kept.signal.aborted, kept.remainingMs], ["RELEASED", true, 0]);
    await assert.rejects(kept.write("k", "late"), { reason: "RELEASED" });
    assert.equal((await fencelog.inspect(name)).state, "FREE");
  });

  test("is released when its work throws", async (t) => {
    const [fencelog, name, error] = [client(t), unique(), new Error("oops")];
    await assert.rejects(
      fencelog.withLease(name, {}, () => Promise.reject(error)),
      (e) => e === error,
    );
    assert.equal((await fencelog.inspect(name)).state, "FREE");
  });

  test("is not released before a write that its work forgot to await", async (t) => {
    const slowWrites = (url, init) =>
      sleep(url.endsWith("write") ? 300 : 0).then(() => fetch(url, init));
    const [fencelog, name] = [client(t, SERVER, { fetch: slowWrites }), unique()];
    await fencelog.withLease(name, {}, (lease) => void lease.write("a", "1"));
    await fencelog.withLease(name, {}, (lease) => {
      lease.write("b", "2");
      return lease.commit({ c: "3" }, { then: "release" });
    });
    assert.deepEqual(
      (await all(fencelog.entries(name))).map(({ text }) => text),
      ["1", "2", "3"],
    );
  });

  test("names its holder to others, who are then served in order", async (t) => {
    const [fencelog, name, order] = [client(t), unique(), []];
    const lease = await fencelog.lease(name, { holder: "first" }).acquire();
    const busy = await fencelog
      .lease(name)
      .acquire()
      .catch((error) => error);
    assert.ok(busy instanceof BusyError && busy.remainingMs > 0);
    assert.deepEqual([busy.resource, busy.holder, busy.isShared], [name, "first", false]);
    assert.equal(await fencelog.lease(name, { waitMs: 100.5 }).tryAcquire(), undefined);

    const turns = [];
    for (const holder of ["a", "b", "c"]) {
      turns.push(fencelog.withLease(name, { holder, waitMs: Infinity }, () => order.push(holder)));
      await waiters(fencelog, name, turns.length);
    }
    await sleep(2500); // Longer than one poll.
    await lease.release();
    await Promise.all(turns);
    assert.deepEqual(order, ["a", "b", "c"]);
  });

  test("leaves the queue when its wait is aborted", async (t) => {
    const [fencelog, name, stop] = [client(t), unique(), new AbortController()];
    await fencelog.lease(name).acquire();
    const waiting = fencelog.lease(name, { waitMs: Infinity, signal: stop.signal }).acquire();
    await waiters(fencelog, name, 1);
    stop.abort(new Error("never mind"));
    await assert.rejects(waiting, /never mind/);
    assert.equal((await fencelog.inspect(name)).waiters, 0);
  });

  test("aborts its signal on a revoke, long before the next renewal", async (t) => {
    const [fencelog, name, losses] = [client(t), unique(), []];
    const options = { ttlMs: 600_000, onLost: (loss) => losses.push(loss) };
    const failure = new Error("the library's own kind of abort");
    const running = fencelog.withLease(name, options, async ({ signal }) => {
      await client(t).revoke(name, { reason: "stuck" });
      await sleep(PATIENCE, 0, { signal }).catch(() => Promise.reject(failure));
    });
    await assert.rejects(running, {
      reason: "REVOKED",
      message: /revoked: stuck$/,
      cause: failure,
    });
    assert.equal(losses.length, 1);
  });

  test("does not make its loss the cause of itself", async (t) => {
    const fencelog = client(t);
    const loss = await fencelog
      .withLease(unique(), {}, async (lease) => {
        await fencelog.revoke(lease.resource);
        const aborted = new Error("aborted", { cause: lease.signal.reason });
        throw new Error("the model failed", { cause: aborted });
      })
      .catch((error) => error);
    assert.deepEqual([loss.reason, loss.cause], ["REVOKED", undefined]);
  });

  test("ends when its own client releases it by its token", async (t) => {
    const fencelog = client(t);
    const lease = await fencelog.lease(unique()).acquire();
    await fencelog.commit(lease.resource, lease.token, { k: "v" }, { then: "release" });
    assert.throws(() => lease.ensureHeld(), { reason: "RELEASED" });
  });

  test("outlasts a commit to a name that it does not cover", async (t) => {
    await client(t).withLease(unique(), {}, async (lease) => {
      const elsewhere = Change.write("k", "v", { resource: unique() });
      await assert.rejects(lease.commit([elsewhere]), { code: "INVALID" });
    });
  });

  test("reports a loss that only its release or a write brings to light", async (t) => {
    const fencelog = client(t, SERVER, { fetch: withoutNotices });
    const revoke = (lease) => client(t).revoke(lease.resource);
    await assert.rejects(fencelog.withLease(unique(), {}, revoke), { reason: "REVOKED" });
    const lease = await fencelog.lease(unique()).acquire();
    await revoke(lease);
    await assert.rejects(lease.write("k", "v"), { reason: "REVOKED" });
    assert.equal(lease.state, "LOST");
  });

  test("ends at its maximum hold", async (t) => {
    const running = client(t).withLease(unique(), { maxHoldMs: 1500 }, (l) => l.sleep(PATIENCE));
    await assert.rejects(running, { reason: "MAX_HOLD" });
  });

  test("stores text and bytes, under expected versions and idempotency keys", async (t) => {
    const [fencelog, name] = [client(t), `${unique()} ü+&?#%/🙂`];
    const bytes = Uint8Array.from({ length: 300_000 }, (_, index) => index);
    await fencelog.withLease(name, {}, async (lease) => {
      assert.equal(await lease.read("a&b=c"), undefined);
      await lease.write("a&b=c", "\ufeffzwölf\0", { expectedVersion: 0 });
      const entry = await lease.read("a&b=c");
      const value = new TextEncoder().encode("\ufeffzwölf\0");
      assert.deepEqual(entry, { text: "\ufeffzwölf\0", value, version: 1, token: lease.token });

      const conflict = await lease.write("a&b=c", "", { expectedVersion: 7 }).catch((e) => e);
      assert.ok(conflict instanceof VersionConflictError && conflict.version === 1);
      const same = { idempotencyKey: unique() };
      assert.equal(await lease.write("", bytes, same), await lease.write("", bytes, same));
      const binary = await fencelog.read(name);
      assert.deepEqual(binary.value, bytes);
      assert.throws(() => binary.text, /not UTF-8/);
      await assert.rejects(lease.write("", new Uint8Array(600_000)), { code: "TOO_LARGE" });

      assert.equal(await fencelog.delete(name, lease.token, ""), 2);
      assert.equal(await lease.delete("a&b=c"), 2);
      assert.deepEqual(await all(fencelog.entries(name)), []);
    });
  });

  test("commits all or nothing, and goes on after a refusal", async (t) => {
    const [fencelog, name, queue] = [client(t), unique(), unique()];
    await fencelog.withLease(name, {}, async (lease) => {
      await fencelog.commit(name, lease.token, new Map([["draft", "All is"]]));
      const ending = { submit: { queue, tasks: ["review"] }, then: "release" };
      const stale = [Change.write("text", "no"), Change.delete("draft", { expectedVersion: 2 })];
      await assert.rejects(lease.commit(stale, ending), VersionConflictError);
      assert.deepEqual([lease.state, await lease.read("text")], ["HELD", undefined]);
      assert.deepEqual(
        await lease.commit([Change.write("text", "ok"), Change.delete("draft")], ending),
        {
          versions: [1, 2],
          submitted: { added: ["review"], existing: [] },
        },
      );
      assert.equal(lease.state, "RELEASED");
    });
  });

  test("can cool down, with any text as its reason", async (t) => {
    const [fencelog, name] = [client(t), unique()];
    const reason = `two\nlines \ud800 ${"🙂".repeat(500)}`;
    await fencelog.withLease(name, {}, (lease) => lease.release({ coolDownMs: PATIENCE, reason }));
    await assert.rejects(fencelog.lease(name).acquire(), { holder: "(cool-down)" });
    await fencelog.withLease(unique(), { shared: true }, (lease) => lease.release({ reason }));
  });

  test("can be shared, or cover a subtree", async (t) => {
    const [fencelog, root] = [client(t), unique()];
    const file = `${root}/a.ts`;
    await fencelog.withLease(root, { subtree: true }, async (lease) => {
      await lease.on(file).commit({ status: "edited" });
      assert.throws(() => lease.on(`${root}x`), /does not cover/);
      await assert.rejects(fencelog.lease(file).acquire(), { blockedBy: root, isSubtree: true });
      assert.equal((await fencelog.inspect(file)).blockedBy, root);
    });
    const reading = fencelog.lease(root, { shared: true, subtree: true });
    const readers = [
      await reading.acquire(),
      await fencelog.lease(file, { shared: true }).acquire(),
    ];
    assert.equal((await readers[0].on(file).read("status")).text, "edited");
    await assert.rejects(readers[0].write("k", "v"), { code: "FORBIDDEN" });
    assert.ok(readers.every((lease) => lease.isShared && lease.isHeld));
    const names = async (list) => (await all(list)).map((l) => [l.resource, l.subtree]);
    assert.deepEqual(await names(fencelog.leasesCovering(root)), [[root, true]]);
    assert.deepEqual(await names(fencelog.leases(file)), [[file, false]]);
    assert.equal((await names(fencelog.leasesOverlapping(root))).length, 2);
  });

  test("can be on any one of a pool", async (t) => {
    const [fencelog, pool] = [client(t), [unique(), unique()]];
    const request = fencelog.leaseAnyOf(new Set(pool), { unlessKey: "result", waitMs: PATIENCE });
    const [first, second] = [await request.acquire(), await request.acquire()];
    await first.commit({ result: "done" }, { then: "release" });
    const third = request.run((lease) => lease.write("result", "").then(() => lease.resource));
    await sleep(2500); // Longer than one poll.
    await second.release();
    assert.equal(await third, second.resource);
    await assert.rejects(request.acquire(), FinishedError);
  });

  test("can be on a set, which waits and is lost as a whole", async (t) => {
    const [fencelog, a, b] = [client(t), unique(), unique()];
    const blocker = await fencelog.lease(b, { holder: "other" }).acquire();
    const running = fencelog.leaseAllOf([a, b], { waitMs: PATIENCE }).run(async (lease) => {
      assert.throws(() => lease.resource, /which member/);
      await lease.commit([a, b].map((resource) => Change.write("n", "1", { resource })));
      await client(t).revoke(b);
      await lease.sleep(PATIENCE);
    });
    await waiters(fencelog, b, 1);
    await blocker.release();
    await assert.rejects(running, { resource: b, reason: "REVOKED" });
    assert.equal((await fencelog.read(b, "n")).text, "1");
    assert.equal((await fencelog.inspect(a)).state, "FREE");
  });

  test("can be transferred, and then be adopted or taken up", async (t) => {
    const [fencelog, name, heir] = [client(t), unique(), unique()];
    const first = await fencelog.lease(name).acquire();
    const token = await fencelog.transfer(name, "second", { ifToken: first.token });
    assert.equal(first.signal.reason.reason, "TRANSFERRED");
    await assert.rejects(fencelog.lease(name).adopt(first.token), LeaseLostError);
    const second = await fencelog.lease(name).adopt(token);
    assert.equal(await second.write("k", "v"), 1);

    assert.equal(await fencelog.leaseHandedTo(heir).tryAcquire(), undefined);
    const handed = fencelog.leaseHandedTo(heir, { waitMs: PATIENCE }).acquire();
    const last = await fencelog.transfer(name, heir);
    const third = await handed;
    assert.deepEqual([third.resource, third.token, third.holder], [name, last, heir]);
  });

  test("makes a leader, who stands again after a loss and whom followers observe", async (t) => {
    const [fencelog, name, seen] = [client(t), unique(), deferred()];
    let terms = 0;
    const leading = fencelog.lease(name, { holder: "leader" }).lead(async (lease) => {
      await lease.write("address", `term ${++terms}`);
      return terms === 1 ? lease.sleep(PATIENCE) : seen;
    });
    for await (const { holder, token, entries } of fencelog.observe(name, ["address"], {
      intervalMs: 20,
    })) {
      const address = entries.get("address");
      if (holder !== "leader" || address?.token !== token) continue;
      if (address.text === "term 2") break;
      await fencelog.revoke(name, { ifToken: token });
    }
    seen.resolve("retired");
    assert.equal(await leading, "retired");
  });

  test("ends when its client closes, and is released once its work has stopped", async (t) => {
    const [fencelog, other, idle, busy] = [client(t), client(t), unique(), unique()];
    const [began, mayStop] = [deferred(), deferred()];
    await fencelog.lease(idle).acquire();
    const running = fencelog.withLease(busy, {}, async ({ signal }) => {
      began.resolve();
      await once(signal, "abort");
      await mayStop;
    });
    await began;
    const waiting = assert.rejects(fencelog.lease(busy, { waitMs: Infinity }).acquire(), /closed/);
    const observing = all(fencelog.observe(busy));
    await waiters(other, busy, 1);
    await fencelog.close();
    await Promise.all([waiting, observing]);
    assert.equal((await other.inspect(idle)).state, "FREE");
    const { state, waiters: left } = await other.inspect(busy);
    assert.deepEqual([state, left], ["HELD", 0]);
    mayStop.resolve();
    await assert.rejects(running, { reason: "CLIENT_CLOSED" });
    assert.equal((await other.inspect(busy)).state, "FREE");
    await assert.rejects(fencelog.read(idle), /the client is closed/);
  });

  test("is known to be lost straight after a blocked event loop, and leaves no timer behind", async () => {
    const program = `
      import { Fencelog } from "fencelog";
      const fencelog = new Fencelog();
      const never = { ttlMs: 600_000, waitMs: Infinity };
      await fencelog.withLease("${unique()}", never, (lease) => lease.sleep(600));
      await fencelog.withLease("${unique()}", { ttlMs: 2000 }, (lease) => {
        const { signal } = lease;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2000);
        console.log(signal.aborted, lease.isHeld, signal.aborted);
      }).catch((error) => console.log(error.reason));
      console.log(process.getActiveResourcesInfo().includes("Timeout"));`;
    const flags = ["--input-type=module", "--eval", program];
    const { stdout, stderr } = await promisify(execFile)(process.execPath, flags);
    assert.deepEqual([stdout, stderr], ["false false true\nNOT_RENEWED\nfalse\n", ""]);
  });
});
