// The HTTP API's answers, as /openapi.json describes them, and the form of values in them.

import { checkText, kindOf } from "../arguments.js";
import type * as model from "../model.js";

export interface WireValue {
  value?: string;
  valueBase64?: string;
}

type Wire<T> = Omit<T, "value" | "text" | "endedAt"> & WireValue;

export interface Renewal extends WireValue {
  token: number;
  remainingMs: number;
  ttlMs: number;
  resource?: string;
  resources?: string[];
  holder?: string;
  shared?: boolean;
  subtree?: boolean;
  attempt?: number;
}

/** A refusal. */
export interface Problem {
  code: string;
  detail?: string;
  resource?: string;
  holder?: string;
  remainingMs?: number;
  shared?: boolean;
  subtree?: boolean;
  waiting?: boolean;
  blockedBy?: string;
  cause?: string;
  version?: number;
}

export interface Page {
  next?: string;
}

/** What each route under /v1 answers, unless it refuses. */
export interface Answers {
  acquire: Renewal | { pending: true };
  renew: Renewal;
  release: object;
  losses: { losses: { resource: string; token: number; cause: string; reason?: string }[] };
  write: { version: number };
  delete: { version: number };
  commit: { versions: number[] } & Partial<model.Submitted>;
  submit: model.Submitted;
  retry: object;
  revoke: { token: number };
  transfer: { token: number };
  purge: Page & { purged: number };
  read: Wire<model.Entry>;
  status: Pick<model.ResourceStatus, "state" | "waiters"> & Partial<model.ResourceStatus>;
  leases: Page & { leases: (Omit<model.LeaseInfo, "shared" | "subtree"> & Partial<Renewal>)[] };
  entries: Page & { entries: Wire<model.EntryInfo>[] };
  tasks: Page & {
    tasks: (Wire<model.TaskInfo> & { endedAt?: number })[];
    counts: model.TaskCounts;
  };
}

export type Route = keyof Answers;

/** A request's body or query. A field that is undefined is left out. */
export type Fields = Record<string, unknown>;

export interface SendOptions {
  /** How long to try. The default is the client's timeout. */
  timeoutMs?: number;
  signal?: AbortSignal | undefined;
  idempotencyKey?: string | undefined;
}

/** A way to the coordinator. */
export interface Transport {
  /** Resolves once a coordinator has ever answered, so that a wrong address is not an outage. */
  connect(signal?: AbortSignal): Promise<void>;

  /** Retries until there is an answer. The command takes effect at most once. */
  send<R extends Route>(
    route: R,
    fields: Fields,
    options?: SendOptions,
  ): Promise<Answers[R] | Problem>;
}

/** The most changes or tasks in a command, leases in a poll, or items in a page. */
export const MOST_ITEMS = 1000;

export function isRefusal(answer: object): answer is Problem {
  return "code" in answer;
}

/** The fields that name a whole lease, which may be on a set. */
export function naming(resources: readonly string[], token: number): Fields {
  return resources.length === 1 ? { resource: resources[0], token } : { resources, token };
}

export function encode(name: string, value: model.Value): WireValue {
  if (typeof value === "string") return { value: checkText(name, value) };
  if (kindOf(value) !== "Uint8Array") {
    throw new TypeError(`${name} must be a string or a Uint8Array, not ${kindOf(value)}`);
  }
  let binary = "";
  for (const byte of value) binary += String.fromCharCode(byte);
  return { valueBase64: btoa(binary) };
}

/** Gives a record its value in both forms. The server sends Base64 only for what is not UTF-8. */
export function decode<T extends WireValue>(record: T): Omit<T, keyof WireValue> & model.Stored {
  const { value: text = "", valueBase64, ...rest } = record;
  if (valueBase64 === undefined) return { ...rest, value: new TextEncoder().encode(text), text };
  const value = Uint8Array.from(atob(valueBase64), (byte) => byte.charCodeAt(0));
  // The getter is not enumerable, so that the record can still be copied and logged.
  return Object.defineProperty({ ...rest, value, text }, "text", {
    enumerable: false,
    get() {
      throw new TypeError("the value is not UTF-8, so it has no text; use its bytes, in `value`");
    },
  });
}
