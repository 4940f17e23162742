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
import static org.assertj.core.api.Assertions.tuple;

import io.fencelog.avro.Code;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.LeaseInfo;
import io.fencelog.avro.ResourceState;
import io.fencelog.client.BusyException;
import io.fencelog.client.Change;
import io.fencelog.client.Commit;
import io.fencelog.client.Fencelog;
import io.fencelog.client.Lease;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.LeaseRequest;
import io.fencelog.client.LeaseState;
import io.fencelog.client.Observer;
import io.fencelog.client.Position;
import io.fencelog.client.RefusedException;
import io.fencelog.client.Transfer;
import io.fencelog.coordinator.client.Served.Via;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.testing.Http;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.tools.admin.Configure;
import io.fencelog.coordinator.tools.admin.Init;
import io.fencelog.schemas.RuleVersion;
import io.fencelog.schemas.SchemaIds;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Shared and subtree leases, and the one order of waiting, through the Java client. */
@Timeout(value = 3, unit = MINUTES)
@ParameterizedClass
@EnumSource(Via.class)
class SharingIT {
  private static Served served;

  @Parameter Via via;

  /** The namespace starts at rule version 1, so that one server also shows a set's wait there. */
  @BeforeParameterizedClassInvocation
  static void aSetPollsAtVersion1AndQueuesOnceTheLogIsSwitched(Via via) throws Exception {
    Cluster cluster = TestKafka.unusedNamespace();
    Init.run(cluster, OptionalInt.empty(), SchemaIds.BUILT_IN, Init.Start.at(RuleVersion.V1));
    served = new Served(via, cluster);
    Fencelog client = served.client;
    assertThatThrownBy(client.lease("old/a").shared()::acquire)
        .hasMessageContaining("fencelog configure --rule-version 2");

    LeaseRequest set = client.leaseAllOf(List.of("old/a", "old/b")).waitUpTo(LONG);
    Lease member = client.lease("old/b").acquire();
    var polling = set.acquireAsync();
    assertThat(busy(set.waitUpTo(ofMillis(300))).resource()).isEqualTo("old/b");
    assertThat(client.inspect("old/b").waiters()).isZero();
    member.release();
    Lease first = polling.get();

    var switched = set.acquireAsync();
    try (var configure = new Configure(cluster)) {
      configure.switchTo(2, configure.current().settings());
    }
    served.awaitWaiters("old/b", 1);
    first.release();
    switched.get().release();
    assertThat(events(Position.START, isOf(EventKind.RELEASED, switched.get())))
        .noneMatch(event -> event.getKind() == EventKind.REFUSED);
  }

  @AfterParameterizedClassInvocation
  static void stop() {
    served.close();
  }

  private final Fencelog client = served.client;

  @AutoClose("shutdownNow")
  private final ExecutorService threads = Executors.newCachedThreadPool();

  private static BusyException busy(LeaseRequest request) {
    return catchThrowableOfType(BusyException.class, request::acquire);
  }

  private static void assertRefused(Code code, String why, ThrowingCallable call) {
    assertThatThrownBy(call)
        .hasMessageContaining(why)
        .isInstanceOfSatisfying(RefusedException.class, e -> assertThat(e.code()).isEqualTo(code));
  }

  private static List<Event> events(Position after, Predicate<Event> last) {
    try (var events = served.client.events(after)) {
      return Served.readUntil(events, last);
    }
  }

  private static Predicate<Event> isOf(EventKind kind, Lease lease) {
    return event -> event.getKind() == kind && event.getToken() == lease.token();
  }

  @Test
  void aSubtreeWritesInsideItselfAndOutlivesAnAttemptOutside() throws Exception {
    try (Lease src = client.lease("src").subtree().acquire()) {
      Lease app = src.on("src/app.py");
      assertThat(app.write("n", bytes("1"))).isEqualTo(1);
      assertThat(app.read("n").orElseThrow().token()).isEqualTo(src.token());
      app.commit(Commit.of(Change.delete("n")).on("src/lib/b.py", Change.write("n", bytes("2"))));
      assertThat(app.read("n")).isEmpty();
      assertThat(src.on("src/lib/b.py").delete("n")).isEqualTo(2);

      assertThatThrownBy(() -> src.on("src2/a")).hasMessageContaining("not cover 'src2/a'");
      Commit outside = Commit.of().on("src2/a", Change.write("n", bytes("3"))).thenRelease();
      assertRefused(Code.INVALID, "changes[0]", () -> src.commit(outside));

      var writes =
          IntStream.range(0, 20)
              .mapToObj(i -> src.on("src/" + i).writeAsync("", bytes("")))
              .toList();
      src.release();
      assertThat(writes).map(CompletableFuture::join).containsOnly(1L);
    }
  }

