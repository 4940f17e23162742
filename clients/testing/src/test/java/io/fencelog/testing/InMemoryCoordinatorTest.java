package io.fencelog.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fencelog.avro.Write;
import io.fencelog.client.BusyException;
import io.fencelog.client.Change;
import io.fencelog.client.Fencelog;
import io.fencelog.client.Lease;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.LeaseLostException.Reason;
import io.fencelog.client.LeaseState;
import io.fencelog.client.NewTasks;
import io.fencelog.client.Position;
import io.fencelog.client.RefusedException;
import io.fencelog.client.UnavailableException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(value = 2, unit = MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class InMemoryCoordinatorTest {
  private static final byte[] VALUE = "value".getBytes(UTF_8);

  private final InMemoryCoordinator coordinator = new InMemoryCoordinator();
  private final Fencelog ann = coordinator.connect();
  private final Fencelog bob = coordinator.connect();

  @AfterEach
  void close() {
    coordinator.close();
  }

  @Test
  void anInterruptDoesNotCutARevokeShort() throws Exception {
    Lease lease = ann.lease("job").acquire();
    Thread.currentThread().interrupt();

    coordinator.revoke("job");

    assertThat(Thread.interrupted()).isTrue();
    assertThat(lease.state()).isEqualTo(LeaseState.LOST);
  }

  @Test
  void aRevokedLeaseIsLostAtOnceAndItsWorkIsInterrupted() {
    assertThatThrownBy(
            () ->
                ann.lease("r")
                    .run(
                        lease -> {
                          coordinator.revoke("r");
                          assertThat(lease.state()).isEqualTo(LeaseState.LOST);
                          new CountDownLatch(1).await();
                        }))
        .isInstanceOfSatisfying(
            LeaseLostException.class, loss -> assertThat(loss.reason()).isEqualTo(Reason.REVOKED));
  }

  @Test
  void aHolderThatMissedItsLossIsFencedByTheRules() throws Exception {
    Lease stale = ann.lease("r").acquire();
    coordinator.disconnect(ann);
    coordinator.revoke("r");
    bob.lease("r").acquire().write("k", VALUE);
    coordinator.reconnect(ann);

    assertThat(stale.isHeld()).isTrue();
    assertThatThrownBy(() -> stale.delete("k")).isInstanceOf(LeaseLostException.class);
    assertThat(bob.read("r", "k").orElseThrow().text()).isEqualTo("value");
  }

  @Test
  void aDisconnectedHolderGivesUpBeforeItsSuccessorStarts() throws Exception {
    Lease first = ann.lease("r").acquire();
    CompletableFuture<Lease> second = bob.lease("r").waitUpTo(ofHours(1)).acquireAsync();
    coordinator.disconnect(ann);
    assertThatThrownBy(() -> first.write("k", VALUE)).isInstanceOf(UnavailableException.class);

    coordinator.advance(ofMillis(29_999));
    assertThat(first.state()).isEqualTo(LeaseState.AT_RISK);
    coordinator.advance(ofMillis(1));
    assertLost(first, Reason.NOT_RENEWED);
    coordinator.advance(ofMillis(2_999));
    assertThat(bob.inspect("r").token()).isEqualTo(first.token());
    coordinator.advance(ofMillis(1));
    assertThat(second.get().token()).isGreaterThan(first.token());
  }

  @Test
  void aLeaseAtRiskRecoversWithinASecondOfReconnecting() throws Exception {
    Lease lease = ann.lease("r").acquire();
    coordinator.disconnect(ann);
    coordinator.advance(ofSeconds(25));
    assertThat(lease.state()).isEqualTo(LeaseState.AT_RISK);
    coordinator.reconnect(ann);
    coordinator.advance(ofSeconds(1));
    assertThat(lease.state()).isEqualTo(LeaseState.HELD);
  }

  @Test
  void aConnectedHolderRenewsUntilItsMaximumHold() throws Exception {
    Instant start = coordinator.now();
    Lease lease = ann.lease("r").maxHold(ofHours(2)).acquire();
    coordinator.advance(ofHours(2).minusMillis(1));
    assertThat(lease.write("k", VALUE)).isEqualTo(1);
    coordinator.advance(ofMillis(1));
    assertLost(lease, Reason.MAX_HOLD);
    assertThat(coordinator.now()).isEqualTo(start.plus(ofHours(2)));
  }

  @Test
  void realTimeDoesNotCount() throws Exception {
    Lease lease = ann.lease("r").ttl(ofMillis(100)).grace(Duration.ZERO).acquire();
    coordinator.disconnect(ann);
    Thread.sleep(150);
    assertThat(lease.remaining()).isEqualTo(ofMillis(100));
    assertThat(bob.lease("r").tryAcquire()).isEmpty();
  }

  @Test
  void waitsCoolDownsAndDelaysRunOut() throws Exception {
    ann.lease("r").acquire().releaseWithCoolDown(ofMinutes(10), "");
    ann.queue("q").submit(NewTasks.of(Map.of("1", VALUE)).delay(ofMinutes(10)));
    CompletableFuture<Lease> impatient = bob.lease("r").waitUpTo(ofMinutes(5)).acquireAsync();

    coordinator.advance(ofMinutes(10).minusMillis(1));
    assertThatThrownBy(impatient::get).hasCauseInstanceOf(BusyException.class);
    assertThat(bob.lease("r").tryAcquire()).isEmpty();
    assertThatThrownBy(() -> bob.queue("q").acquire()).isInstanceOf(BusyException.class);
    coordinator.advance(ofMillis(1));
    assertThat(bob.lease("r").tryAcquire()).isPresent();
    assertThat(bob.queue("q").acquire().id()).isEqualTo("1");
  }

  @Test
  void aWorkerLoopRetriesAfterItsCoolDownAndEndsAfterItsWait() throws Exception {
    var queue = ann.queue("q").coolDown(ofMinutes(1), ofMinutes(1)).waitUpTo(ofMinutes(30));
    queue.submit(Map.of("1", VALUE));
    FutureTask<Void> loop =
        start(
            () -> {
              queue.work(task -> failUnlessSecond(task.attempt()));
              return null;
            });
    await()
        .pollInterval(ofMillis(5))
        .atMost(ofMinutes(1))
        .until(
            () -> {
              coordinator.advance(ofMinutes(1));
              return loop.isDone();
            });
    loop.get();
    assertThat(queue.counts().getFinished()).isEqualTo(1);
  }

  private void failUnlessSecond(int attempt) {
    if (attempt != 2) {
      throw new IllegalStateException("not yet");
    }
  }

  @Test
  void contendingThreadsLoseNoUpdate() throws Exception {
    List<FutureTask<Void>> threads = new ArrayList<>();
    for (Fencelog client : List.of(ann, ann, bob, bob)) {
      threads.add(
          start(
              () -> {
                for (int i = 0; i < 100; i++) {
                  client.lease("r").waitUpTo(ofMinutes(1)).run(this::increment);
                }
                return null;
              }));
    }
    for (FutureTask<Void> thread : threads) {
      thread.get();
    }
    assertThat(ann.read("r", "n").orElseThrow().text()).isEqualTo("400");
  }

  private void increment(Lease lease) {
    int n = lease.read("n").map(entry -> Integer.parseInt(entry.text())).orElse(0);
    lease.write("n", Integer.toString(n + 1).getBytes(UTF_8));
  }

  @Test
  void moreLeasesThanOneRecordSettlesExpireTogether() throws Exception {
    List<String> names = IntStream.range(0, 500).mapToObj(i -> "r/" + i).toList();
    for (String name : names) {
      ann.lease(name).acquire();
    }
    coordinator.disconnect(ann);
    coordinator.advance(ofSeconds(33));
    assertThat(bob.leases("r/")).isEmpty();
    assertThat(bob.leaseAllOf(names).tryAcquire()).isPresent();
  }

  @Test
  void eachSubscriberGetsItsOwnCopyOfTheWritesAfterItsPosition() throws Exception {
    Lease lease = ann.lease("r").acquire();
    lease.write("early", VALUE);
    Position between = bob.position();
    lease.write("late", VALUE);

    var fromBetween = bob.writes(between);
    coordinator.disconnect(bob);
    assertThat(fromBetween.poll(Duration.ZERO)).isEmpty();
    coordinator.reconnect(bob);
    List<Write> late = fromBetween.poll(ofDays(1));
    assertThat(late).extracting(Write::getKey).containsExactly("late");
    late.get(0).setKey("changed");
    assertThat(fromBetween.poll(Duration.ZERO)).isEmpty();
    assertThat(bob.writes(Position.START).poll(ofDays(1)))
        .extracting(Write::getKey)
        .containsExactly("early", "late");
  }

  @Test
  void anObserverWakesForANewHolder() throws Exception {
    try (var observer = bob.observe("r")) {
      assertThat(observer.next().holder()).isEmpty();
      var next = start(observer::next);
      ann.lease("r").holder("ann").acquire();
      assertThat(next.get().holder()).hasValue("ann");
    }
  }

  @Test
  void principalsAndIdempotencyKeysCount() throws Exception {
    long token = ann.lease("r").acquire().token();
    Change once = Change.write("k", VALUE).idempotencyKey("once");
    assertThat(List.of(ann.apply("r", token, once), bob.apply("r", token, once)))
        .containsExactly(1L, 1L);
    assertThatThrownBy(() -> coordinator.connect("eve").apply("r", token, Change.delete("k")))
        .isInstanceOf(RefusedException.class);
  }

  @Test
  void ruleVersionOneRefusesWhatIsNewer() throws Exception {
    try (var old = InMemoryCoordinator.atRuleVersion(1)) {
      Fencelog client = old.connect();
      assertThat(client.leaseAllOf(List.of("a", "b")).waitUpTo(ofMinutes(1)).tryAcquire())
          .isPresent();
      assertThatThrownBy(() -> client.lease("c").shared().acquire())
          .isInstanceOf(RefusedException.class)
          .hasMessageContaining("needs rule version 2");
    }
  }

  @Test
  void closingAClientReleasesItsLeases() throws Exception {
    Lease lease = ann.lease("r").acquire();
    ann.close();
    assertLost(lease, Reason.CLIENT_CLOSED);
    assertThat(bob.lease("r").tryAcquire()).isPresent();
  }

  @Test
  void mistakesAreNamed() {
    assertThatThrownBy(() -> coordinator.advance(ofSeconds(-1))).hasMessageContaining("negative");
    assertThatThrownBy(() -> coordinator.revoke("free")).hasMessageContaining("free");
    assertThatThrownBy(() -> InMemoryCoordinator.atRuleVersion(0)).hasMessageContaining("from 1");
    assertThatThrownBy(() -> ann.lease("\uD800").acquire()).hasMessageContaining("surrogate");
    try (var other = new InMemoryCoordinator()) {
      assertThatThrownBy(() -> other.disconnect(ann)).hasMessageContaining("did not come from");
    }
    coordinator.close();
    assertThatThrownBy(coordinator::connect).hasMessageContaining("closed");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "kafka.server.KafkaRaftServer",
        "org.apache.kafka.streams.KafkaStreams",
        "org.rocksdb.RocksDB",
        "org.eclipse.jetty.server.Server",
        "ch.qos.logback.classic.Logger"
      })
  void noServerLibraryIsOnTheClassPath(String name) {
    assertThatThrownBy(() -> Class.forName(name)).isInstanceOf(ClassNotFoundException.class);
  }

  private static void assertLost(Lease lease, Reason reason) {
    assertThatThrownBy(lease::ensureHeld)
        .isInstanceOfSatisfying(
            LeaseLostException.class, loss -> assertThat(loss.reason()).isEqualTo(reason));
  }

  private static <T> FutureTask<T> start(Callable<T> action) {
    var task = new FutureTask<>(action);
    new Thread(task).start();
    return task;
  }
}
