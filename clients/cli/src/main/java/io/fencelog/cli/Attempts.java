package io.fencelog.cli;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.http.HttpTransport;
import io.fencelog.client.internal.lease.KeptLease;
import java.time.Duration;
import java.util.concurrent.ExecutionException;

/**
 * Waits for the end of the lease keeper's attempt to acquire, for {@code acquire} and {@code run}.
 */
final class Attempts {
  private static final Duration WITHDRAWAL_TIMEOUT = Duration.ofSeconds(2);

  private Attempts() {}

  /** Returns the grant, or throws a {@link Failure}. */
  static Outcome awaitGrant(Command acquire, KeptLease lease) throws InterruptedException {
    Answer answer;
    try {
      answer = lease.decision().get();
    } catch (ExecutionException e) {
      throw Failure.of(requireNonNullElse(e.getCause(), e));
    }
    Outcome outcome = answer.outcome();
    if (answer.problem() != null) {
      throw Failure.refused(new Json(answer.problem()));
    }
    if (answer.refused()) {
      // The client refused it without asking, or its wait ran out.
      throw Failure.refused(
          new Json()
              .with("code", String.valueOf(outcome.getCode()))
              .with("detail", Refusals.explain(acquire, outcome)));
    }
    return outcome;
  }

  /**
   * Gives the withdrawal of a failed attempt a moment to arrive before the process exits. If it
   * does not, any grant expires, since nobody renews it.
   */
  static void awaitWithdrawal(Remote remote, HttpTransport transport) throws InterruptedException {
    if (remote.api().reached()) {
      transport.awaitAnswers(WITHDRAWAL_TIMEOUT);
    }
  }
}
