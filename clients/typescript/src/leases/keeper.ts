import { FencelogError, LeaseLostError, type KnownReason, lost } from "../errors.js";
import type { LeaseState, WaitOptions } from "../model.js";
import { asReason } from "../protocol/commands.js";
import { accepted, errorFor, hadNoEffect } from "../protocol/refusals.js";
import {
  type Answers,
  type Fields,
  isRefusal,
  naming,
  type SendOptions,
} from "../protocol/wire.js";
import type { Session } from "../session.js";
import type { Grant } from "./acquisition.js";
import { Tenure } from "./tenure.js";

type Changing = "write" | "delete" | "commit" | "release";

/** Timers stand still in a suspend. This bounds how long after one the signal can stay unaware. */
const LONGEST_NAP_MS = 1000;
const LONGEST_RETRY_PAUSE_MS = 1000;
const LONGEST_ENDING_MS = 600_000;

/**
 * The second half of a lease's life: renewing it, noticing its loss, and ending it.
 *
 * Every look at the state reads the clock. So after a pause or a blocked event loop, the first
 * check finds the loss, although no timer has had its turn yet.
 */
export class Keeper {
  readonly resources: readonly [string, ...string[]];
  readonly token: number;
  /** Whether work is running under the lease, and will release it when it has stopped. */
  hasWork = false;
  readonly #tenure: Tenure;
  readonly #listeners: WaitOptions;
  /** Aborts when the lease is lost or released, with the error that `ensureHeld` throws. */
  readonly #over = new AbortController();
  readonly #changes = new Set<Promise<unknown>>();
  #loss: LeaseLostError | undefined;
  /**
   * Set while a command of the holder's own may be ending the lease, which then counts as released.
   * A loss is set aside meanwhile, since it may be no more than that command's effect.
   */
  #ending: { loss?: LeaseLostError } | undefined;
  #release: Promise<void> | undefined;
  #needsRelease = true;
  #renewAt: number;
  #wasAtRisk = false;
  #cancelTimer: (() => void) | undefined;

  constructor(
    readonly session: Session,
    readonly grant: Grant,
    listeners: WaitOptions,
  ) {
    this.resources = Object.freeze(grant.resources);
    this.token = grant.token;
    this.#tenure = new Tenure(grant);
    this.#listeners = listeners;
    this.#renewAt = grant.sentAt + grant.ttlMs / 3;
    session.keepers.add(this);
    session.watch?.added();
    this.#tick();
  }

