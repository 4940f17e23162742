// The three clients together. Each peer is a process that obeys one command for each line of input.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { all, client, eventually, ROOT, unique } from "./support/helpers.js";

const PYTHON = `${ROOT}coordinator/target/python-venv/bin/python`;
const JAVA_PEER = `${ROOT}coordinator/src/test/java/io/fencelog/coordinator/JavaPeer.java`;
// The server's jars include a logger, which would write among the peer's answers.
const JAVA_FLAGS = [
  "-XX:TieredStopAtLevel=1",
  "-Dslf4j.provider=org.slf4j.helpers.NOP_FallbackServiceProvider",
];
const COMMANDS = {
  java: ["java", ...JAVA_FLAGS, "-cp", `${ROOT}coordinator/target/lib/*`, JAVA_PEER],
  python: [PYTHON, "test/support/peer.py"],
  typescript: [process.execPath, "test/support/peer.js"],
};
const skip = !existsSync(PYTHON) && !process.env.CI && `needs ${PYTHON}, which mvn verify makes`;

function start(t, language, name) {
  const [program, ...words] = COMMANDS[language];
  const child = spawn(program, [...words, name], { stdio: ["pipe", "pipe", "ignore"] });
  t.after(() => child.kill("SIGKILL"));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  async function tell(command) {
    child.stdin.write(`${command}\n`);
    const { value } = await lines.next();
    return value ?? assert.fail(`the peer has ended: ${COMMANDS[language].join(" ")}`);
  }
  return { language, child, tell };
}

test("the Java, Python and TypeScript clients", { skip }, async (t) => {
  const [fencelog, name] = [client(t), unique()];
  const peers = Object.keys(COMMANDS).map((language) => start(t, language, name));

  await t.test("fence one another on one resource", async () => {
    let frozen;
    // Going round once and a bit lets each client be the successor of both others.
    for (const holder of [...peers, ...peers.slice(0, 2)]) {
      holder.token = Number(await holder.tell("acquire"));
      assert.equal(await holder.tell("write"), "written");
      if (frozen) {
        assert.ok(holder.token > frozen.token);
        frozen.child.kill("SIGCONT");
        assert.equal(await frozen.tell("check"), "lost");
      }
      for (const stale of peers.filter((peer) => peer !== holder && peer.token)) {
        assert.equal(await stale.tell("write"), "STALE_TOKEN");
      }
      const { text, token } = await fencelog.read(name);
      assert.deepEqual([text, token], [holder.language, holder.token]);
      (frozen = holder).child.kill("SIGSTOP");
    }
    frozen.child.kill("SIGCONT");
  });

  await t.test("work one queue together", async () => {
    const queue = fencelog.queue(name);
    for (const peer of peers) assert.equal(await peer.tell("work"), "working");
    let [submitted, results] = [0, []];
    await eventually(async () => {
      await queue.submit(
        new Map(Array.from({ length: 30 }, () => [`${submitted}`, `ü${submitted++}`])),
      );
      await eventually(async () => (await queue.counts()).finished === submitted);
      results = await all(fencelog.entries(`${name}/`, { key: "result" }));
      return peers.every(({ language }) => results.some(({ text }) => text.startsWith(language)));
    });
    assert.equal(results.length, submitted);
    for (const { resource, text, version } of results) {
      assert.deepEqual([text.split(" ")[1], version], [`ü${resource.split("/").at(-1)}`, 1]);
    }
  });
});
