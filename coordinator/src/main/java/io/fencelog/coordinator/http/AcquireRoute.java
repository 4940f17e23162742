package io.fencelog.coordinator.http;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Commands;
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
 * Acquires for a caller: queues, keeps its place alive and confirms its grant, with no thread
 * waiting. A caller that hangs up loses its place, and any grant that it did not hear of.
 */
final class AcquireRoute implements Routes {
  private record Ticket(String principal, List<String> resources, String ticket) {}

  private record Waiting(
      ConnectionProbe connection,
      CompletableFuture<Answer> answer,
      boolean queues,
      boolean knowsTicket) {}

  /** The requests under one ticket. A retry may arrive before its forerunner is seen to be dead. */
  private static final class Attempts {
    final List<KeptLease> abandoned = new ArrayList<>();
    int open;

    /** A caller has the ticket's grant, or was sent elsewhere to go on waiting under it. */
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

  /** Ends the waits of callers who have gone, or whose keys have. */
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
   * A waiter that knows its ticket keeps its place, to take it up at another instance. A caller
   * that does not could never come back for a grant, so its acquire is withdrawn while there is
   * time.
   */
  private static void sendAway(Waiting one) {
    if (!one.knowsTicket()) {
      // The route withdraws an acquire that fails with a Problem, and leaves any other in the
      // queue.
      one.answer().completeExceptionally(Problem.stopping());
    } else if (one.queues()) {
      one.answer().completeExceptionally(new UnavailableException(Problem.STOPPING));
    }
  }

  private void acquire(Context context) {
    Command command = CommandInput.fromBody(CommandKind.ACQUIRE, context);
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
    KeptLease lease = keepers.handOver(command, Decisions.call(caller, key));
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
                .thenAccept(
                    answer -> {
                      Decisions.check(context, command, answer);
                      CommandRoutes.describe(command, answer.outcome())
                          .copy(answer.outcome(), "ticket")
                          .send(context);
                    }));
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
          // If this goes unanswered, the waiter lapses or the lease runs out.
          var unused = lease.release();
        }
      }
    }
  }

  /** Only a caller that closed half of its connection gets to read this. */
  private static Problem hungUp() {
    return Problem.invalid(null, "the connection was closed, so the acquire was withdrawn");
  }
}
