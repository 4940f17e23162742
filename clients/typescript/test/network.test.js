import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { UnavailableError } from "fencelog";
import {
  client,
  deferred,
  eventually,
  forever,
  PATIENCE,
  proxy,
  SERVER,
  unique,
} from "./support/helpers.js";

describe("over a bad network", { concurrency: 6 }, () => {
  const faults = {
    dies: (instance) => instance.kill(),
    freezes: (instance) => (instance.handle = forever),
    "answers 503": (instance) => (instance.handle = () => new Response("", { status: 503 })),
  };
  for (const [does, strike] of Object.entries(faults)) {
    test(`a lease and the places of its waiters outlast an instance that ${does}`, async (t) => {
      const [a, b, name, order] = [await proxy(t), await proxy(t), unique(), []];
      const fencelog = client(t, `${a.url}, ${b.url}/`);
      const turns = [];
      await fencelog.withLease(name, { ttlMs: 10_000, graceMs: 0 }, async (lease) => {
        for (const holder of ["first", "second"]) {
          turns.push(
            fencelog.withLease(name, { holder, waitMs: PATIENCE }, () => order.push(holder)),
          );
          await eventually(async () => (await fencelog.inspect(name)).waiters === turns.length);
        }
        strike(a);
        await lease.sleep(11_000); // Longer than the lease lasts, and than a lapse takes.
        await lease.write("k", "v");
      });
      await Promise.all(turns);
      assert.deepEqual(order, ["first", "second"]);
      assert.ok(
        a.sent("write").every(({ at }) => at > b.sent("write")[0].at),
        "it prefers b",
      );
      const polls = [...a.sent("acquire"), ...b.sent("acquire")].filter(({ body }) => body.waitMs);
      assert.equal(new Set(polls.map(({ body }) => body.ticket)).size, 2);
    });
  }

  test("calls move from a standby to the active instance", async (t) => {
    const standby = await proxy(t, async (request, forward) => {
      const response = await forward();
      return new Response(response.body, {
        status: response.status,
        headers: { "Fencelog-Role": "standby" },
      });
    });
    const active = await proxy(t);
    const fencelog = client(t, [standby.url, active.url]);
    await eventually(() => fencelog.inspect("r").then(() => active.sent("status").length > 0));
  });

  test("a command whose answer is lost takes effect once", async (t) => {
    const cut = new Map();
    const instance = await proxy(t, async ({ path, headers }, forward) => {
      const response = await forward();
      if (cut.has(path) || response.status !== 200) return response;
      cut.set(path, headers["idempotency-key"]);
    });
    const [fencelog, name] = [client(t, instance.url), unique()];
    assert.equal(await fencelog.withLease(name, {}, (lease) => lease.write("k", "v")), 1);
    for (const route of ["acquire", "write", "release"]) {
      const keys = instance.sent(route).map(({ headers }) => headers["idempotency-key"]);
      const lost = cut.get(`/v1/${route}`);
      assert.ok(lost && keys.filter((key) => key === lost).length >= 2, `${route} is repeated`);
    }
    assert.equal((await fencelog.read(name, "k")).version, 1);
  });

  test("an acquire that is never answered is withdrawn", async (t) => {
    const instance = await proxy(t, async ({ path }, forward) => {
      const response = await forward();
      return path === "/v1/acquire" ? undefined : response;
    });
    const name = unique();
    await assert.rejects(
      client(t, instance.url, { timeoutMs: 3000 }).lease(name).acquire(),
      UnavailableError,
    );
    await eventually(async () => (await client(t).inspect(name)).state === "FREE");
    assert.equal(instance.sent("release")[0].body.ticket, instance.sent("acquire")[0].body.ticket);
  });

  test("a poll that a frozen instance passes on late takes no second lease", async (t) => {
    const [polled, thaw, delivered, name] = [deferred(), deferred(), deferred(), unique()];
    const frozen = await proxy(t, async ({ path }, forward) => {
      if (path === "/healthz") return forward();
      polled.resolve();
      await thaw;
      delivered.resolve(await forward());
    });
    // If this one answered the first probe sooner, the frozen one would get no poll.
    const other = await proxy(t, (request, forward) => polled.then(forward));
    await client(t, [frozen.url, other.url]).withLease(name, { waitMs: PATIENCE }, () => {});
    thaw.resolve();
    await delivered;
    assert.equal((await client(t).inspect(name)).state, "FREE");
  });

  test("a grant that ran out before it arrived is asked for again", async (t) => {
    const [direct, name] = [client(t), unique()];
    let grants = 0;
    const instance = await proxy(t, async ({ path }, forward) => {
      const response = await forward();
      if (path === "/v1/acquire" && response.status === 200 && ++grants === 1) {
        await eventually(async () => (await direct.inspect(name)).state === "FREE");
      }
      return response;
    });
    const terms = { ttlMs: 3000, graceMs: 0 };
    await client(t, instance.url).withLease(name, terms, (lease) => lease.write("k", "v"));
    assert.equal(new Set(instance.sent("acquire").map(({ body }) => body.ticket)).size, 2);
  });

  for (const holder of ["ann", undefined]) {
    test(`a wait that ends without a holder's name asks once more, and hears ${holder}`, async (t) => {
      const instance = await proxy(t, async ({ path, body }, forward) => {
        if (path !== "/v1/acquire") return forward();
        await sleep(body.waitMs ?? 0);
        const isFirst = instance.sent("acquire").length === 1;
        const held = { code: "HELD", holder: isFirst ? undefined : holder };
        return Response.json(held, { status: 409 });
      });
      const request = client(t, instance.url).lease(unique(), { waitMs: 100 });
      await assert.rejects(request.acquire(), { name: "BusyError", holder });
      const [, ...later] = instance.sent("acquire").map(({ body }) => body.waitMs);
      assert.deepEqual(later, [undefined]);
    });
  }

  test("Retry-After is heeded, and the key is sent", async (t) => {
    let pause;
    const instance = await proxy(t, ({ path }, forward) => {
      if (path === "/healthz") return forward();
      if (pause) return pause.isOver ? forward() : new Response("too soon", { status: 400 });
      pause = sleep(900).then(() => (pause.isOver = true));
      return new Response("", { status: 429, headers: { "Retry-After": "1" } });
    });
    await client(t, instance.url, { key: "secret\n" }).inspect("r");
    assert.deepEqual(
      instance.sent("status").map(({ headers }) => headers.authorization),
      ["Bearer secret", "Bearer secret"],
    );
  });

  test("a wrong address is named, even to a caller that would wait for ever", async (t) => {
    const gone = await proxy(t);
    gone.kill();
    const fencelog = client(t, gone.url, { timeoutMs: 2000 });
    const refused = {
      name: "UnavailableError",
      message: /127.0.0.1.*ECONNREFUSED.*is running there/,
    };
    await Promise.all([
      assert.rejects(fencelog.lease("r", { waitMs: Infinity }).acquire(), refused),
      assert.rejects(
        fencelog.lease("r").lead(() => {}),
        refused,
      ),
      assert.rejects(
        fencelog.queue("q").work(() => {}),
        refused,
      ),
      assert.rejects(
        client(t, SERVER.replace("http", "https"), { timeoutMs: 2000 }).read("r"),
        /use http:/,
      ),
    ]);
  });

  test("a proxy's own status for a server that is down is an outage", async (t) => {
    const instance = await proxy(t, ({ path }, forward) => {
      const isFirst = path !== "/healthz" && instance.sent("status").length === 1;
      return isFirst ? new Response("Web server is down", { status: 521 }) : forward();
    });
    assert.equal((await client(t, instance.url).inspect(unique())).state, "FREE");
  });

  test("release 0.1.0 is refused by name, and gets no command", async (t) => {
    const asReleased = async (request, forward) => new Response((await forward()).body);
    const [old, current] = [await proxy(t, asReleased), await proxy(t)];
    const tooOld = { name: "FencelogError", message: /release 0.1.0, which is too old/ };
    await assert.rejects(client(t, old.url).lease(unique()).lead(forever), tooOld);
    await client(t, [old.url, current.url]).withLease(unique(), {}, () => {});

    // The instance that the client has connected to restarts as 0.1.0, like the other one.
    const fencelog = client(t, [current.url, old.url]);
    await fencelog.inspect("r");
    current.handle = () => void (current.handle = asReleased);
    await assert.rejects(fencelog.purge(unique()), tooOld);
    assert.equal(current.sent("purge").length, 1);
    assert.deepEqual(old.sent(""), []);
  });

  test("a commit whose retry is refused for its key may have ended the lease", async (t) => {
    const instance = await proxy(t, async ({ path }, forward) => {
      if (path !== "/v1/commit") return forward();
      if (instance.sent("commit").length === 1) return void (await forward());
      return Response.json({ code: "UNAUTHENTICATED" }, { status: 401 });
    });
    const lease = await client(t, instance.url).lease(unique()).acquire();
    await assert.rejects(lease.commit({ k: "v" }, { then: "release" }), {
      code: "UNAUTHENTICATED",
    });
    assert.throws(() => lease.ensureHeld(), /may have ended/);
  });

  test("a logger that throws stops no renewal", async (t) => {
    const instance = await proxy(t, ({ path }, forward) => {
      const isFirst = path === "/v1/renew" && isHeld && !hasWarned;
      return isFirst ? new Response("<html>") : forward();
    });
    let [isHeld, hasWarned] = [false, false];
    const warn = () => {
      hasWarned = true;
      throw new Error("the log is full");
    };
    const renewed = deferred();
    const fencelog = client(t, instance.url, { logger: { warn }, onRenewal: renewed.resolve });
    await fencelog.withLease(unique(), { ttlMs: 9000 }, () => ((isHeld = true), renewed));
    assert.ok(hasWarned);
  });

  test("a server that is not Fencelog grants nothing, and its redirects are not followed", async (t) => {
    const elsewhere = await proxy(t);
    const headers = { "Fencelog-Role": "active" };
    const grant = { resource: "r", ttlMs: 1000, remainingMs: 1000 };
    const answers = [
      [() => new Response("<html>"), /is not Fencelog/],
      [() => new Response("<html>", { headers }), /does not answer as Fencelog does/],
      [() => Response.redirect(elsewhere.url, 307), /gave status 307/],
      [
        () => Response.json({ resource: "r", token: 1, ttlMs: 1000 }, { headers }),
        /has no remainingMs/,
      ],
      [() => Response.json({ ...grant, token: 2 ** 53 }, { headers }), /has no token/],
    ];
    for (const [answer, message] of answers) {
      await assert.rejects(
        client(t, (await proxy(t, answer)).url)
          .lease("r")
          .acquire(),
        message,
      );
    }
    assert.deepEqual(elsewhere.seen, []);
  });
});
