package io.fencelog.coordinator.client;

import static io.fencelog.coordinator.client.Served.LONG;
import static io.fencelog.coordinator.client.Served.bytes;
import static io.fencelog.coordinator.client.Served.readUntil;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.fencelog.avro.Code;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Write;
import io.fencelog.client.Change;
import io.fencelog.client.Fencelog;
import io.fencelog.client.FencelogException;
import io.fencelog.client.Lease;
import io.fencelog.client.Position;
import io.fencelog.client.RefusedException;
import io.fencelog.client.VersionConflictException;
import io.fencelog.coordinator.client.Served.Via;
import io.fencelog.coordinator.service.Service;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.common.TopicPartition;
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

@Timeout(value = 5, unit = MINUTES)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@ParameterizedClass
@EnumSource(Via.class)
class EntriesIT {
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

  private Lease lease(String resource) throws InterruptedException {
    return client.lease(resource).ttl(LONG).acquire();
  }

  @Test
  void versionsGuardWritesAndGoOnCountingAfterADelete() throws Exception {
    try (Lease lease = lease("versions")) {
      var create = Change.write("k", bytes("née")).expectedVersion(0);
      assertThat(lease.apply(create)).isEqualTo(1);
      var conflict =
          catchThrowableOfType(VersionConflictException.class, () -> lease.apply(create));
      assertThat(conflict.version()).isEqualTo(1);
      assertThat(lease.read("k").orElseThrow().text()).isEqualTo("née");
      assertThat(lease.delete("k")).isEqualTo(2);
      assertThat(client.read("versions", "k")).isEmpty();
      assertThat(lease.apply(create)).isEqualTo(3);
    }
  }

  @Test
  void aChangeWithAnIdempotencyKeyTakesEffectOnceAcrossClients() throws Exception {
    try (Lease lease = lease("once");
        var restarted = served.connect(Map.of())) {
      var change = Change.write("k", bytes("v")).idempotencyKey("order-7");
      assertThat(lease.apply(change)).isEqualTo(1);
      assertThat(restarted.apply("once", lease.token(), change)).isEqualTo(1);
      assertThat(refusal(lease.applyAsync(Change.delete("k").idempotencyKey("order-7"))))
          .isEqualTo(Code.REQUEST_ID_REUSED);
      assertThat(lease.read("k").orElseThrow().version()).isEqualTo(1);
    }
  }

  @Test
  void badCommandsFailAlone() throws Exception {
    try (Lease lease = lease("mates")) {
      var good = new ArrayList<CompletableFuture<Long>>();
      var bad = new ArrayList<CompletableFuture<Long>>();
      for (Change change :
          List.of(
              Change.write("k", new byte[512 * 1024 + 1]),
              Change.write("k", new byte[5 << 20]),
              Change.write("k".repeat(513), new byte[0]),
              Change.write("half " + (char) 0xD83D, new byte[0]),
              Change.write("two\nlines", new byte[0]))) {
        bad.add(lease.applyAsync(change));
        good.add(lease.writeAsync("k", bytes("v")));
      }
      assertThat(bad.stream().map(EntriesIT::refusal))
          .containsExactly(
              Code.TOO_LARGE, Code.TOO_LARGE, Code.TOO_LARGE, Code.INVALID, Code.INVALID);
      assertThat(good.stream().map(CompletableFuture::join)).containsExactly(1L, 2L, 3L, 4L, 5L);
    }
  }

  @Test
  void readsThatOverflowOneReplyAreAllAnswered() throws Exception {
    try (Lease lease = lease("large")) {
      lease.write("k", new byte[512 * 1024]);
      var reads = IntStream.range(0, 10).mapToObj(i -> client.readAsync("large", "k")).toList();
      assertThat(reads).allMatch(read -> read.join().orElseThrow().value().length == 512 * 1024);
    }
  }

  @Test
  void aSubscriptionGoesOnFromAnySavedPositionWithNoGapOrDuplicate() throws Exception {
    // Over HTTP, the writes to one resource go one at a time.
    int count = via == Via.HTTP ? 200 : 6000;
    Position before = client.position();
    try (Lease lease = lease("stream")) {
      IntStream.range(0, count)
          .mapToObj(i -> lease.writeAsync("k", bytes("v")))
          .toList()
          .forEach(CompletableFuture::join);
    }
    List<Write> all;
    try (var writes = client.writes(before)) {
      all = readUntil(writes, write -> write.getVersion() == count);
      assertThat(writes.position()).isEqualTo(Position.of(all.get(count - 1)));
    }
    assertThat(all.stream().map(Write::getVersion).toList())
        .isEqualTo(LongStream.rangeClosed(1, count).boxed().toList());

    for (int seen : new int[] {1, count / 2 - 1, count - 1}) {
      String saved = Position.of(all.get(seen - 1)).toString();
      try (var resumed = client.writes(Position.parse(saved))) {
        assertThat(readUntil(resumed, write -> write.getVersion() == count))
            .isEqualTo(all.subList(seen, count));
      }
    }
  }

  @Test
  void eventsFromNowShowOnlyWhatFollows() throws Exception {
    lease("earlier").release();
    try (var events = client.events(client.position())) {
      lease("later").release();
      assertThat(readUntil(events, event -> event.getKind() == EventKind.RELEASED))
          .allMatch(event -> event.getResource().equals("later"))
          .extracting(Event::getKind)
          .containsExactly(EventKind.GRANTED, EventKind.RELEASED);
    }
  }

  /** Last, since it trims the topic. */
  @Test
  @Order(Integer.MAX_VALUE)
  void aPositionThatWasTrimmedAwayIsAnErrorAndNotAGap() throws Exception {
    Position saved = client.position();
    try (Lease lease = lease("trimmed");
        var writes = client.writes(saved);
        var admin = served.cluster.admin()) {
      lease.write("k", bytes("missed"));
      readUntil(writes, write -> true);
      var topic = new TopicPartition(served.cluster.namespace().writes(), 0);
      admin.deleteRecords(Map.of(topic, RecordsToDelete.beforeOffset(-1))).all().get();
    }
    // A server that streamed the trimmed record still has it in memory, so ask one that did not.
    try (Service fresh = via == Via.HTTP ? served.startInstance() : null;
        var reader =
            served.connect(fresh == null ? Map.of() : Map.of("fencelog.url", fresh.url()));
        var resumed = reader.writes(saved);
        var fromStart = reader.writes(Position.START);
        var observer = reader.observe("trimmed", "k")) {
      assertThat(observer.next().entries().get("k").version()).isEqualTo(1);
      assertThatThrownBy(() -> resumed.poll(LONG))
          .isInstanceOf(FencelogException.class)
          .hasMessageContaining("no longer reaches back to position " + saved);
      try (Lease lease = lease("trimmed")) {
        lease.write("k", bytes("kept"));
      }
      assertThat(observer.next().entries().get("k").version()).isEqualTo(2);
      assertThat(fromStart.poll(LONG)).extracting(Write::getVersion).containsExactly(2L);
    }
    // The same holds now that the topic has a record again.
    try (Service fresh = via == Via.HTTP ? served.startInstance() : null;
        var reader =
            served.connect(fresh == null ? Map.of() : Map.of("fencelog.url", fresh.url()));
        var resumed = reader.writes(saved)) {
      assertThatThrownBy(() -> resumed.poll(LONG)).hasMessageContaining("no longer reaches back");
    }
  }

  private static Code refusal(CompletableFuture<?> future) {
    return ((RefusedException) future.handle((value, error) -> error.getCause()).join()).code();
  }
}
