package io.fencelog.cli.run;

import static java.lang.ProcessBuilder.Redirect.PIPE;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.Remote;
import io.fencelog.cli.leases.HolderLabel;
import io.fencelog.cli.leases.KeeperCalls;
import io.fencelog.cli.output.Output;
import io.fencelog.client.BusyException;
import io.fencelog.client.FinishedException;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.Workers;
import io.fencelog.client.internal.lease.Keepers;
import io.fencelog.client.internal.lease.KeptLease;
import io.fencelog.client.internal.lease.LeaseClock;
import io.fencelog.schemas.Protocol;
import java.time.Duration;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The loop of {@code work}, in which each thread runs the program on one task after another. */
final class ProgramWorkers extends Workers implements AutoCloseable {
  private final WorkCommand options;
  private final Remote remote;
  private final Keepers keepers;
  private final Command request;
  private final Map<Thread, Job> jobs = new ConcurrentHashMap<>();
  private final AtomicLong attempts = new AtomicLong();
  private final AtomicLong failures = new AtomicLong();

  ProgramWorkers(WorkCommand options, String queue, Remote remote, Keepers keepers) {
    super(options.parallel, requireNonNullElse(options.wait, Program.FOR_EVER));
    this.options = options;
    this.remote = remote;
    this.keepers = keepers;
    String holder = HolderLabel.ofProcess(options.holder);
    request = Commands.onQueue(CommandKind.ACQUIRE_TASK, queue);
    KeeperCalls.withTerms(request, options.terms, holder);
  }

  String summary() {
    return "attempts made: " + attempts + ", of which failed: " + failures;
  }

  @Override
  public void close() {
    jobs.values().forEach(Job::close);
  }

  @Override
  protected void warn(String message) {
    Output.note(message);
  }

  @Override
  protected void takeOne(Duration wait) throws InterruptedException {
    Job job =
        jobs.computeIfAbsent(
            Thread.currentThread(),
            thread -> new Job(options.program.killAfter, LeaseClock.SYSTEM));
    Grant task = acquire(job, wait);
    beginAttempt();
    attempts.incrementAndGet();
    try {
      attempt(task, job);
    } catch (Failure failure) {
      if (failure.exit() != Exit.LOST && failure.exit() != Exit.UNAVAILABLE) {
        throw failure;
      }
      String doubt = failure.exit() == Exit.LOST ? "" : "; the task may have finished even so";
      noteFailure(task, failure.getMessage() + doubt);
    } finally {
      if (!job.hasSurvivors()) {
        // Whatever is left to release has been reported, so the answer does not matter.
        var unused = task.lease().release();
      }
    }
    if (job.hasSurvivors()) {
      throw new Failure(Exit.FAILED, "stopped, since a command could not be ended");
    }
  }

  /** Waits for a task. A setback is thrown as the exception by which the loop knows it. */
  private Grant acquire(Job job, Duration wait) throws InterruptedException {
    Command acquire = Commands.copy(request);
    acquire.setTicket(UUID.randomUUID().toString());
    acquire.setWaitMs(wait.isZero() ? null : Long.valueOf(wait.toMillis()));
    KeptLease lease = keepers.keep(acquire, remote.call(null), job);
    try {
      return Grant.await(acquire, lease);
    } catch (InterruptedException e) {
      lease.withdraw();
      throw e;
    } catch (Failure failure) {
      String message = failure.getMessage();
      throw switch (failure.exit()) {
        case Exit.HELD ->
            failure.code().equals("QUEUE_FULL")
                ? new UnavailableException(message)
                : new BusyException(message, request.getQueue(), null, null);
        case Exit.FINISHED -> new FinishedException(message);
        // A server that was never reached is likelier a wrong address than an outage.
        case Exit.LOST, Exit.UNAVAILABLE ->
            remote.api().reached() ? new UnavailableException(message) : failure;
        default -> failure;
      };
    }
  }

  private void attempt(Grant task, Job job) throws InterruptedException {
    Program program = options.program;
    var pipes = new TaskPipes();
    ProcessBuilder process =
        program.process(remote, task, false).redirectOutput(PIPE).redirectError(PIPE);
    int exit = program.run(process, job, task, child -> pipes.attach(child, task.value()));
    if (job.hasSurvivors()) {
      return;
    }
    pipes.drain();
    String reason = finish(task, exit, pipes);
    if (reason != null && task.putBack(options.coolDown, reason)) {
      noteFailure(task, reason);
    }
  }

  /** Finishes the task with the command's output, or else returns the reason why not. */
  private static @Nullable String finish(Grant task, int exit, TaskPipes pipes)
      throws InterruptedException {
    byte[] result = pipes.output();
    if (pipes.overflowed()) {
      return "the output is too large for a result, at over %s bytes; print a reference to it instead"
          .formatted(Protocol.MAX_PAYLOAD_BYTES);
    } else if (exit != Exit.DONE) {
      return "exit " + exit + (pipes.lastErrors().isEmpty() ? "" : ": " + pipes.lastErrors());
    } else if (result == null) {
      return "the output has no end: a process that outlived the command keeps it open";
    }
    try {
      task.finish(result);
      return null;
    } catch (Failure failure) {
      if (!failure.code().equals("TOO_LARGE")) {
        throw failure;
      }
      return "the output is too large for a result, at %s bytes: %s"
          .formatted(result.length, failure.getMessage().replace("changes[0].value", "it"));
    }
  }

  private void noteFailure(Grant task, String reason) {
    failures.incrementAndGet();
    Output.note("attempt " + task.attempt() + " at '" + task.resource() + "' failed: " + reason);
  }
}
