// Checks the types of arguments, since JSON would drop or change a wrong one before the coordinator
// saw it. The coordinator checks their lengths and ranges.

export const WAIT_OPTIONS = ["waitMs", "signal", "onAtRisk", "onLost"] as const;
export const TASK_OPTIONS = ["ttlMs", "graceMs", "maxHoldMs", "holder", ...WAIT_OPTIONS] as const;
export const LEASE_OPTIONS = [...TASK_OPTIONS, "shared", "subtree"] as const;

const GUARDS = ["expectedVersion", "ifToken", "finishedBefore"];
const TEN_YEARS_MS = 3650 * 24 * 3600 * 1000;

/** The checks of options, besides those of durations and listeners, which go by their names. */
const CHECKS: Record<string, (name: string, value: unknown) => unknown> = {
  expectedVersion: checkWhole,
  ifToken: checkWhole,
  maxAttempts: checkWhole,
  holder: checkText,
  principal: checkText,
  resource: checkText,
  unlessKey: checkText,
  idempotencyKey: checkIdempotencyKey,
  reason: mustBe("a string", (value) => typeof value === "string"),
  shared: mustBe("true or false", (value) => typeof value === "boolean"),
  subtree: mustBe("true or false", (value) => typeof value === "boolean"),
  then: checkEnding,
  signal: mustBe("an AbortSignal", (value) => value instanceof AbortSignal),
  fetch: checkFunction,
  logger: mustBe("an object with a method warn", (value) => {
    return typeof (value as { warn?: unknown } | null)?.warn === "function";
  }),
};

function mustBe(what: string, is: (value: unknown) => boolean) {
  return (name: string, value: unknown): void => {
    if (!is(value)) throw new TypeError(`${name} must be ${what}, not ${kindOf(value)}`);
  };
}

export function kindOf(value: unknown): string {
  if (typeof value !== "object") return typeof value;
  return value === null ? "null" : Object.prototype.toString.call(value).slice(8, -1);
}

/** Refuses a misspelt option, a guard that has no value, and a value of the wrong type. */
export function checkOptions<T extends object>(options: T, known: readonly (keyof T)[]): T {
  if (kindOf(options) !== "Object") {
    throw new TypeError(`the options must be an object, not ${kindOf(options)}`);
  }
  for (const [name, value] of Object.entries<unknown>(options as Record<string, unknown>)) {
    if (!known.includes(name as keyof T)) {
      throw new TypeError(`there is no option '${name}' here, only ${known.join(", ")}`);
    }
    if (GUARDS.includes(name) && value == null) {
      throw new TypeError(`${name} has no value, so it would guard nothing; give one or omit it`);
    }
    if (value === undefined) continue;
    if (name.endsWith("Ms")) checkDuration(name, value);
    if (/^on[A-Z]/.test(name)) checkFunction(name, value);
    CHECKS[name]?.(name, value);
  }
  return options;
}

function checkFunction(name: string, value: unknown): void {
  if (typeof value !== "function") {
    throw new TypeError(`${name} must be a function, not ${kindOf(value)}`);
  }
}

/** Past 2 ** 53 a number is rounded, and so may be another lease's token. */
export function checkWhole(name: string, value: unknown): number {
  if (!Number.isSafeInteger(value)) {
    const found = typeof value === "number" ? value : kindOf(value);
    throw new TypeError(`${name} must be a whole number below 2 ** 53, not ${found}`);
  }
  return value as number;
}

export function checkDuration(name: string, value: unknown): void {
  if (typeof value !== "number" || !(value >= 0)) {
    const found = typeof value === "number" ? value : kindOf(value);
    throw new TypeError(`${name} must be a number of milliseconds, 0 or more, not ${found}`);
  }
}

function checkEnding(name: string, value: unknown): void {
  if (value !== "release" && value !== "finish") {
    const found = typeof value === "string" ? JSON.stringify(value) : kindOf(value);
    throw new TypeError(`${name} must be "release" or "finish", not ${found}`);
  }
}

function checkIdempotencyKey(name: string, key: unknown): void {
  if (!/^[!-~]([ -~]{0,510}[!-~])?$/.test(checkText(name, key))) {
    throw new TypeError(
      `${name} must be 1 to 512 printable ASCII characters, with no outer spaces`,
    );
  }
}

/** A duration as the coordinator takes it: whole, and finite. */
export function wholeMs(ms: number): number {
  return Math.ceil(Math.min(ms, TEN_YEARS_MS));
}

/** A name that is undefined would be left out, and so would mean the default key or any prefix. */
export function checkText(name: string, value: unknown): string {
  if (typeof value !== "string") {
    throw new TypeError(`${name} must be a string, not ${kindOf(value)}`);
  }
  if (/\p{Surrogate}/u.test(value)) {
    throw new TypeError(`${name} has half of a surrogate pair, so it is not valid Unicode`);
  }
  return value;
}

/** A string is iterable too, and each of its characters would become a name. */
export function checkNames(name: string, names: Iterable<string>): string[] {
  if (typeof names !== "object" || !(Symbol.iterator in Object(names))) {
    throw new TypeError(`${name} must be a list of strings, not ${kindOf(names)}`);
  }
  return Array.from(names, (each) => checkText(`each of ${name}`, each));
}

/** A generator function returns at once, so its body would run after the lease had ended. */
export function checkWork(work: unknown): void {
  checkFunction("the work", work);
  if (Object.prototype.toString.call(work).includes("Generator")) {
    throw new TypeError(
      "a generator would run after its lease had ended; call acquire() inside it, and release() in a finally block",
    );
  }
}