  get state(): LeaseState {
    this.#checkDeadline();
    if (this.#loss) return "LOST";
    if (this.#ending || this.#over.signal.aborted) return "RELEASED";
    return this.session.clock.now() < this.#tenure.atRiskFrom ? "HELD" : "AT_RISK";
  }

  get isHeld(): boolean {
    return ["HELD", "AT_RISK"].includes(this.state);
  }

  get loss(): LeaseLostError | undefined {
    this.#checkDeadline();
    return this.#loss;
  }

  get remainingMs(): number {
    return this.isHeld ? Math.max(0, this.#leftMs) : 0;
  }

  get signal(): AbortSignal {
    this.#checkDeadline();
    return this.#over.signal;
  }

  ensureHeld(): void {
    if (!this.isHeld) throw this.#loss ?? this.#error("RELEASED");
  }

  /** Gives the lease up as lost, although the coordinator may still count it as held. */
  lose(loss: LeaseLostError): void {
    if (this.#ending) {
      this.#ending.loss ??= loss;
    } else if (!this.#over.signal.aborted) {
      this.#loss = loss;
      this.#stop();
      this.session.tell(() => this.#listeners.onLost?.(loss));
    }
  }

  /** Records a loss that the coordinator has reported. */
  ended(loss: LeaseLostError): void {
    // The other members of a set are still held.
    if (this.resources.length === 1) this.#needsRelease = false;
    this.lose(loss);
  }

  /** Ends the lease because its client closes. Work that is still running keeps others out. */
  async evict(): Promise<void> {
    this.lose(this.#error("CLIENT_CLOSED"));
    if (!this.hasWork) await this.release();
  }

  /** Sends a command under this lease, and throws if it is refused. */
  async change<R extends Changing>(route: R, fields: Fields, options: SendOptions = {}) {
    this.ensureHeld();
    const ends = route === "release" || fields.then !== undefined;
    const change = ends ? this.#end(route, fields, options) : this.#send(route, fields, options);
    this.#changes.add(change);
    return change.finally(() => this.#changes.delete(change));
  }

  /** Throws if the lease was lost before this call, whenever that comes to light. */
  release(): Promise<void> {
    return (this.#release ??= this.#releaseOnce());
  }

  async #releaseOnce(): Promise<void> {
    const { loss } = this;
    this.#stop();
    // Open requests have no order, and a release that overtook a change would undo it.
    if (!loss) await Promise.allSettled(this.#changes);
    const fields = naming(this.resources, this.token);
    if (loss) {
      // Without a reason, a task that hangs would fail as RELEASED, with no word of why.
      const reason = this.#isTask ? asReason(loss.message) : undefined;
      if (this.#needsRelease) await this.session.farewell({ ...fields, reason });
      throw loss;
    }
    if (!this.#needsRelease) return;
    const answer = await this.session.transport.send("release", fields);
    if (!isRefusal(answer)) return;
    const error = errorFor(answer, fields);
    if (!(error instanceof LeaseLostError)) throw error;
    // A lease that merely ran out while the release was on its way had outlasted the work.
    const wasTaken = error.reason === "REVOKED" || error.reason === "TRANSFERRED";
    if (wasTaken || (error.reason !== "RELEASED" && this.#leftMs > 0)) throw error;
  }

  async #send<R extends Changing | "renew">(route: R, fields: Fields, options: SendOptions) {
    const answer = await this.session.transport.send(route, fields, options);
    try {
      return accepted<Answers[R]>(answer, fields);
    } catch (error) {
      if (error instanceof LeaseLostError) this.ended(error);
      throw error;
    }
  }

  /** Sends a command that ends the lease, unless it is refused. */
  async #end<R extends Changing>(route: R, fields: Fields, options: SendOptions) {
    const ending: { loss?: LeaseLostError } = (this.#ending = {});
    if (this.#changes.size > 0) await Promise.allSettled(this.#changes);
    // Giving up while a task's lease lasts would throw the attempt's work away.
    const worthMs = this.#isTask ? Math.min(this.#leftMs, LONGEST_ENDING_MS) : 0;
    const timeoutMs = Math.max(this.session.timeoutMs, worthMs);
    try {
      const answer = await this.#send(route, fields, { ...options, timeoutMs });
      this.#needsRelease = false;
      this.#stop();
      return answer;
    } catch (error) {
      if (!hadNoEffect(error)) {
        const loss = this.#error("OTHER");
        const doubt = "may have ended: its commit or release got no answer";
        loss.message = loss.message.replace(/has ended$/, doubt);
        this.lose(loss);
      }
      throw error;
    } finally {
      this.#ending = undefined;
      if (ending.loss) this.lose(ending.loss);
      this.#tick();
    }
  }

  /** Does what is due, and sets the timer for what is due next. */
  #tick(): void {
    this.#cancelTimer?.();
    const { state } = this;
    if (this.#over.signal.aborted) return;
    if (state === "AT_RISK" && !this.#wasAtRisk) {
      this.session.tell(() => this.#listeners.onAtRisk?.());
    }
    this.#wasAtRisk = state === "AT_RISK";

    const { deadline, atRiskFrom } = this.#tenure;
    const now = this.session.clock.now();
    // Each renewal is sent on schedule, even if the one before it is still unanswered.
    if (now >= this.#renewAt && now < deadline) void this.#renew(now);
    const due = [this.#renewAt, atRiskFrom, deadline].filter((time) => time > now);
    // The deadline may have come since the state was read.
    const napMs =
      now >= deadline && !this.#ending ? 0 : Math.min(now + LONGEST_NAP_MS, ...due) - now;
    this.#cancelTimer = this.session.clock.after(napMs, () => this.#tick());
  }

  async #renew(sentAt: number): Promise<void> {
    const { clock } = this.session;
    this.#renewAt = sentAt + this.grant.ttlMs / 3;
    // Past the deadline, a retry could only prolong a lease that its holder has given up.
    const timeoutMs = Math.min(this.session.timeoutMs, this.#tenure.deadline - sentAt);
    const options = { timeoutMs, signal: this.#over.signal };
    try {
      const answer = await this.#send("renew", naming(this.resources, this.token), options);
      if (!Number.isFinite(answer.remainingMs)) {
        throw new FencelogError("the answer has no remainingMs, so the deadline stays");
      }
      // A late answer must not revive a lease whose deadline has passed.
      if (this.#leftMs > 0 && !this.#over.signal.aborted) {
        this.#tenure.confirmed(sentAt, answer.remainingMs);
        this.session.renewed(clock.now() - sentAt);
      }
    } catch (error) {
      if (this.isHeld) this.session.warn(`Cannot renew the lease on '${this.resources[0]}'`, error);
      const pauseMs = Math.min(this.grant.ttlMs / 10, LONGEST_RETRY_PAUSE_MS);
      this.#renewAt = Math.min(this.#renewAt, clock.now() + pauseMs);
    }
    this.#tick();
  }

  #checkDeadline(): void {
    if (!this.#ending && !this.#over.signal.aborted && this.#leftMs <= 0) {
      this.lose(this.#error(this.#tenure.isCapped ? "MAX_HOLD" : "NOT_RENEWED"));
    }
  }

  #stop(): void {
    if (!this.session.keepers.delete(this)) return;
    this.#cancelTimer?.();
    this.session.watch?.removed();
    this.#over.abort(this.#loss ?? this.#error("RELEASED"));
  }

  get #leftMs(): number {
    return this.#tenure.deadline - this.session.clock.now();
  }

  get #isTask(): boolean {
    return this.grant.attempt !== undefined;
  }

  #error(reason: KnownReason): LeaseLostError {
    return lost(this.resources[0], this.token, reason);
  }
}
