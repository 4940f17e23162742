// Runs the test files that are named, or else all, against one `fencelog dev` on free ports.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Fencelog } from "fencelog";

const named = process.argv.slice(2);
const all = readdirSync("test").filter((name) => name.endsWith(".test.js"));
const files = named.length > 0 ? named : all.map((name) => `test/${name}`);

const data = mkdtempSync(join(tmpdir(), "fencelog-typescript-"));
const flags = ["dev", "--data", data, "--port", "0", "--kafka-port", "0"];
const server = spawn("../../fencelog", flags, { stdio: ["ignore", "pipe", "inherit"] });
const stopped = once(server, "exit");
try {
  let url;
  for await (const line of createInterface(server.stdout)) {
    if ((url = /ready.* url=(\S+)/.exec(line)?.[1])) break;
  }
  if (!url) throw new Error("fencelog dev ended before it was ready");
  server.stdout.resume();

  // A server's first commands are slow, which must not count against a test's lease.
  const fencelog = new Fencelog(url, { key: "" });
  await fencelog.withLease("warm-up", {}, (lease) => lease.write("k", "v"));
  await fencelog.close();

  // The tests mostly wait, so more files run at once than a small machine has cores.
  const options = ["--test-concurrency=4", "--test-timeout=300000", "--test-reporter=spec"];
  const env = { ...process.env, FENCELOG_URL: url, FENCELOG_KEY: "" };
  const tests = spawn(process.execPath, ["--test", ...options, ...files], {
    env,
    stdio: "inherit",
  });
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => tests.kill(signal));
  process.exitCode = (await once(tests, "exit"))[0] ?? 1;
} finally {
  server.kill("SIGKILL");
  await stopped;
  rmSync(data, { recursive: true });
}
