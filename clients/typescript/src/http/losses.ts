import { UnavailableError } from "../errors.js";
import { MOST_ITEMS } from "../protocol/wire.js";
import type { Session, Watch } from "../session.js";

/** A lease that is released sooner than this costs no request. */
const SPACING_MS = 250;
const PAUSE_AFTER_REFUSAL_MS = 30_000;

/**
 * Tells holders of a revoke or transfer, by one short poll for all of a client's leases.
 *
 * The server remembers recent losses, so none slips between two polls. This is only a hint: whatever
 * goes wrong here, the next renewal finds the loss.
 */
export class LossWatch implements Watch {
  readonly #session: Session;
  #polls: AbortController | undefined;
  #cancelTimer: (() => void) | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  added(): void {
    this.#pollAfter(SPACING_MS);
  }

  /** An open poll or a timer would keep the process from ending. */
  removed(): void {
    if (this.#session.keepers.size > 0) return;
    this.#polls?.abort();
    this.#cancelTimer?.();
    this.#polls = this.#cancelTimer = undefined;
  }

  #pollAfter(ms: number): void {
    this.#cancelTimer ??= this.#session.clock.after(ms, () => {
      this.#cancelTimer = undefined;
      this.#polls?.abort();
      this.#polls = new AbortController();
      const leases = [...this.#session.keepers].flatMap(({ resources, token }) => {
        return resources.map((resource) => ({ resource, token }));
      });
      while (leases.length > 0) void this.#poll(leases.splice(0, MOST_ITEMS), this.#polls.signal);
    });
  }

  async #poll(leases: object[], signal: AbortSignal): Promise<void> {
    let pauseMs = SPACING_MS;
    try {
      const { losses } = await this.#session.demand("losses", { leases }, { signal });
      for (const { resource, token, cause, reason } of losses) {
        this.#session.notice(resource, (own) => own === token, cause, reason);
      }
    } catch (error) {
      if (!(error instanceof UnavailableError)) pauseMs = PAUSE_AFTER_REFUSAL_MS;
    }
    if (!signal.aborted) this.#pollAfter(pauseMs);
  }
}
