// Calls to the server. The key stays in this tab's session storage, and travels only in a header.

const KEY = 'fencelog.key';
const READ_TIMEOUT_MS = 6_000;
const COMMAND_TIMEOUT_MS = 40_000;

/** A call that failed. Its status is 0 if Fencelog did not answer. */
export class Failure extends Error {
  constructor(status, code, detail) {
    super(detail);
    this.status = status;
    this.code = code;
  }

  /** Whether the same call may succeed later. */
  get passing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const useKey = (key) => sessionStorage.setItem(KEY, key);
export const forgetKey = () => sessionStorage.removeItem(KEY);

export const read = (route, query = {}) =>
  call(`ui/${route}?${new URLSearchParams(query)}`, {}, READ_TIMEOUT_MS);

/** The idempotency key of each command that the log may have decided without the page hearing. */
const unanswered = new Map();

/**
 * Sends a command. If its answer is lost, the same command sent again gets that answer. Where equal
 * fields may mean a new command, `occasion` tells the two apart.
 */
export async function command(name, fields, occasion = '') {
  const body = JSON.stringify(fields);
  const id = `${name} ${body} ${occasion}`;
  // crypto.randomUUID is missing from a page that came over plain HTTP.
  if (!unanswered.has(id)) unanswered.set(id, crypto.getRandomValues(new Uint32Array(4)).join('-'));
  const options = { method: 'POST', body, headers: { 'Idempotency-Key': unanswered.get(id) } };
  try {
    const answer = await call(`v1/${name}`, options, COMMAND_TIMEOUT_MS);
    unanswered.delete(id);
    return answer;
  } catch (failure) {
    if (!failure.passing) unanswered.delete(id);
    throw failure;
  }
}

async function call(path, options, timeoutMs) {
  const headers = { ...options.headers };
  if (hasKey()) headers.Authorization = `Bearer ${sessionStorage.getItem(KEY)}`;
  let response, body;
  try {
    response = await fetch(path, { ...options, headers, signal: AbortSignal.timeout(timeoutMs) });
    body = await response.json();
  } catch {
    // An answer that is not JSON is a proxy's.
    throw new Failure(0, 'UNREACHABLE', 'the server does not answer');
  }
  if (!response.ok)
    throw new Failure(response.status, body.code, body.detail ?? response.statusText);
  return body;
}
