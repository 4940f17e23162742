// All that depends on where the client runs. Nothing here imports a module of Node's.

const { process, navigator } = globalThis as {
  process?: {
    pid?: number;
    env?: Record<string, string | undefined>;
    getBuiltinModule?: (name: "node:os") => { hostname(): string };
  };
  navigator?: { userAgent?: string };
};

export const inCloudflareWorker = navigator?.userAgent === "Cloudflare-Workers";

/** An environment variable, unless it is empty or the runtime has none. */
export function environment(name: string): string | undefined {
  return process?.env?.[name] || undefined;
}

/** `pid@host` as in the other clients, or a random name where that would not tell holders apart. */
export function defaultHolder(): string {
  const host = inCloudflareWorker ? undefined : process?.getBuiltinModule?.("node:os").hostname();
  return host && process?.pid ? `${process.pid}@${host}` : `js-${crypto.randomUUID().slice(0, 8)}`;
}
