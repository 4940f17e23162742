package io.fencelog.coordinator.client;

import static io.fencelog.coordinator.client.Served.LONG;
import static io.fencelog.coordinator.client.Served.bytes;
import static io.fencelog.coordinator.client.Served.eventually;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.fencelog.avro.Code;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.ResourceState;
import io.fencelog.client.BusyException;
import io.fencelog.client.Change;
import io.fencelog.client.Fencelog;
import io.fencelog.client.Lease;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.LeaseLostException.Reason;
import io.fencelog.client.LeaseState;
import io.fencelog.client.RefusedException;
import io.fencelog.client.Transfer;
import io.fencelog.coordinator.client.Served.Via;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.schemas.WireSchema;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@Timeout(value = 5, unit = MINUTES)
@ParameterizedClass
@EnumSource(Via.class)
class LeasesIT {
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

  private final Fencelog client = served.client;

  @Test
  void ofFiftyRacingClientsExactlyOneWins() throws Exception {
    var pool = Executors.newFixedThreadPool(50);
    var ready = new CyclicBarrier(50);
    Callable<Optional<Long>> racer =
        () -> {
          try (var racing = served.connect(Map.of())) {
            ready.await();
            Optional<Lease> lease = racing.lease("race").ttl(LONG).tryAcquire();
            ready.await();
            return lease.map(Lease::token);
          }
        };
    var winners = new ArrayList<Long>();
    try {
      for (Future<Optional<Long>> result :
          pool.invokeAll(IntStream.range(0, 50).mapToObj(i -> racer).toList())) {
        result.get().ifPresent(winners::add);
      }
    } finally {
      pool.shutdownNow();
    }
    assertThat(winners).containsExactly(client.inspect("race").token());
  }

  @Test
  void eachTokenIsTheOffsetOfTheRecordThatCausedItsGrant() throws Exception {
    Lease first = client.lease("offsets").ttl(LONG).holder("first").acquire();
    var waiter = client.lease("offsets").ttl(LONG).waitUpTo(LONG).acquireAsync();
    served.awaitWaiters("offsets", 1);
    first.release();
    long second = waiter.get().token();
    long third = client.transfer("offsets", Transfer.to("third"));

    assertThat(List.of(first.token(), second, third)).isSorted().doesNotHaveDuplicates();
    assertThat(commandsAt(first.token())).contains("ACQUIRE offsets first null");
    assertThat(commandsAt(second)).contains("RELEASE offsets null " + first.token());
    assertThat(commandsAt(third)).contains("TRANSFER offsets third null");
  }

  private static List<String> commandsAt(long offset) {
    try (var reader = new TopicReader(served.cluster, served.cluster.namespace().commands())) {
      reader.range(offset, offset + 1);
      return WireSchema.REQUEST.codec().unframe(reader.next().value()).getCommands().stream()
          .filter(command -> command.getKind() != CommandKind.TICK)
          .map(c -> c.getKind() + " " + c.getResource() + " " + c.getHolder() + " " + c.getToken())
          .toList();
    }
  }

  @Test
  void busyNamesTheHolderWithOrWithoutAWait() throws Exception {
    try (Lease held = client.lease("busy").ttl(LONG).holder("A").acquire()) {
      assertThat(held.holder()).isEqualTo("A");
      var busy =
          catchThrowableOfType(BusyException.class, client.lease("busy").holder("A")::acquire);
      assertThat(busy.resource()).isEqualTo("busy");
      assertThat(busy.holder()).contains("A");
      assertThat(busy.remaining()).isPresent();
      assertThat(client.lease("busy").waitUpTo(ofMillis(100)).tryAcquire()).isEmpty();
      assertThatThrownBy(client.lease("busy").acquireAsync()::get)
          .hasCauseInstanceOf(BusyException.class);
    }
    assertThat(client.inspect("busy").state()).isEqualTo(ResourceState.FREE);
  }

