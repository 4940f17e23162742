package io.fencelog.coordinator.client;

import static io.fencelog.coordinator.client.Served.LONG;
import static io.fencelog.coordinator.client.Served.bytes;
import static io.fencelog.coordinator.client.Served.eventually;
import static java.time.Duration.ZERO;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.fencelog.avro.ResourceState;
import io.fencelog.client.Fencelog;
import io.fencelog.client.Lease;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.LeaseLostException.Reason;
import io.fencelog.client.LeaseRequest;
import io.fencelog.client.UnavailableException;
import io.fencelog.coordinator.client.Served.Via;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** What a client does when messages are lost, work hangs, or its own users misbehave. */
@Timeout(value = 5, unit = MINUTES)
@ParameterizedClass
@EnumSource(Via.class)
class FaultsIT {
  private static Served served;

  @Parameter Via via;

  @BeforeParameterizedClassInvocation
  static void start(Via via) {
    served = new Served(via);
  }

  @AfterParameterizedClassInvocation
  static void stop() {
    served.close();
  }

  /** Short enough to wait out, and long enough for a busy machine to renew in time. */
  private static final Duration TTL = ofSeconds(3);

  private final Fencelog others = served.client;
  private final Wire wire = new Wire(served);
  private final Fencelog client = connect();
  private final List<String> heard = new CopyOnWriteArrayList<>();

  private Fencelog connect() {
    var properties = new HashMap<>(wire.properties());
    return served.connect(properties);
  }

  @AfterEach
  void disconnect() {
    client.close();
    wire.close();
  }

  @Test
  @Execution(CONCURRENT)
  void whenTheGrantsReplyIsLostTheRetryGetsTheSameGrant() throws Exception {
    wire.losesReplies = true;
    var attempt = client.lease("retry").ttl(LONG).acquireAsync();
    eventually().until(() -> wire.lostReplies.get() > 0 && others.inspect("retry").token() > 0);
    long token = others.inspect("retry").token();
    eventually().until(() -> wire.requests.get() >= 3);
    wire.losesReplies = false;

    assertThat(attempt.get().token()).isEqualTo(token);
  }

  @Test
  void anAcquireThatTimesOutLeavesNothingHeld() {
    var properties = new HashMap<>(wire.properties());
    properties.put("fencelog.timeout.ms", 1000);
    try (var impatient = served.connect(properties)) {
      wire.losesReplies = true;
      assertThatThrownBy(impatient.lease("timeout").ttl(Duration.ofHours(1))::acquire)
          .isInstanceOf(UnavailableException.class);
      eventually().until(() -> others.inspect("timeout").token() > 0 && isFree("timeout"));
      wire.losesReplies = false;
    }
  }

  @Test
  @Execution(CONCURRENT)
  void anAcquireInterruptedAtAnyStageLeavesTheLeaseToOthers() throws Exception {
    LeaseRequest request = client.lease("stages").ttl(Duration.ofHours(1)).waitUpTo(LONG);

    // Sent, but not yet in the log.
    wire.losesRequests = true;
    int sent = wire.requests.get();
    interrupt(request, () -> eventually().until(() -> wire.requests.get() > sent));
    wire.losesRequests = false;
    // Over HTTP the next acquire follows the withdrawal's answer, and so does this call.
    client.inspect("stages");

    // Granted, but not yet told.
    wire.losesReplies = true;
    interrupt(request, () -> eventually().until(() -> !isFree("stages")));
    wire.losesReplies = false;
    Lease holder = others.lease("stages").ttl(LONG).waitUpTo(LONG).acquire();

    // Queued.
    interrupt(request, () -> served.awaitWaiters("stages", 1));
    served.awaitWaiters("stages", 0);

    // Granted from the queue, but not yet confirmed.
    interrupt(
        request,
        () -> {
          served.awaitWaiters("stages", 1);
          wire.losesReplies = true;
          holder.release();
        });
    wire.losesReplies = false;
    try (Lease last = others.lease("stages").ttl(LONG).waitUpTo(LONG).acquire()) {
      assertThat(last.write("k", bytes("v"))).isEqualTo(1);
    }
  }

  private static void interrupt(LeaseRequest request, Runnable reachStage) {
    var attempt = new FutureTask<>(request::acquire);
    var thread = new Thread(attempt);
    thread.start();
    reachStage.run();
    thread.interrupt();
    assertThatThrownBy(attempt::get).hasCauseInstanceOf(InterruptedException.class);
  }