  @Test
  void refusalsListsAndStatusNameWhatIsInTheWay() throws Exception {
    try (Lease tree = client.lease("repo/src").subtree().holder("ann").acquire();
        Lease docs = client.lease("repo/docs").shared().acquire()) {
      LeaseRequest file = client.lease("repo/src/app.py");
      LeaseRequest set = client.leaseAllOf(List.of("repo/a", "repo/src/app.py"));
      for (var request :
          List.of(file, set, file.waitUpTo(ofMillis(50)), set.waitUpTo(ofMillis(50)))) {
        assertThat(busy(request))
            .hasMessageStartingWith(
                "'repo/src/app.py' is inside 'repo/src', which 'ann' holds as a subtree")
            .extracting("resource", "blockedBy", "shared", "subtree", "waiting")
            .containsExactly("repo/src/app.py", "repo/src", false, true, false);
      }
      assertThat(busy(client.lease("repo").subtree().shared()))
          .hasMessageStartingWith("'repo' contains 'repo/src', which 'ann' holds");

      assertThat(client.inspect("repo/src/app.py").token()).isEqualTo(tree.token());
      assertThat(client.leasesCovering("repo/src/app.py"))
          .singleElement()
          .extracting(LeaseInfo::getToken, LeaseInfo::getSubtree, LeaseInfo::getResource)
          .containsExactly(tree.token(), true, "repo/src");
      assertThat(client.leasesCovering("repo")).isEmpty();
      assertThat(client.leasesOverlapping("repo").map(LeaseInfo::getToken))
          .containsExactly(docs.token(), tree.token());
    }
  }

  @Test
  void aSharedLeaseCannotWriteOrCoolDownAndGoesOn() throws Exception {
    try (Lease reader = client.lease("book").shared().acquire()) {
      Change change = Change.write("", bytes("x"));
      assertRefused(Code.FORBIDDEN, "shared", () -> reader.apply(change));
      assertRefused(Code.FORBIDDEN, "shared", () -> reader.delete(""));
      assertRefused(Code.FORBIDDEN, "shared", () -> reader.commit(Commit.of(change).thenRelease()));
      assertRefused(Code.FORBIDDEN, "shared", () -> client.apply("book", reader.token(), change));
      assertRefused(Code.INVALID, "cool-down", () -> reader.releaseWithCoolDown(LONG, ""));
      assertThatThrownBy(reader.applyAsync(change)::join)
          .hasCauseInstanceOf(RefusedException.class);
      assertThat(reader.isHeld()).isTrue();

      reader.commit(Commit.of().thenRelease());
      assertThat(client.inspect("book").state()).isEqualTo(ResourceState.FREE);
    }
  }

  @Test
  void oneClientHoldsAndAwaitsManySharedLeasesAndLosesOnlyTheRevokedOne() throws Exception {
    var loss = new CompletableFuture<LeaseLostException>();
    LeaseRequest read = client.lease("many").shared().ttl(LONG.multipliedBy(10));
    Lease writer = client.lease("many").acquire();
    var attempts = new ArrayList<CompletableFuture<Lease>>();
    for (int i = 0; i < 5; i++) {
      attempts.add(read.waitUpTo(LONG).onLost(loss::complete).acquireAsync());
    }
    served.awaitWaiters("many", 5);
    writer.release();
    attempts.forEach(CompletableFuture::join);
    IntStream.range(0, 20).forEach(i -> attempts.add(read.acquireAsync()));
    List<Lease> readers = attempts.stream().map(CompletableFuture::join).toList();
    assertThat(readers).allMatch(Lease::isShared).map(Lease::token).doesNotHaveDuplicates();

    try (Fencelog other = served.connectAs("bob")) {
      other.revoke("many", readers.get(2).token(), "a test");
    }

    assertThat(loss.get().token()).isEqualTo(readers.get(2).token());
    assertThat(readers).filteredOn(Lease::isHeld).hasSize(24);
    assertThat(client.leasesCovering("many")).hasSize(24);
    readers.forEach(Lease::close);
    assertThat(client.leasesCovering("many")).isEmpty();
  }

  @Test
  void aLeaseThatIsHandedOverOrAdoptedLearnsItsExtent() throws Exception {
    Lease first = client.lease("estate").subtree().acquire();
    client.transfer("estate", Transfer.to("heir"));
    Lease heir = client.leaseHandedTo("heir").acquire();
    assertThat(heir.on("estate/house").write("", bytes("mine"))).isEqualTo(1);

    try (Lease last = client.lease("estate").adopt(client.transfer("estate", Transfer.to("x")))) {
      assertThat(last.on("estate/house").write("", bytes("ours"))).isEqualTo(2);
    }
    eventually().until(() -> first.state() == LeaseState.LOST);
    assertThatThrownBy(client.leaseHandedTo("heir")::subtree).hasMessageContaining("subtree");
    assertThatThrownBy(() -> client.lease("estate").shared().adopt(1))
        .hasMessageContaining("extent");
  }

  @Test
  void aWriterGetsInAmongReadersThatNeverStop() throws Exception {
    LeaseRequest read = client.lease("busy").shared();
    getsInAmong(client.lease("busy"), List.of(read, read, read));
  }

  @Test
  void aSetGetsInAmongCallersThatTakeItsMembersSingly() throws Exception {
    List<String> names = List.of("single/a", "single/b", "single/c");
    List<LeaseRequest> singles = names.stream().map(client::lease).toList();
    getsInAmong(client.leaseAllOf(names), singles);
  }

