package io.fencelog.coordinator.server.http.api;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.http.CommandRoute;
import io.fencelog.client.internal.http.HttpApi;
import io.fencelog.client.internal.lease.Keepers;
import io.fencelog.client.internal.lease.KeptLease;
import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.access.Verb;
import io.fencelog.coordinator.server.http.CommandSender;
import io.fencelog.coordinator.server.http.ConnectionProbe;
import io.fencelog.coordinator.server.http.Json;
import io.fencelog.coordinator.server.http.JsonCall;
import io.fencelog.coordinator.server.http.JsonRoutes;
import io.fencelog.coordinator.server.http.Problem;
import io.fencelog.coordinator.server.http.Routes;
import io.fencelog.coordinator.server.http.limits.LeaseMemory;
import io.javalin.http.HandlerType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Serves {@code /v1/acquire} as a long poll. On the caller's behalf it joins the queue, keeps the
 * waiter alive and confirms the grant, without blocking a thread. A caller that disconnects loses
 * its place in the queue, and any grant that it was not told of is released.
 *
 * <p>A caller that knows its ticket may split its wait into short polls with {@code Prefer: wait},
 * so that no proxy sees a long silence. It then withdraws the ticket itself, and this instance
 * never does: the caller may be on its way back, or may by now hold the lease through another
 * instance.
 */
public final class AcquireRoute implements Routes.Direct {
  private record Ticket(String principal, Set<String> resources, String ticket) {}

  private record Ending(@Nullable Answer answer, @Nullable Throwable failure) {}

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

  private static final long SHORTEST_POLL_MS = 1_000;

  /** Stands for the end of a poll that has brought no decision. */
  private static final Answer PENDING = new Answer(new Outcome(), -1, false);

  private final Keepers keepers;
  private final CommandSender sender;
  private final LeaseMemory memory;
  private final Set<Waiting> waiting = ConcurrentHashMap.newKeySet();
  private final Map<Ticket, Attempts> attempts = new HashMap<>();
  private volatile boolean stopped;

  public AcquireRoute(Keepers keepers, CommandSender sender, LeaseMemory memory) {
    this.sender = sender;
    this.memory = memory;
    this.keepers = keepers;
  }

  @Override
  public void addTo(JsonRoutes routes) {
    routes.add(
        HandlerType.POST,
        "/v1/acquire",
        call -> {
          if (memory.isRefusing()) {
            call.then(CompletableFuture.completedFuture(call), this::acquire);
          } else {
            acquire(call);
          }
        });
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

  private void acquire(JsonCall request) {
    Command command = CommandInput.read(CommandRoute.ACQUIRE, request);
    String key = CommandInput.idempotencyKey(request);
    Caller caller = CommandInput.caller(request.authorizer, Verb.LEASE, command);
    long waitMs = requireNonNullElse(command.getWaitMs(), 0L);
    boolean waits = waitMs > 0;
    // A caller that knows its ticket can come back for a grant whose answer was lost.
    boolean knowsTicket = command.getTicket() != null || key != null;
    long pollMs = knowsTicket ? request.preferredWaitMs() : -1;
    boolean watched = waits || !knowsTicket;
    if (command.getTicket() == null) {
      command.setTicket(key != null ? key : UUID.randomUUID().toString());
    }
    if (command.getHolder() == null) {
      command.setHolder(caller.authenticated() ? caller.principal() : "anonymous");
    }

    if (waits) {
      request.permit.becomeWaiter(LeaseMemory.mostGranted(command, caller.principal()));
    }

    var ticket =
        new Ticket(
            caller.principal(), Set.copyOf(CommandInput.subjects(command)), command.getTicket());
    LeaseMemory.Reservation room = CommandSender.reserve(memory, command, caller);
    begin(ticket);
    Call call = CommandSender.call(caller, key);
    KeptLease lease =
        pollMs >= 0
            ? keepers.handOverKeepingTicket(command, call)
            : keepers.handOver(command, call);
    room.settleBy(lease.decision());
    var one =
        new Waiting(
            new ConnectionProbe(request.request, request.authorizer),
            lease.decision().copy(),
            waits,
            knowsTicket);
    if (watched) {
      waiting.add(one);
    }
    if (stopped) {
      sendAway(one);
    }
    if (pollMs >= 0 && pollMs < waitMs) {
      var unused =
          one.answer().completeOnTimeout(PENDING, Math.max(pollMs, SHORTEST_POLL_MS), MILLISECONDS);
    }
    request.then(
        one.answer().handle((answer, failure) -> charge(request, answer, failure, knowsTicket)),
        ending -> {
          waiting.remove(one);
          boolean dead = watched && one.connection().isDead();
          one.connection().giveBack(request.response);
          Answer answer = ending.answer();
          boolean pending = PENDING.equals(answer);
          boolean logIsSilent = !lease.wasAnswered();
          boolean wanted = answer == null ? stopped : !answer.refused();
          boolean givenUp = answer == null && ending.failure() instanceof Problem;
          end(ticket, dead || pending || givenUp ? lease : null, wanted && !pending);
          if (dead) {
            throw hungUp();
          } else if (answer == null || ending.failure() != null) {
            throw new CompletionException(ending.failure());
          } else if (pending && logIsSilent) {
            // A 202 would keep the caller here while its place in the queue lapses.
            throw Problem.unavailable("the log has not answered; ask again with the same ticket");
          } else if (pending) {
            request.response.getHeaders().put(HttpApi.ROLE_HEADER, sender.role());
            request.send(202, new Json().put("pending", true));
          } else {
            sender.respond(request, command, answer);
          }
        });
  }

  /**
   * Charges a task's value to the budget as soon as it arrives. If there is no room, a caller that
   * knows its ticket can come back for the task, and any other's acquire is withdrawn.
   */
  private static Ending charge(
      JsonCall request, @Nullable Answer answer, @Nullable Throwable failure, boolean knowsTicket) {
    try {
      if (answer != null) {
        request.permit.holdValues(answer.outcome());
      }
      return new Ending(answer, failure);
    } catch (Problem noRoom) {
      return new Ending(knowsTicket ? answer : null, noRoom);
    }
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
          lease.withdraw();
        }
      }
    }
  }

  /** The answer to a caller that disconnected. It is read only after a TCP half-close. */
  private static Problem hungUp() {
    return Problem.invalid(null, "the connection was closed, so the acquire was withdrawn");
  }
}
