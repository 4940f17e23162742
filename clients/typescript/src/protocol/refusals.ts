import {
  BusyError,
  type FencelogError,
  FinishedError,
  FullError,
  LeaseLostError,
  lossReason,
  RefusedError,
  VersionConflictError,
  lost,
} from "../errors.js";
import { type Fields, isRefusal, type Problem } from "./wire.js";

/** Returns the answer to the fields that were sent, or throws the error for its refusal. */
export function accepted<T extends object>(answer: T | Problem, sent: Fields): T {
  if (isRefusal(answer)) throw errorFor(answer, sent);
  return answer;
}

/** Whether a command that failed like this was refused, or was never sent. */
export function hadNoEffect(error: unknown): boolean {
  // The key is checked before a retry is recognised, so an earlier try may have taken effect.
  if (error instanceof RefusedError && error.code === "UNAUTHENTICATED") return false;
  const kinds = [BusyError, FinishedError, LeaseLostError, RefusedError, VersionConflictError];
  return error instanceof TypeError || kinds.some((kind) => error instanceof kind);
}

export function errorFor(problem: Problem, sent: Fields): FencelogError {
  const asked = sent as {
    resource?: string;
    resources?: string[];
    token?: number;
    ifToken?: number;
  };
  const resource = problem.resource ?? asked.resource ?? asked.resources?.[0];
  const { code, detail = `refused as ${code}` } = problem;
  switch (code) {
    case "HELD":
    case "QUEUE_FULL":
      return Object.assign(code === "HELD" ? new BusyError(detail) : new FullError(detail), {
        resource,
        holder: problem.holder,
        remainingMs: problem.remainingMs,
        isShared: problem.shared ?? false,
        isSubtree: problem.subtree ?? false,
        isWaiting: problem.waiting ?? false,
        blockedBy: problem.blockedBy,
      });
    case "FINISHED":
      return new FinishedError(detail);
    case "VERSION_CONFLICT":
      return new VersionConflictError(detail, problem.version ?? 0);
    case "STALE_TOKEN":
    case "UNKNOWN_TOKEN":
    case "LEASE_ENDED": {
      const reason = lossReason(code === "LEASE_ENDED" ? problem.cause : code);
      return lost(resource ?? "", asked.token ?? asked.ifToken ?? 0, reason);
    }
    default:
      return new RefusedError(detail, code);
  }
}
