package io.fencelog.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Outcome;

/**
 * One attempt at a task: a lease on the resource {@code QUEUE/ID}. Only {@link #finish} completes
 * the task. If the lease ends in any other way, the task goes back to its queue, or has failed if
 * this was its last attempt. The resource's entries are kept, so the next attempt can read what
 * this one wrote.
 */
public final class Task extends Lease {
  private final Outcome grant;

  Task(Lease lease) {
    super(lease, null);
    grant = lease.decision().join().outcome();
  }

  /** The task's name within its queue. */
  public String id() {
    return resource().substring(resource().lastIndexOf('/') + 1);
  }

  /** A copy of what was submitted with the task. */
  public byte[] value() {
    return Entry.valueOf(grant);
  }

  /** The value, read as UTF-8. */
  public String text() {
    return new String(value(), UTF_8);
  }

  /** Which attempt this is, from 1. */
  public int attempt() {
    return grant.getAttempt();
  }

  /**
   * Makes these changes, marks the task as finished and releases the lease, all or none.
   *
   * @throws LeaseLostException if the lease is over, in which case nothing has changed
   */
  public Committed finish(Change... changes) {
    return finish(Commit.of(changes));
  }

  /** As {@link #finish(Change...)}, for a commit that may also submit follow-up tasks. */
  public Committed finish(Commit commit) {
    return commit(commit.thenFinish());
  }
}
