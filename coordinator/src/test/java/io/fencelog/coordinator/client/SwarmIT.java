package io.fencelog.coordinator.client;

import static io.fencelog.coordinator.client.Served.LONG;
import static io.fencelog.coordinator.client.Served.bytes;
import static io.fencelog.coordinator.client.Served.eventually;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fencelog.avro.Code;
import io.fencelog.avro.ResourceState;
import io.fencelog.client.BusyException;
import io.fencelog.client.Fencelog;
import io.fencelog.client.FinishedException;
import io.fencelog.client.Lease;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.Observation;
import io.fencelog.client.Observer;
import io.fencelog.client.RefusedException;
import io.fencelog.client.Transfer;
import io.fencelog.coordinator.client.Served.Via;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Pools, sets, hand-overs and leaders, through the Java client. */
@Timeout(value = 3, unit = MINUTES)
@ParameterizedClass
@EnumSource(Via.class)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class SwarmIT {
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

  @AutoClose("shutdownNow")
  private final ExecutorService threads = Executors.newCachedThreadPool();

  private static List<String> names(String prefix, int count) {
    return IntStream.range(0, count).mapToObj(i -> prefix + i).toList();
  }

  @Test
  void eightAgentsClaimFromOneListAtOnceAndEachTaskHasOneWinner() throws Exception {
    List<String> tasks = names("claim/", 5);
    var start = new CyclicBarrier(8);
    Callable<String> claim =
        () -> {
          start.await();
          return client.leaseAnyOf(tasks).tryAcquire().map(Lease::resource).orElse("busy");
        };

    var won = new ArrayList<String>();
    for (Future<String> result : threads.invokeAll(Collections.nCopies(8, claim))) {
      won.add(result.get());
    }

    assertThat(won).filteredOn("busy"::equals).hasSize(3);
    assertThat(won).containsOnlyOnceElementsOf(tasks);
  }

  @Test
  void finishedDiffersFromBusy() throws Exception {
    var pool = client.leaseAnyOf(List.of("pool/a", "pool/b")).unlessKey("result");
    pool.run(lease -> lease.write("result", bytes("a")));
    try (Lease second = pool.holder("slow").acquire()) {
      assertThat(second.resource()).isEqualTo("pool/b");
      assertThatThrownBy(pool::acquire)
          .isInstanceOf(BusyException.class)
          .hasMessageContaining("none of the resources is free; 'pool/b' is held by 'slow'");
      var waiting = pool.waitUpTo(LONG).acquireAsync();
      second.write("result", bytes("b"));
      assertThatThrownBy(waiting::join).hasCauseInstanceOf(FinishedException.class);
    }
    assertThatThrownBy(() -> client.lease("pool/a").unlessKey("result").acquire())
        .isInstanceOf(FinishedException.class);
  }

  @Test
  void aChosenLeaseHearsOfItsRevocationAtOnce() throws Exception {
    var loss = new CompletableFuture<LeaseLostException>();
    client.leaseAnyOf(List.of("heard")).ttl(LONG.multipliedBy(10)).onLost(loss::complete).acquire();

    client.revoke("heard", "a test");

    assertThat(loss.get()).hasMessageContaining("was revoked: a test");
  }

  @Test
  void clientsThatTakeOverlappingSetsInOppositeOrdersAllMakeProgress() throws Exception {
    int rounds = 15;
    List<List<String>> sets =
        List.of(
            List.of("fork/0", "fork/1"),
            List.of("fork/1", "fork/0"),
            List.of("fork/0", "fork/1", "fork/2"),
            List.of("fork/2", "fork/1", "fork/0"));
    var diners = new ArrayList<Callable<Void>>();
    for (List<String> set : sets) {
      diners.add(
          () -> {
            try (Fencelog own = served.connect(Map.of())) {
              for (int i = 0; i < rounds; i++) {
                own.leaseAllOf(set).waitUpTo(LONG).run(all -> count(own, all));
              }
            }
            return null;
          });
    }
    for (Future<Void> diner : threads.invokeAll(diners)) {
      diner.get();
    }

    assertThat(List.of("fork/0", "fork/1", "fork/2"))
        .map(name -> client.read(name, "meals").orElseThrow().text())
        .containsExactly("" + 4 * rounds, "" + 4 * rounds, "" + 2 * rounds);
  }

  /** Loses counts unless the lease really keeps the others out. */
  private static void count(Fencelog own, Lease set) {
    var reads = set.resources().stream().map(name -> own.readAsync(name, "meals")).toList();
    var writes = new ArrayList<CompletableFuture<Long>>();
    for (int i = 0; i < reads.size(); i++) {
      int before = reads.get(i).join().map(entry -> Integer.valueOf(entry.text())).orElse(0);
      writes.add(set.on(set.resources().get(i)).writeAsync("meals", bytes("" + (before + 1))));
    }
    writes.forEach(CompletableFuture::join);
  }

  @Test
  void aSetIsRenewedTogetherAndLostWithAnyMember() throws Exception {
    List<String> set = names("set/", 1_000);
    var renewed = new CountDownLatch(1);
    try (Fencelog own = served.connect(Map.of())) {
      own.onRenewal(roundTrip -> renewed.countDown());
      assertThatThrownBy(
              () ->
                  own.leaseAllOf(set)
                      .ttl(ofSeconds(9))
                      .run(
                          lease -> {
                            assertThatThrownBy(lease::resource).hasMessageContaining("lease.on(");
                            assertThatThrownBy(() -> lease.on("x")).hasMessageContaining("cover");
                            renewed.await();
                            client.revoke("set/500", "a test");
                            new CountDownLatch(1).await();
                          }))
          .isInstanceOfSatisfying(
              LeaseLostException.class, loss -> assertThat(loss.resource()).isEqualTo("set/500"));

      assertThat(own.inspect("set/0").state()).isEqualTo(ResourceState.FREE);
      assertThat(own.inspect("set/999").state()).isEqualTo(ResourceState.FREE);
    }
  }

  @Test
  void manyLongListsAtOnceAreSplitIntoRequestsThatCanBeRead() {
    List<String> slots = names("s", 1_000);
    var attempts =
        IntStream.range(0, 40).mapToObj(i -> client.leaseAnyOf(slots).acquireAsync()).toList();

    assertThat(attempts).map(attempt -> attempt.join().resource()).doesNotHaveDuplicates();
  }

  @Test
  void aBadListIsRefusedAndHoldsNothing() {
    Map.of(
            List.<String>of(),
                via == Via.HTTP ? "an array of 1 to 1000 strings" : "1 to 1000 names, not 0",
            List.of("bad/0", "bad/0"),
                via == Via.HTTP ? "has 'bad/0' twice" : "resources[1] repeats resources[0]",
            names("bad/", 20_000), "1 to 1000 names, not 20000")
        .forEach(
            (list, why) -> {
              for (var request : List.of(client.leaseAnyOf(list), client.leaseAllOf(list))) {
                assertThatThrownBy(request.waitUpTo(LONG)::acquire)
                    .hasMessageContaining(why)
                    .isInstanceOfSatisfying(
                        RefusedException.class, e -> assertThat(e.code()).isEqualTo(Code.INVALID));
              }
            });
    assertThat(client.inspect("bad/0").token()).isZero();
  }

  @Test
  void anAssigneeTakesUpWhatWasHandedToItBeforeAndDuringItsWait() throws Exception {
    var handed = client.leaseHandedTo("heir");
    assertThat(handed.tryAcquire()).isEmpty();
    long early = client.transfer("estate/1", Transfer.to("heir").ttl(LONG));

    try (Lease first = handed.acquire()) {
      var waiting = handed.waitUpTo(LONG).acquireAsync();
      long late = client.transfer("estate/2", Transfer.to("heir").ttl(LONG));
      try (Lease second = waiting.get()) {
        assertThat(List.of(first.resource(), first.token(), second.resource(), second.token()))
            .containsExactly("estate/1", early, "estate/2", late);
        assertThat(second.write("", bytes("mine"))).isEqualTo(1);
      }
    }
  }

  @Test
  void everyCandidateLosesOnceAndALeaderAppearsAgainWithoutARestart() throws Exception {
    var interrupted = new LinkedBlockingQueue<String>();
    var candidates = new ArrayList<Future<?>>();
    try (Observer follower = client.observe("leader", "address")) {
      assertThat(follower.next().holder()).isEmpty();
      try (Fencelog own = served.connect(Map.of())) {
        for (String name : List.of("a", "b", "c")) {
          candidates.add(threads.submit(() -> stand(own, name, interrupted)));
        }
        served.awaitWaiters("leader", 2);

        var leaders = new ArrayList<String>();
        long token = 0;
        for (int term = 0; term < 4; term++) {
          long last = token;
          Observation seen = until(follower, o -> o.token() > last && hasAnnounced(o));
          String leader = seen.holder().orElseThrow();
          assertThat(seen.entries().get("address").text()).isEqualTo(leader + ":8080");
          leaders.add(leader);
          token = client.revoke("leader", seen.token(), "a new term");
          assertThat(interrupted.take()).isEqualTo(leader);
        }
        assertThat(leaders.subList(0, 3)).containsExactlyInAnyOrder("a", "b", "c");
      }

      for (Future<?> candidate : candidates) {
        candidate.get();
      }
      until(follower, seen -> seen.holder().isEmpty());
    }
  }

  private static Void stand(Fencelog own, String name, LinkedBlockingQueue<String> interrupted)
      throws InterruptedException {
    own.lease("leader")
        .holder(name)
        .lead(
            lease -> {
              try {
                lease.write("address", bytes(name + ":8080"));
                new CountDownLatch(1).await();
              } finally {
                interrupted.add(name);
              }
            });
    return null;
  }

  private static boolean hasAnnounced(Observation seen) {
    return seen.entries().values().stream().anyMatch(entry -> entry.token() == seen.token());
  }

  private static Observation until(Observer observer, Predicate<Observation> wanted)
      throws InterruptedException {
    Observation seen = observer.next();
    while (!wanted.test(seen)) {
      seen = observer.next();
    }
    return seen;
  }

  @Test
  void aLeaderThatReturnsOrThrowsResigns() throws Exception {
    client.lease("resigns").lead(lease -> lease.write("", bytes("done")));
    assertThatThrownBy(
            () ->
                client
                    .lease("resigns")
                    .lead(
                        lease -> {
                          throw new IllegalStateException("a bug");
                        }))
        .hasMessage("a bug");

    eventually().until(() -> client.inspect("resigns").state() == ResourceState.FREE);
  }

  @Test
  void aLeaderWhoseWorkLosesAnotherLeaseDoesNotStandAgain() {
    assertThatThrownBy(
            () -> client.lease("nested").lead(lease -> client.lease("never granted").adopt(7)))
        .isInstanceOf(LeaseLostException.class)
        .hasMessageContaining("never granted");
  }

  /** It runs first, because the other tests leave leases whose renewals add to the log. */
  @Test
  @Order(0)
  void anIdleObserverAddsNothingToTheLog() throws Exception {
    try (Observer observer = client.observe("nobody", "address")) {
      served.awaitReady();
      observer.next();
      if (via == Via.HTTP) {
        // Opening a stream costs one record. A change that is seen shows that a stream is open.
        try (Fencelog own = served.connect(Map.of());
            Lease lease = own.lease("nobody").ttl(LONG).acquire()) {
          observer.next();
          lease.write("address", bytes("here"));
          observer.next();
        }
        observer.next();
      }
      long before = client.position().position();

      assertThat(observer.poll(ofMillis(1_200))).isEmpty();

      assertThat(client.position().position()).isEqualTo(before + 1);
    }
  }
}