  @Test
  void waitersAreServedInOrderAndOneThatGivesUpIsSkipped() throws Exception {
    Lease holder = client.lease("queue").ttl(LONG).acquire();
    var request = client.lease("queue").ttl(LONG).waitUpTo(LONG);
    var waiters = new ArrayList<CompletableFuture<Lease>>();
    while (waiters.size() < 3) {
      waiters.add(request.acquireAsync());
      if (via == Via.HTTP) {
        // Waits that are open together join the queue in any order.
        served.awaitWaiters("queue", waiters.size());
      }
    }
    served.awaitWaiters("queue", 3);
    waiters.get(1).cancel(true);
    served.awaitWaiters("queue", 2);

    holder.release();
    Lease next = waiters.get(0).get();
    assertThat(waiters.get(2)).isNotDone();
    next.release();
    try (Lease last = waiters.get(2).get()) {
      assertThat(last.token()).isGreaterThan(next.token());
    }
  }

  @Test
  void runReleasesWhetherTheWorkReturnsOrThrows() throws Exception {
    var request = client.lease("run").ttl(LONG);
    long version = request.call(lease -> lease.write("k", bytes("v")));
    assertThat(version).isEqualTo(1);
    var failure = new IOException("disk full");
    assertThatThrownBy(
            () ->
                request.run(
                    lease -> {
                      throw failure;
                    }))
        .isSameAs(failure);
    assertThat(client.inspect("run").state()).isEqualTo(ResourceState.FREE);
  }

  @Test
  void aRevokeInterruptsTheWorkAndGivesItsReason() {
    var loss =
        catchThrowableOfType(
            LeaseLostException.class,
            () ->
                client
                    .lease("revoked")
                    .ttl(LONG)
                    .run(
                        lease -> {
                          var unused = client.revokeAsync("revoked", lease.token(), "rebalancing");
                          new CompletableFuture<>().get();
                        }));
    assertThat(loss.reason()).isEqualTo(Reason.REVOKED);
    assertThat(loss).hasMessageEndingWith("was revoked: rebalancing");
    assertThat(loss.getSuppressed()).singleElement().isInstanceOf(InterruptedException.class);
    assertThat(Thread.interrupted()).isFalse();
  }

  @Test
  void aTransferredLeaseIsAdoptedOnlyByItsAssigneeAndFencesTheOldHolder() throws Exception {
    try (var bob = served.connectAs("bob");
        Lease old = client.lease("task").ttl(LONG).acquire()) {
      long token =
          client.transfer("task", Transfer.to("B").principal("bob").ttl(LONG).ifToken(old.token()));
      eventually().until(() -> old.state() == LeaseState.LOST);

      assertThat(catchThrowableOfType(LeaseLostException.class, old::release).reason())
          .isEqualTo(Reason.TRANSFERRED);
      var late = Change.write("k", bytes("late"));
      assertThatThrownBy(() -> client.apply("task", old.token(), late))
          .isInstanceOfSatisfying(
              LeaseLostException.class, e -> assertThat(e.reason()).isEqualTo(Reason.STALE_TOKEN));
      assertThatThrownBy(() -> client.lease("task").adopt(token))
          .isInstanceOfSatisfying(
              RefusedException.class, e -> assertThat(e.code()).isEqualTo(Code.FORBIDDEN));
      try (Lease adopted = bob.lease("task").holder("B").adopt(token)) {
        assertThat(adopted.write("k", bytes("mine"))).isEqualTo(1);
        assertThat(adopted.holder()).isEqualTo("B");
      }
    }
  }

  @Test
  void thousandsOfQuickPairsLeaveNothingHeldAndNothingRenewing() throws Exception {
    var ttl = ofSeconds(6);
    try (var wire = new Wire(served);
        var quick = served.connect(wire.properties())) {
      var chains = new ArrayList<CompletableFuture<Void>>();
      for (int resource = 0; resource < 200; resource++) {
        // Two chains a resource, so that grants also come from the queue.
        var request = quick.lease("quick/" + resource / 2).ttl(ttl).waitUpTo(LONG);
        CompletableFuture<Void> chain = CompletableFuture.completedFuture(null);
        for (int pair = 0; pair < 15; pair++) {
          chain =
              chain.thenCompose(done -> request.acquireAsync()).thenCompose(Lease::releaseAsync);
        }
        chains.add(chain);
      }
      CompletableFuture.allOf(chains.toArray(CompletableFuture<?>[]::new)).get();

      for (int resource = 0; resource < 100; resource++) {
        var status = client.inspect("quick/" + resource);
        assertThat(status.state()).isEqualTo(ResourceState.FREE);
        assertThat(status.waiters()).isZero();
      }
      int sent = wire.requests.get();
      eventually().during(ttl.dividedBy(3)).until(() -> wire.requests.get() == sent);
    }
  }
}
