// Works the queue that examples/python/research.py fills, beside any number of other workers in any
// language. Kill it or freeze it: others take its tasks over, and each task gets one result.

import { Fencelog, type Task } from "fencelog";

async function research(task: Task): Promise<void> {
  await task.sleep(50); // Stands for a call to a model, which would be given task.signal.
  if (task.text.startsWith("Guess")) throw new Error("no source answers this");
  // The follow-up task is added only if the result is stored, and the other way round.
  const check = { queue: "research", tasks: { [`${task.id}-check`]: "Check the comparison" } };
  await task.finish(
    { result: `Notes on: ${task.text}` },
    { submit: task.text.startsWith("Compare") ? check : undefined },
  );
}

const stop = new AbortController();
process.once("SIGTERM", () => stop.abort());

await new Fencelog().queue("research").work(research, {
  parallel: 16,
  ttlMs: 3000,
  coolDownMs: 100,
  longestCoolDownMs: 60_000,
  signal: stop.signal,
});
