package io.fencelog.coordinator.http;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Command;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.http.CommandRoute;
import io.fencelog.client.internal.http.HttpApi;
import io.fencelog.client.internal.lease.Keepers;
import io.fencelog.client.internal.lease.KeptLease;
import io.fencelog.coordinator.access.Caller;
import io.fencelog.coordinator.access.Verb;
import io.fencelog.coordinator.http.limits.LeaseMemory;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Serves {@code /v1/acquire} as a long poll. On the caller's behalf it joins the queue, keeps the
 * waiter alive and confirms the grant, without blocking a thread. A caller that disconnects loses
 * its place in the queue, and any grant that it was not told of is released, unless it has said
 * that it withdraws its ticket itself.
 */
final class AcquireRoute implements Routes {
  private record Ticket(String principal, List<String> resources, String ticket) {}

  private record Waiting(
      ConnectionProbe connection,
      CompletableFuture<Answer> answer,
      boolean queues,
      boolean knowsTicket) {}

  /**
   * The open requests that share one ticket. A retry may arrive before the server notices that the
   * earlier request's connection is dead, so an abandoned acquire is released only once all of them
   * have ended, and only if no caller still wants it.
   */
  private static final class Attempts {
    final List<KeptLease> abandoned = new ArrayList<>();
    int open;

    /** Whether a caller got the grant, or was told to go on waiting at another instance. */
    boolean wanted;
  }

  private final Keepers keepers;
  private final LeaseMemory memory;
  private final Set<Waiting> waiting = ConcurrentHashMap.newKeySet();
  private final Map<Ticket, Attempts> attempts = new HashMap<>();
  private volatile boolean stopped;

  AcquireRoute(Keepers keepers, LeaseMemory memory) {
    this.memory = memory;
    this.keepers = keepers;
  }

  @Override
  public void addTo(RoutesConfig routes) {
    routes.post("/v1/acquire", this::acquire);
  }

  /** Ends the wait of each caller that has disconnected, or whose API key is no longer valid. */
  void sweep() {
    for (Waiting one : waiting) {
      if (one.connection().isDead()) {
        one.answer().completeExceptionally(hungUp());
      } else if (!one.connection().keyIsValid()) {
        one.answer().completeExceptionally(Problem.unauthenticated("the API key was withdrawn"));
      }
    }
  }

  @Override
  public void stop() {
    stopped = true;
    waiting.forEach(AcquireRoute::sendAway);
  }

  /**
   * Ends a wait because the server is stopping. A waiter that knows its ticket keeps its place in
   * the queue, and can resume at another instance. A caller that does not know its ticket could
   * never claim a grant, so its acquire is withdrawn while this server can still do so.
   */
  private static void sendAway(Waiting one) {
    if (!one.knowsTicket()) {
      // The exception's type matters: acquire() withdraws an acquire that fails with a Problem, and
      // leaves it in the queue after any other exception.
      one.answer().completeExceptionally(Problem.stopping());
    } else if (one.queues()) {
      one.answer().completeExceptionally(new UnavailableException(Problem.STOPPING));
    }
  }

  private void acquire(Context context) {
    Command command = CommandInput.read(CommandRoute.ACQUIRE, context);
    String key = CommandInput.idempotencyKey(context);
    Caller caller = CommandInput.caller(context, Verb.LEASE, command);
    boolean waits = requireNonNullElse(command.getWaitMs(), 0L) > 0;
    // A caller that knows its ticket can come back for a grant whose answer was lost.
    boolean knowsTicket = command.getTicket() != null || key != null;
    boolean watched = waits || !knowsTicket;
    if (command.getTicket() == null) {
      command.setTicket(key != null ? key : UUID.randomUUID().toString());
    }
    if (command.getHolder() == null) {
      command.setHolder(caller.authenticated() ? caller.principal() : "anonymous");
    }

    if (waits) {
      Permit.of(context).becomeWaiter(LeaseMemory.mostGranted(command, caller.principal()));
    }

    var ticket = new Ticket(caller.principal(), Commands.resources(command), command.getTicket());
    LeaseMemory.Reservation room = Decisions.reserve(memory, command, caller);
    begin(ticket);
    Call call = Decisions.call(caller, key);
    KeptLease lease =
        knowsTicket && "true".equals(context.header(HttpApi.KEEP_TICKET_HEADER))
            ? keepers.handOverKeepingTicket(command, call)
            : keepers.handOver(command, call);
    room.settleBy(lease.decision());
    var one =
        new Waiting(new ConnectionProbe(context), lease.decision().copy(), waits, knowsTicket);
    if (watched) {
      waiting.add(one);
    }
    if (stopped) {
      sendAway(one);
    }
    Executor executor = Decisions.executor(context);
    context.future(
        () ->
            one.answer()
                .whenCompleteAsync(
                    (answer, failure) -> {
                      waiting.remove(one);
                      boolean dead = watched && one.connection().isDead();
                      one.connection().giveBack(context);
                      boolean abandoned = dead || failure instanceof Problem;
                      boolean wanted = answer == null ? stopped : !answer.refused();
                      end(ticket, abandoned ? lease : null, wanted);
                      if (dead) {
                        throw hungUp();
                      }
                    },
                    executor)
                .thenAccept(answer -> Decisions.respond(context, command, answer)));
  }

  private synchronized void begin(Ticket ticket) {
    attempts.computeIfAbsent(ticket, unused -> new Attempts()).open++;
  }

  private synchronized void end(Ticket ticket, @Nullable KeptLease abandoned, boolean wanted) {
    Attempts all = attempts.getOrDefault(ticket, new Attempts());
    if (abandoned != null) {
      all.abandoned.add(abandoned);
    } else {
      all.wanted |= wanted;
    }
    if (--all.open <= 0) {
      attempts.remove(ticket);
      if (!all.wanted) {
        for (KeptLease lease : all.abandoned) {
          // If this release is lost, the waiter lapses or the lease expires anyway.
          var unused = lease.release();
        }
      }
    }
  }

  /** The answer to a caller that disconnected. It is read only after a TCP half-close. */
  private static Problem hungUp() {
    return Problem.invalid(null, "the connection was closed, so the acquire was withdrawn");
  }
}
