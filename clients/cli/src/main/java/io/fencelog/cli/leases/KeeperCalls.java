package io.fencelog.cli.leases;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.cli.Failure;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.http.HttpTransport;
import io.fencelog.client.internal.http.RecordJson;
import io.fencelog.client.internal.lease.KeptLease;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/**
 * Builds the commands that a verb gives to the Java client's lease keeper, and waits for their
 * results. The Avro types stay out of the options' and verbs' signatures, because picocli's
 * reflection would load them for every verb.
 */
public final class KeeperCalls {
  private static final Duration WITHDRAWAL_TIMEOUT = Duration.ofSeconds(2);

  private KeeperCalls() {}

  /** An acquire of a target, which has no ticket or terms yet. */
  static Command command(AcquireTarget target) {
    List<String> names = target.names();
    return RecordJson.read(
        target.conditions(),
        switch (target.kind()) {
          case ONE -> Commands.of(CommandKind.ACQUIRE, names.get(0));
          case ANY -> Commands.of(CommandKind.ACQUIRE_ANY, names);
          case ALL -> Commands.of(CommandKind.ACQUIRE_ALL, names);
          case HANDED -> Commands.handedTo(names.get(0));
          case TASK -> Commands.onQueue(CommandKind.ACQUIRE_TASK, names.get(0));
        });
  }

  /** The command with which the lease keeper starts. */
  public static Command command(AcquireTarget target, AcquireOptions options, String ticket) {
    Command command = command(target);
    if (target.kind() != AcquireTarget.Kind.HANDED) {
      withTerms(command, options.terms, options.holder(target));
    }
    command.setTicket(ticket);
    command.setWaitMs(options.wait.isZero() ? null : Long.valueOf(options.wait.toMillis()));
    return command;
  }

  public static Command withTerms(Command command, TermsOptions terms, String holder) {
    return RecordJson.read(terms.addTo(new Json()).with("holder", holder).fields(), command);
  }

  /** Returns the grant, or throws a {@link Failure}. */
  public static Outcome awaitGrant(Command acquire, KeptLease lease) throws InterruptedException {
    return await(acquire, lease.decision());
  }

  /** Returns the outcome of a command that was accepted, or throws a {@link Failure}. */
  public static Outcome await(Command command, Future<Answer> pending) throws InterruptedException {
    Answer answer;
    try {
      answer = pending.get();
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
              .with("detail", Refusals.explain(command, outcome)));
    }
    return outcome;
  }

  /**
   * Gives the withdrawal of a failed attempt a moment to arrive before the process exits. If it
   * does not, any grant expires, since nobody renews it.
   */
  public static void awaitWithdrawal(Remote remote, HttpTransport transport)
      throws InterruptedException {
    if (remote.api().reached()) {
      transport.awaitAnswers(WITHDRAWAL_TIMEOUT);
    }
  }
}
