// Writes, commits and submissions: what users pass, and the fields that are sent for it.

import { checkNames, checkOptions, checkText, checkWhole, kindOf } from "../arguments.js";
import type { Committed, Value, WriteOptions } from "../model.js";
import { type Answers, encode, type Fields, MOST_ITEMS } from "./wire.js";

const REASON_BYTES = 512;
/** A larger submission would hold up the renewals behind it. */
const SUBMIT_BYTES = 256 * 1024;

export interface ChangeOptions extends Pick<WriteOptions, "expectedVersion"> {
  /** The entry's resource: a member of the lease's set, or a name in its subtree. */
  resource?: string;
}

/** A write or a delete within a commit. */
export class Change {
  readonly #fields: Fields;

  private constructor(key: string, effect: object, options: ChangeOptions) {
    checkOptions(options, ["expectedVersion", "resource"]);
    if ("resource" in options) checkText("resource", options.resource);
    this.#fields = { key: checkText("the key", key), ...effect, ...options };
  }

  static write(key: string, value: Value, options: ChangeOptions = {}): Change {
    return new Change(key, encode(`the value of '${key}'`, value), options);
  }

  /** The commit is refused with `NOT_FOUND` if there is no such entry. */
  static delete(key: string, options: ChangeOptions = {}): Change {
    return new Change(key, { delete: true }, options);
  }

  /** @internal */
  static fields(change: Change): Fields {
    if (!(change instanceof Change)) {
      throw new TypeError(`each change must come from Change.write or Change.delete`);
    }
    return change.#fields;
  }
}

/** Values by name. An object puts names that are numbers first, and a Map keeps its order. */
export type Values = Readonly<Record<string, Value>> | ReadonlyMap<string, Value>;

/** The values to write, by key, or a list of changes. */
export type Changes = Values | readonly Change[];

/** The tasks' values by id, or the ids of tasks that have no value. */
export type Tasks = Values | readonly string[];

export interface SubmitOptions {
  /** How long the tasks wait before they are ready. */
  delayMs?: number | undefined;
  /** The default is 5. */
  maxAttempts?: number | undefined;
}

export interface Submission extends SubmitOptions {
  queue: string;
  tasks: Tasks;
}

export interface CommitOptions extends Pick<WriteOptions, "idempotencyKey"> {
  /** Tasks that are added if, and only if, the changes are made. */
  submit?: Submission | undefined;
  /** Ends the lease in the same step. */
  then?: "release" | "finish" | undefined;
}

/** The fields that name an entry in a write or a delete. */
export function entryFields(resource: string, token: number, key: string, options: WriteOptions) {
  const { expectedVersion } = checkOptions(options, ["expectedVersion", "idempotencyKey"]);
  return { ...heldAs(resource, token), key: checkText("the key", key), expectedVersion };
}

/** The fields that name a lease whose token came from elsewhere. */
export function heldAs(resource: string, token: number): Fields {
  return { resource: checkText("the resource", resource), token: checkWhole("the token", token) };
}

/** The fields of a commit besides its lease. A change that names no resource is for `member`. */
export function commitFields(changes: Changes, options: CommitOptions, member?: string): Fields {
  const { submit, then } = checkOptions(options, ["submit", "then", "idempotencyKey"]);
  const list = Array.isArray(changes)
    ? (changes as Change[])
    : pairs("changes", changes as Values).map(([key, value]) => Change.write(key, value));
  const fields: Fields = { then };
  if (list.length > 0) {
    fields.changes = list.map((change) => ({ resource: member, ...Change.fields(change) }));
  }
  if (submit !== undefined) {
    checkOptions(submit, ["queue", "tasks", "delayMs", "maxAttempts"]);
    const [queue, tasks] = [checkText("queue", submit.queue), newTasks(submit.tasks, submit)];
    if (tasks.length > 0) fields.submit = { queue, tasks };
  }
  return fields;
}

export function committed({ versions, added = [], existing = [] }: Answers["commit"]): Committed {
  return { versions, submitted: { added, existing } };
}

/** The tasks, in as many lists as it takes for each to fit a command. */
export function batches(tasks: Tasks, options: SubmitOptions): Fields[][] {
  const all: Fields[][] = [];
  let batch: Fields[] = [];
  let bytes = Infinity;
  for (const task of newTasks(tasks, checkOptions(options, ["delayMs", "maxAttempts"]))) {
    const size = new TextEncoder().encode(JSON.stringify(task)).length;
    if (batch.length === MOST_ITEMS || bytes + size > SUBMIT_BYTES) {
      all.push((batch = []));
      bytes = 0;
    }
    batch.push(task);
    bytes += size;
  }
  return all;
}

export function taskId(id: string): string {
  if (checkText("a task's id", id) === "" || id.includes("/")) {
    throw new TypeError(`a task's id must not be empty or contain '/', but one is '${id}'`);
  }
  return id;
}

/** Any text as a valid reason: on one line, and cut after a whole character. */
export function asReason(text: string): string | undefined {
  const line = text.replace(/[\p{Control}\p{Surrogate}\u2028\u2029]+/gu, " ").trim();
  const { read } = new TextEncoder().encodeInto(line, new Uint8Array(REASON_BYTES));
  return line.slice(0, read) || undefined;
}

function newTasks(tasks: Tasks, { delayMs, maxAttempts }: SubmitOptions): Fields[] {
  const values = Array.isArray(tasks)
    ? checkNames("the ids", tasks as string[]).map((id) => [id, ""] as const)
    : pairs("tasks", tasks as Values);
  return values.map(([id, value]) => {
    return { id: taskId(id), ...encode(`the value of '${id}'`, value), delayMs, maxAttempts };
  });
}

/** A promise or a lone Change has no entries either, and must not pass for an empty commit. */
function pairs(name: string, values: Values): [string, Value][] {
  const kind = values instanceof Change ? "one Change" : kindOf(values);
  if (kind === "Map") return [...(values as Map<string, Value>)];
  if (kind === "Object") return Object.entries(values as Record<string, Value>);
  throw new TypeError(`${name} must be an object, a Map or an array, not ${kind}`);
}
