// Fences a Cloudflare D1 database, with the SQL that `fencelog sql --dialect d1` prints.

import { checkText, checkWhole } from "./arguments.js";
import * as sql from "./d1-sql.js";
import { FencelogError, lost } from "./errors.js";
import { Lease } from "./lease.js";

/** The part of a `D1PreparedStatement` that the fence uses. */
interface Statement<S> {
  bind(...values: unknown[]): S;
  first(): Promise<unknown>;
}

/** The part of a `D1Database` that the fence uses. `R` is a statement's result. */
interface Database<S, R> {
  prepare(query: string): S;
  batch(statements: S[]): Promise<R[]>;
}

/** A resource and its token, from a lease that is held elsewhere. */
interface Claimant {
  readonly resource: string;
  readonly token: number;
}

/** A holder's way into the database. Once a successor has claimed, all of its batches fail. */
export interface Fence<S, R> {
  /**
   * Runs the statements as one transaction, and returns their results. If the token is no longer
   * the claimed one, it changes nothing, throws `LeaseLostError` and marks the lease lost.
   */
  batch(statements: S[]): Promise<R[]>;

  /**
   * Does the same, unless an operation with that id has been done before, under any holder of the
   * resource. Returns whether it ran.
   */
  once(operation: string, statements: S[]): Promise<boolean>;
}

/**
 * Shuts every earlier holder of the resource out of the database, and makes the fence's tables if
 * they are missing. Read only after this, since until then the last holder can still write.
 */
export async function claim<S extends Statement<S>, R>(
  db: Database<S, R>,
  holder: Lease | Claimant,
): Promise<Fence<S, R>> {
  const lease = holder instanceof Lease ? holder : undefined;
  const { resource, token } = holder;
  checkText("the resource", resource);
  // SQLite ranks any text above any number, so such a token would shut everyone out for good.
  checkWhole("the token", token);
  if (lease?.isShared) throw new TypeError("a shared lease cannot write, so it claims no fence");

  const bound = ([query]: readonly [string], ...more: string[]) => {
    return db.prepare(query).bind(resource, token, ...more);
  };

  async function run(statements: S[]): Promise<R[]> {
    lease?.ensureHeld();
    try {
      return await db.batch(statements);
    } catch (error) {
      if (!String(error).includes("fencelog: stale or unclaimed token")) throw error;
      throw await refusal();
    }
  }

  /** The guard does not say whether the stored token is higher or lower. */
  async function refusal(): Promise<FencelogError> {
    const query = db.prepare("SELECT token FROM fencelog_fences WHERE resource = ?1");
    const stored = ((await query.bind(resource).first()) as { token: number } | null)?.token ?? 0;
    if (stored <= token) {
      return new FencelogError(
        `the database has forgotten the claim on '${resource}': it was restored, or the fence's row was changed; claim again, then read again`,
      );
    }
    const note = `the database refused it, having seen token ${stored}`;
    const loss = lost(resource, token, "STALE_TOKEN", note);
    lease?.keeper.lose(loss);
    return loss;
  }

  await run([...sql.tables.map((query) => db.prepare(query)), bound(sql.claim), bound(sql.guard)]);
  return {
    batch: async (statements) => (await run([bound(sql.guard), ...statements])).slice(1),
    async once(operation, statements) {
      const record = bound(sql.record, checkText("the operation", operation));
      try {
        await run([bound(sql.guard), record, ...statements]);
        return true;
      } catch (error) {
        if (String(error).includes("UNIQUE constraint failed: fencelog_operations.")) return false;
        throw error;
      }
    },
  };
}