  @Test
  @Execution(CONCURRENT)
  void aHolderThatIsCutOffHearsOfItBeforeItsSuccessorStartsAndCanLaterHoldAgain() throws Exception {
    LeaseRequest request =
        client
            .lease("cut")
            .ttl(TTL)
            .grace(ofSeconds(1))
            .onAtRisk(lease -> heard.add("at risk"))
            .onLost(loss -> heard.add("lost " + loss.reason()));
    Lease first = request.acquire();
    wire.losesRequests = true;
    wire.losesReplies = true;

    others.lease("cut").waitUpTo(LONG).run(lease -> heard.add("successor"));

    assertThat(heard).containsExactly("at risk", "lost NOT_RENEWED", "successor");
    assertThatThrownBy(() -> first.write("k", bytes("late")))
        .isInstanceOf(LeaseLostException.class);
    wire.losesRequests = false;
    wire.losesReplies = false;
    try (Lease again = request.acquire()) {
      first.close();
      var renewed = new CompletableFuture<Duration>();
      client.onRenewal(renewed::complete);
      assertThat(renewed.get()).isPositive();
      assertThat(again.write("k", bytes("back"))).isEqualTo(1);
    }
  }

  @Test
  @Execution(CONCURRENT)
  void listenersThatThrowOrBlockStopNoRenewal() throws Exception {
    var renewals = new AtomicInteger();
    var gate = new CompletableFuture<Void>();
    client.onRenewal(
        roundTrip -> {
          throw new IllegalStateException("a renewal listener that the test makes throw");
        });
    client.onRenewal(roundTrip -> renewals.incrementAndGet());
    try (Lease bystander = client.lease("bystander").ttl(TTL).acquire()) {
      client
          .lease("thrower")
          .onLost(
              loss -> {
                throw new AssertionError("a loss listener that the test makes throw");
              })
          .onLost(loss -> heard.add("second listener"))
          .acquire();
      client.lease("blocker").onLost(loss -> gate.join()).acquire();
      // Chained before the answer can come, so that it runs on a thread of the client's.
      wire.losesReplies = true;
      var blocked = client.inspectAsync("blocker").thenRun(gate::join);
      wire.losesReplies = false;
      others.revoke("blocker", "test");
      others.revoke("thrower", "test");
      eventually().until(() -> !heard.isEmpty());

      int before = renewals.get();
      eventually().until(() -> renewals.get() >= before + 2);
      assertThat(bystander.isHeld()).isTrue();
      assertThat(blocked).isNotDone();
    } finally {
      gate.complete(null);
    }
  }

  @Test
  @Execution(CONCURRENT)
  void theMaximumHoldFreesAResourceWhoseWorkHangs() throws Exception {
    var stuck = client.lease("hung").ttl(TTL).grace(ZERO).maxHold(ofMillis(1500)).acquire();

    others.lease("hung").waitUpTo(LONG).acquire().release();

    assertThat(catchThrowableOfType(LeaseLostException.class, stuck::ensureHeld).reason())
        .isEqualTo(Reason.MAX_HOLD);
  }

  @Test
  void closingHandsOverAtOnceButOnlyAfterTheWorkHasStopped() throws Exception {
    var started = new CompletableFuture<Void>();
    var work =
        new FutureTask<>(
            () ->
                client
                    .lease("run")
                    .ttl(Duration.ofHours(1))
                    .call(
                        lease -> {
                          started.complete(null);
                          try {
                            return new CompletableFuture<>().get();
                          } finally {
                            windDown("run");
                          }
                        }));
    new Thread(work).start();
    started.get();
    client.lease("by hand").ttl(Duration.ofHours(1)).onLost(loss -> windDown("by hand")).acquire();
    var ownWaiter = client.lease("run").waitUpTo(LONG).acquireAsync();
    served.awaitWaiters("run", 1);
    var successor = others.lease("run").waitUpTo(LONG).acquireAsync();
    served.awaitWaiters("run", 2);

    client.close();

    assertThat(heard)
        .containsExactlyInAnyOrder("run stopped while held", "by hand stopped while held");
    assertThat(isFree("by hand")).isTrue();
    successor.get().release();
    assertThatThrownBy(ownWaiter::get).hasMessageContaining("cancelled");
    assertThatThrownBy(work::get).hasMessageContaining("ended as its client closed");
    assertThatThrownBy(() -> client.read("run", "k")).isInstanceOf(IllegalStateException.class);
  }

  /** Takes its time to stop, and notes whether anyone else got the resource meanwhile. */
  private void windDown(String resource) {
    var before = others.inspect(resource);
    boolean held = before.remaining().compareTo(LONG) > 0;
    for (int i = 0; i < 4; i++) {
      held &= others.inspect(resource).token() == before.token() && !isFree(resource);
    }
    heard.add(resource + (held ? " stopped while held" : " stopped too late"));
  }

  private boolean isFree(String resource) {
    return others.inspect(resource).state() == ResourceState.FREE;
  }
}
