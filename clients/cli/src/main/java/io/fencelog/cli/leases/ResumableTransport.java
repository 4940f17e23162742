package io.fencelog.cli.leases;

import static java.util.concurrent.CompletableFuture.failedFuture;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.cli.Failure;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.TicketLostException;
import io.fencelog.client.internal.Transport;
import io.fencelog.client.internal.http.CommandRoute;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The transport for an acquire that its caller can come back to, with a lease file or a request id.
 * The lease keeper assumes that an attempt ends with its process. This class lets one span several.
 */
final class ResumableTransport implements Transport {
  private final Transport transport;
  private final @Nullable String earlierTicket;
  private final Consumer<String> saveTicket;
  private volatile boolean undecided;

  /**
   * Wraps a transport.
   *
   * @param earlierTicket the ticket that an earlier process left in the lease file, if any
   * @param saveTicket stores a ticket before it is sent, so that a crash cannot lose its grant
   */
  ResumableTransport(
      Transport transport, @Nullable String earlierTicket, Consumer<String> saveTicket) {
    this.transport = transport;
    this.earlierTicket = earlierTicket;
    this.saveTicket = saveTicket;
  }

  @Override
  public CompletableFuture<Answer> send(Command command, Call call) {
    if (command.getKind() == CommandKind.RELEASE) {
      // An acquire that may have been granted unseen is not withdrawn, so that a repeat finds it.
      return undecided
          ? failedFuture(new UnavailableException("the ticket is kept for a repeat"))
          : transport.send(command, call);
    }
    if (CommandRoute.of(command.getKind()) == CommandRoute.ACQUIRE) {
      try {
        saveTicket.accept(command.getTicket());
      } catch (Failure failure) {
        return failedFuture(failure);
      }
    }
    undecided = true;
    return transport
        .send(command, call)
        .whenComplete(
            (answer, error) -> undecided = error != null && !(error instanceof TicketLostException))
        .thenApply(answer -> unlessSpent(command, answer));
  }

  @Override
  public void onNotice(Consumer<Outcome> listener) {
    transport.onNotice(listener);
  }

  /**
   * The earlier ticket may have lapsed, or been granted and run out, after its process died. Nobody
   * saw that grant, so the keeper may ask again with a new ticket.
   */
  private Answer unlessSpent(Command command, Answer answer) {
    boolean spent =
        answer.refused(Code.LEASE_ENDED)
            || (answer.refused(Code.HELD) && command.getWaitMs() != null);
    if (spent && earlierTicket != null && earlierTicket.equals(command.getTicket())) {
      throw new TicketLostException();
    }
    return answer;
  }
}