  /**
   * Each rival asks for its next lease before it gives up the last, so nothing is ever free and a
   * request that only polled would starve.
   */
  private void getsInAmong(LeaseRequest request, List<LeaseRequest> rivals) throws Exception {
    var over = new AtomicBoolean();
    var turns = new AtomicInteger();
    var loops = new ArrayList<Future<?>>();
    for (LeaseRequest rival : rivals) {
      Lease first = rival.acquire();
      loops.add(
          threads.submit(
              () -> {
                Lease held = first;
                for (; !over.get(); turns.incrementAndGet()) {
                  var next = rival.holder("turn " + turns).waitUpTo(LONG).acquireAsync();
                  String name = held.resource();
                  eventually().until(() -> next.isDone() || client.inspect(name).waiters() > 0);
                  held.release();
                  held = next.get();
                }
                held.release();
                return null;
              }));
    }
    eventually().until(() -> turns.get() > 10);

    try (Lease lease = request.holder("patient").waitUpTo(LONG).acquire()) {
      for (String name : lease.resources()) {
        assertThat(client.leasesCovering(name).map(LeaseInfo::getHolder))
            .containsExactly("patient");
      }
      over.set(true);
    }
    for (Future<?> loop : loops) {
      loop.get();
    }
  }

  @Test
  void aDeadReaderDelaysAWriterOnlyByItsOwnTtlAndGrace() throws Exception {
    Position start = client.position();
    Lease first = client.lease("dead").acquire();
    // Nobody renews a lease that was taken with a bare request.
    var reader =
        new Http(served.url())
            .with("Authorization", "Bearer " + served.key())
            .postAsync(
                "/v1/acquire",
                "{'resource':'dead','shared':true,'ttlMs':1000,'graceMs':200,'waitMs':120000}");
    served.awaitWaiters("dead", 1);
    var waiting = client.lease("dead").waitUpTo(LONG).acquireAsync();
    served.awaitWaiters("dead", 2);
    first.release();
    reader.join();
    // These leases mark the log's time, from just after the reader's last sign of life.
    eventually()
        .pollInterval(ofMillis(50))
        .until(
            () -> {
              client.lease("clock").acquire().release();
              return waiting.isDone();
            });

    try (Lease writer = waiting.get()) {
      client.lease("clock").acquire().release();
      List<Event> events = events(start, event -> event.getPosition() > writer.token());
      List<Event> marks = events.stream().filter(e -> "clock".equals(e.getResource())).toList();
      long due = marks.get(0).getLogTime() + 1_200;
      assertThat(marks)
          .noneMatch(mark -> mark.getLogTime() > due && mark.getPosition() < writer.token());
      assertThat(events)
          .filteredOn(event -> event.getKind() == EventKind.EXPIRED)
          .extracting(Event::getShared, Event::getPosition)
          .containsExactly(tuple(true, writer.token()));
    }
  }

  @Test
  void aHolderTakesANestedLeaseAheadOfASetOrSubtreeThatWaitsForIt() throws Exception {
    LeaseRequest set = client.leaseAllOf(List.of("nest/outer", "nest/inner"));
    for (LeaseRequest wide : List.of(set, client.lease("nest").subtree())) {
      Lease outer = client.lease("nest/outer").acquire();
      var waiting = wide.holder("wide").waitUpTo(LONG).acquireAsync();
      served.awaitWaiters(wide.equals(set) ? "nest/inner" : "nest", 1);

      assertThat(busy(client.lease("nest/inner").holder("stranger")))
          .hasMessageEndingWith("by 'wide', who asked first")
          .matches(e -> ((BusyException) e).isWaiting());
      client.lease("nest/inner").run(inner -> inner.write("", bytes("nested")));

      outer.release();
      try (Lease lease = waiting.get()) {
        assertThat(lease.on("nest/inner").read("").orElseThrow().token()).isLessThan(lease.token());
      }
    }
  }

  @Test
  void aSetThatIsCancelledLeavesTheQueue() throws Exception {
    try (Lease member = client.lease("left/a").acquire()) {
      var waiting =
          client.leaseAllOf(List.of("left/b", member.resource())).waitUpTo(LONG).acquireAsync();
      served.awaitWaiters("left/b", 1);
      waiting.cancel(false);
      served.awaitWaiters("left/b", 0);
      try (Lease free = client.lease("left/b").holder("another").ttl(ofSeconds(5)).acquire()) {
        assertThat(free.isHeld()).isTrue();
      }
    }
  }

  @Test
  void onlyAnExclusiveLeaseMakesALeader() throws Exception {
    LeaseRequest read = client.lease("chief").shared();
    assertThatThrownBy(() -> read.lead(lease -> {})).hasMessageContaining("elects no leader");
    try (Lease reader = read.acquire();
        Observer observer = client.observe("chief")) {
      assertThat(observer.next().holder()).isEmpty();
      read.acquire().release();
      reader.release();
      try (Lease leader = client.lease("chief").holder("ann").acquire()) {
        assertThat(observer.next())
            .extracting("holder", "token")
            .containsExactly(Optional.of("ann"), leader.token());
      }
    }
  }
}
