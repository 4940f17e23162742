import { FencelogError } from "../errors.js";
import { within } from "../runtime/abort.js";
import type { Clock } from "../runtime/time.js";

/** The part of `fetch` that the client uses. */
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

export const DEFAULT_URL = "http://127.0.0.1:7411";
export const PROBE: HttpRequest = { path: "healthz", headers: {}, patienceMs: 10_000 };

/** An attempt brought no decision. The next one at that instance must wait `afterMs`. */
export class Undecided extends Error {
  constructor(readonly afterMs = 0) {
    super();
  }
}

export interface HttpRequest {
  /** The path below the instance's URL, with any query. */
  path: string;
  headers: Record<string, string>;
  /** A request with a body is a POST. */
  body?: string;
  /** How long it may go unanswered before it is given up, to be sent again. */
  patienceMs: number;
}

/** One coordinator instance: its address, what is known of it, and single requests to it. */
export class Instance {
  readonly url: string;
  /** What its last answer said in `Fencelog-Role`. */
  role: string | null = null;
  /**
   * Whether it has shown that it is newer than 0.1.0. That release answers a hang-up by releasing
   * the acquire's ticket, which would end a lease that another instance has granted meanwhile.
   */
  isSupported = false;
  /** The best guess at why it gives no answer. */
  trouble = "is silent";
  readonly #fetch: Fetch;
  readonly #clock: Clock;

  constructor(url: string, fetch: Fetch, clock: Clock) {
    this.url = parse(url);
    this.#fetch = fetch;
    this.#clock = clock;
  }

  /** Returns the body of a decision. Throws `Undecided` if another attempt might bring one. */
  async request(request: HttpRequest, signal: AbortSignal): Promise<object> {
    const [response, text] = await this.#exchange(request, signal);
    // Proxies have statuses of their own for a server that is down, such as Cloudflare's 521.
    if (response.status >= 500 || response.status === 408 || response.status === 429) {
      this.trouble = `answered ${response.status}: ${JSON.stringify(text.slice(0, 300))}`;
      const seconds = /^\d{1,9}$/.exec(response.headers.get("Retry-After") ?? "")?.[0];
      throw new Undecided(Number(seconds ?? 0) * 1000 * (1 + Math.random() / 2));
    }
    const role = response.headers.get("Fencelog-Role");
    const isHealthy = request.path === PROBE.path && response.ok;
    if (isHealthy && role === null) {
      this.trouble =
        "sent no Fencelog-Role header: it is release 0.1.0, which is too old for this client, or it is not Fencelog, or a proxy drops that header";
      throw new FencelogError(`${this.url} ${this.trouble}`);
    }
    const body = isHealthy ? {} : jsonObject(text);
    if (!body || "code" in body === response.ok) {
      const route = request.path.replace(/\?.*/, "");
      this.trouble = `does not answer as Fencelog does: /${route} gave status ${response.status}`;
      throw new FencelogError(`${this.url} ${this.trouble}`);
    }
    this.trouble = "is silent";
    this.role = role ?? this.role;
    this.isSupported ||= role !== null;
    return body;
  }

  async #exchange(request: HttpRequest, parent: AbortSignal): Promise<[Response, string]> {
    const { path, headers, body = null, patienceMs } = request;
    // A Worker's `fetch` refuses to be called as a method of another object.
    const fetch = this.#fetch;
    const late = () => new Undecided();
    try {
      return await within(this.#clock, patienceMs, late, parent, async (signal) => {
        const method = body === null ? "GET" : "POST";
        const init: RequestInit = { method, headers, body, signal, redirect: "manual" };
        const response = await fetch(`${this.url}/${path}`, init);
        return [response, await response.text()];
      });
    } catch (error) {
      parent.throwIfAborted();
      if (!(error instanceof Undecided)) this.#diagnose(error);
      throw new Undecided();
    }
  }

  /** Notes why a request failed, and throws if no retry can help. */
  #diagnose(error: unknown): void {
    this.isSupported = false; // It may come back as another release.
    // Node's `fetch` says only "fetch failed", and has the rest in the error's cause.
    const { code = "", message = "" } = Object((error as Error | undefined)?.cause ?? error) as {
      code?: string;
      message?: string;
    };
    const cause = message.trim() || code;
    if (/CERT|SIGNATURE/.test(code)) {
      this.trouble = `cannot be trusted (${cause}); for a private CA, set NODE_EXTRA_CA_CERTS`;
      throw new FencelogError(`${this.url} ${this.trouble}`, { cause: error });
    }
    let advice = "check that a coordinator is running there";
    if (/^ERR_SSL/.test(code)) advice = "if the server has no TLS, use http://";
    if (/^HPE_|SOCKET/.test(code) && this.url.startsWith("http:") && this.role === null) {
      advice = "if the server has TLS, use https://";
    }
    this.trouble = `cannot be reached (${cause}); ${advice}`;
  }
}

/** No message repeats the text, since a malformed URL may have a password or a key anywhere in it. */
function parse(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.username || url?.password) {
    throw new TypeError("fetch takes no user or password in a URL; give an API key as `key`");
  }
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new TypeError(`each URL must look like ${DEFAULT_URL}, with http:// or https://`);
  }
  if (url.search || url.hash) {
    throw new TypeError("a URL takes no query or fragment; give an API key as `key`");
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

function jsonObject(text: string): object | undefined {
  try {
    const body: unknown = JSON.parse(text);
    return body && typeof body === "object" && Object.keys(body).length > 0 ? body : undefined;
  } catch {
    return undefined;
  }
}
