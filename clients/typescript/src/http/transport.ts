import { wholeMs } from "../arguments.js";
import { UnavailableError } from "../errors.js";
import { accepted } from "../protocol/refusals.js";
import type { Answers, Fields, Problem, Route, SendOptions, Transport } from "../protocol/wire.js";
import { within } from "../runtime/abort.js";
import type { Clock } from "../runtime/time.js";
import { type Call, Failover } from "./failover.js";
import { type Fetch, Instance, PROBE } from "./instance.js";

const QUERIES: Route[] = ["read", "status", "leases", "entries", "tasks"];
const LONGEST_CONNECT_MS = 10_000;
/** The coordinator recognises a retry for 15 minutes. It would carry out a later one anew. */
const LONGEST_RETRYING_MS = 600_000;

const ORDINARY = { silenceMs: 2000, patienceMs: 10_000 };
const RENEWAL = { silenceMs: 500, patienceMs: 10_000, urgent: true };
/** A poll lasts 2 s. One that hangs is repeated well before its waiter lapses, after 10 s. */
const POLL = { silenceMs: 4000, patienceMs: 5000 };

/** Sends each command as one HTTP request, to whichever instance answers. */
export class HttpTransport implements Transport {
  readonly #failover: Failover;
  readonly #headers: Record<string, string>;
  readonly #clock: Clock;
  readonly #timeoutMs: number;
  #connected = false;

  constructor(urls: string[], key: string, fetch: Fetch, clock: Clock, timeoutMs: number) {
    if (urls.length === 0) throw new TypeError("the list of URLs is empty");
    if (!/^[!-~]*$/.test(key)) throw new TypeError("the key must be printable ASCII, no spaces");
    const instances = urls.map((url) => new Instance(url, fetch, clock));
    this.#failover = new Failover(instances, clock);
    this.#headers = key ? { Authorization: `Bearer ${key}` } : {};
    this.#clock = clock;
    this.#timeoutMs = timeoutMs;
  }

  async connect(signal?: AbortSignal): Promise<void> {
    if (this.#connected) return;
    const probe = { ...PROBE, silenceMs: 500 };
    accepted(await this.#call(probe, Math.min(this.#timeoutMs, LONGEST_CONNECT_MS), signal), {});
    this.#connected = true;
  }

  async send<R extends Route>(route: R, fields: Fields, options: SendOptions = {}) {
    const { timeoutMs = this.#timeoutMs, signal, idempotencyKey } = options;
    const call = QUERIES.includes(route)
      ? { ...ORDINARY, path: `v1/${route}?${query(fields)}`, headers: this.#headers }
      : this.#command(route, fields, idempotencyKey);
    await this.connect(signal);
    const limitMs = "Idempotency-Key" in call.headers ? LONGEST_RETRYING_MS : Infinity;
    return (await this.#call(call, Math.min(timeoutMs, limitMs), signal)) as Answers[R] | Problem;
  }

  #command(route: Route, fields: Fields, idempotencyKey: string = crypto.randomUUID()): Call {
    const polls = route === "losses" || Boolean(fields.waitMs);
    const headers: Call["headers"] = { ...this.#headers, "Content-Type": "application/json" };
    // A poll needs a fresh answer each time. An acquire's ticket is enough to deduplicate it.
    if (!polls) headers["Idempotency-Key"] = idempotencyKey;
    // Even without a wait, this tells the server to leave the withdrawal of a ticket to us.
    if (polls || route === "acquire") headers.Prefer = "wait=2";
    const pace = polls ? POLL : route === "renew" ? RENEWAL : ORDINARY;
    const dispensable = route === "losses";
    return { ...pace, dispensable, path: `v1/${route}`, headers, body: json(fields) };
  }

  #call(call: Call, timeoutMs: number, parent: AbortSignal | undefined): Promise<object> {
    const seconds = Math.round(timeoutMs / 100) / 10;
    const late = () => new UnavailableError(`no answer in ${seconds} s: ${this.#failover.trouble}`);
    const giveUpAt = this.#clock.now() + timeoutMs;
    // Timers stand still in a suspend, and after a pause a retry's timer fires before the timeout's.
    const checkTime = () => {
      if (this.#clock.now() >= giveUpAt) throw late();
    };
    return within(this.#clock, timeoutMs, late, parent, (signal) => {
      return this.#failover.send(call, signal, checkTime);
    });
  }
}

function query(fields: Fields): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return given.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join("&");
}

function json(fields: Fields): string {
  return JSON.stringify(fields, (name, value: unknown) => {
    return typeof value === "number" && name.endsWith("Ms") ? wholeMs(value) : value;
  });
}
