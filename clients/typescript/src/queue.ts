import { checkOptions, checkText, TASK_OPTIONS } from "./arguments.js";
import { Task, type Work } from "./lease.js";
import { obtain } from "./leases/holding.js";
import { WorkLoop, type WorkOptions } from "./leases/work.js";
import type { Submitted, TaskCounts, TaskInfo, TaskOptions } from "./model.js";
import { batches, type SubmitOptions, taskId, type Tasks } from "./protocol/commands.js";
import { decode, MOST_ITEMS } from "./protocol/wire.js";
import type { Session } from "./session.js";

/** A queue of tasks. It exists while it has tasks, and needs no setting up. */
export class TaskQueue {
  readonly #session: Session;
  readonly #queue: string;

  /** @internal */
  constructor(session: Session, name: string) {
    this.#session = session;
    this.#queue = checkText("the queue's name", name);
  }

  /**
   * Adds any number of tasks, and leaves alone those whose ids exist. After an error some may have
   * been added, so submit them all again.
   */
  async submit(tasks: Tasks, options: SubmitOptions = {}): Promise<Submitted> {
    const all: Submitted = { added: [], existing: [] };
    for (const batch of batches(tasks, options)) {
      const answer = await this.#session.demand("submit", { queue: this.#queue, tasks: batch });
      all.added.push(...answer.added);
      all.existing.push(...answer.existing);
    }
    return all;
  }

  /**
   * Runs the handler for one task after another, and outlasts outages. A task whose handler returns
   * is finished. One whose handler throws is put back, with a cool-down that grows.
   */
  async work(handler: Work<unknown, Task>, options: WorkOptions = {}): Promise<void> {
    return new WorkLoop(this.#session, this.#queue, handler, options).run();
  }

  /**
   * Takes one task, which the caller must finish or release. Throws `BusyError` if none is ready in
   * time or, without a wait, `FinishedError` if none is delayed or running either.
   */
  async acquire(options: TaskOptions = {}): Promise<Task> {
    checkOptions(options, TASK_OPTIONS);
    return new Task(await obtain(this.#session, { queue: this.#queue }, options));
  }

  async counts(): Promise<TaskCounts> {
    // Every page has the counts, so this asks for the smallest.
    const fields = { queue: this.#queue, state: "running", limit: 1 };
    return (await this.#session.demand("tasks", fields)).counts;
  }

  /** Lists the tasks by id, or those of one state in the queue's order. */
  async *tasks(state?: keyof TaskCounts): AsyncGenerator<TaskInfo, void> {
    const fields = { queue: this.#queue, state, limit: MOST_ITEMS };
    for await (const page of this.#session.pages("tasks", fields)) {
      for (const { endedAt, ...task } of page.tasks) {
        yield decode(endedAt === undefined ? task : { ...task, endedAt: new Date(endedAt) });
      }
    }
  }

  /** Makes a failed task ready, with all its attempts. */
  async retry(id: string): Promise<void> {
    await this.#session.demand("retry", { resource: `${this.#queue}/${taskId(id)}` });
  }
}
