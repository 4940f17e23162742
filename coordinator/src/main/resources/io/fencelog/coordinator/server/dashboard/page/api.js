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
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const useKey = (key) => sessionStorage.setItem(KEY, key);
export const forgetKey = () => sessionStorage.removeItem(KEY);

export const read = (route, query = {}) =>
  call(`ui/${route}?${new URLSearchParams(query)}`, {}, READ_TIMEOUT_MS);

export const command = (name, fields) =>
  call(`v1/${name}`, { method: 'POST', body: JSON.stringify(fields) }, COMMAND_TIMEOUT_MS);

async function call(path, options, timeoutMs) {
  const headers = hasKey() ? { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` } : {};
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
