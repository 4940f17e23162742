/**
 * Leases with fencing tokens, from a Fencelog coordinator.
 *
 * A worker can be frozen just after it has checked its lease, and wake up once a successor has
 * started. No check of its own can prevent that, so the store must refuse its write. `Lease.write`
 * and `fencelog/d1` each check the lease's token in the same step as the write.
 *
 * @module
 */

export { type ClientOptions, Fencelog } from "./client.js";
export {
  BusyError,
  FencelogError,
  FinishedError,
  LeaseLostError,
  type LossReason,
  RefusedError,
  UnavailableError,
  VersionConflictError,
} from "./errors.js";
export type { Lease, ReleaseOptions, Task } from "./lease.js";
export type { WorkOptions } from "./leases/work.js";
export type {
  Committed,
  Entry,
  EntryInfo,
  LeaseInfo,
  LeaseOptions,
  LeaseState,
  Observation,
  ResourceStatus,
  RevokeOptions,
  Submitted,
  TaskCounts,
  TaskInfo,
  TaskOptions,
  TransferOptions,
  Value,
  WaitOptions,
  WriteOptions,
} from "./model.js";
export { Change } from "./protocol/commands.js";
export type {
  Changes,
  CommitOptions,
  Submission,
  SubmitOptions,
  Tasks,
} from "./protocol/commands.js";
export type { TaskQueue } from "./queue.js";
export type { LeaseRequest } from "./request.js";
