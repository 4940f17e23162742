package io.fencelog.cli;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.lease.Keepers;
import io.fencelog.client.internal.lease.KeptLease;
import io.fencelog.client.internal.lease.WholeWait;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** A lease that {@code run} has acquired, and that is being renewed. */
record Grant(KeptLease lease, List<String> resources, long token, Duration grace) {
  /** Acquires the lease. Returns null if the job was cancelled first. */
  static @Nullable Grant acquire(
      Keepers keepers, Call call, AcquireTarget wanted, AcquireOptions options, Job job)
      throws InterruptedException {
    var wholeWait = new WholeWait(options.wait);
    for (Duration wait = options.wait; ; wait = wholeWait.left()) {
      Command acquire = HttpCommands.acquire(wanted, options.terms, options.holder());
      // The ticket is never the request id: two runs with one id must not share a lease.
      acquire.setTicket(Api.newId());
      acquire.setWaitMs(wait.toMillis());
      KeptLease lease = keepers.keep(acquire, call, job);
      if (!job.waitFor(lease.decision())) {
        release(lease);
        return null;
      }
      Answer answer = decision(lease);
      Outcome outcome = answer.outcome();
      if (!answer.refused()) {
        List<String> names = wanted.isPicked() ? List.of(outcome.getResource()) : wanted.names();
        return new Grant(lease, names, outcome.getToken(), Duration.ofMillis(outcome.getGraceMs()));
      }
      String code = String.valueOf(outcome.getCode());
      if (!answer.repeat() || call.idempotencyKey() != null || !wholeWait.lostItsTicket(code)) {
        throw Failure.refused(
            new Json()
                .with("code", code)
                .with("detail", Refusals.explain(acquire, outcome))
                .with("resource", outcome.getResource())
                .with("holder", outcome.getHolder())
                .with("remainingMs", outcome.getRemainingMs()));
      }
    }
  }

  private static Answer decision(KeptLease lease) {
    try {
      return lease.decision().join();
    } catch (CompletionException e) {
      for (Throwable cause = e; cause != null; cause = cause.getCause()) {
        if (cause instanceof Failure failure) {
          throw failure;
        }
      }
      throw new Failure(
          Exit.UNAVAILABLE, String.valueOf(requireNonNullElse(e.getCause(), e).getMessage()));
    }
  }

  static void release(KeptLease lease) throws InterruptedException {
    try {
      // Wait only briefly to release a lost lease: it is about to expire anyway, and its server is
      // probably unreachable.
      lease.release().get(lease.loss() == null ? Long.MAX_VALUE : 2_000, MILLISECONDS);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof LeaseLostException loss) {
        throw lost(loss);
      }
      Output.note("the release was not confirmed, so the lease is left to run out");
    } catch (TimeoutException ignored) {
      // Only a lost lease's release times out here, and the caller reports the loss.
    }
  }

  static Failure lost(LeaseLostException loss) {
    return new Failure(Exit.LOST, String.valueOf(loss.getMessage()));
  }
}
