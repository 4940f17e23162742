package io.fencelog.coordinator.server.http;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.server.http.Follower.Event;
import io.fencelog.coordinator.service.Service;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.Http;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.TestService;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class StreamsIT {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  @AutoClose static final TestService SERVICE = TestService.start();

  private final Http http = new Http(SERVICE.url());

  private static List<String> texts(List<Event> events, String field) {
    return events.stream().map(event -> event.text(field)).toList();
  }

  @Test
  void aStreamStartsNowAndKeepsToItsPrefix() {
    long token = http.acquire("now/a");
    http.write("now/a", token, "before", "x").ok();
    try (var writes = new Follower(http, "/v1/writes?prefix=now/");
        var events = new Follower(http, "/v1/events?prefix=now/")) {
      http.write("nowhere", http.acquire("nowhere"), "outside", "x").ok();
      http.write("now/a", token, "after", "two\\nlines").ok();
      http.write("now/a", token + 1, "forged", "x").refused(409, "UNKNOWN_TOKEN");

      assertThat(texts(writes.throughKey("after"), "value")).containsExactly("two\nlines");
      assertThat(texts(events.throughKey("forged"), "code")).containsExactly("UNKNOWN_TOKEN");
    }
  }

  @Test
  void aReaderResumesFromAnyIdWithoutAGapOrADuplicate() {
    long token = http.acquire("resume");
    String path = "/v1/writes?prefix=resume";
    String opening;
    try (var cutOffAtOnce = new Follower(http, path)) {
      opening = cutOffAtOnce.lastId();
    }
    List.of("a", "b", "c").forEach(key -> http.write("resume", token, key, "x").ok());
    List<Event> all;
    try (var again = new Follower(http.with("Last-Event-ID", opening), path)) {
      all = again.throughKey("c");
    }
    assertThat(texts(all, "key")).containsExactly("a", "b", "c");

    try (var again =
        new Follower(http.with("Last-Event-ID", all.get(0).id()), path + "&from=start")) {
      http.write("resume", token, "d", "x").ok();
      assertThat(texts(again.throughKey("d"), "key")).containsExactly("b", "c", "d");
    }
    http.with("Last-Event-ID", "999999999:0").get(path).refused(400, "INVALID");
    http.with("Last-Event-ID", "latest").get(path).refused(400, "INVALID");
  }

  @Test
  void aSnapshotFromAStandbyJoinsTheWritesWithoutAGapOrADuplicate() {
    int keys = 40;
    // Large enough for the snapshot to take many pages.
    String value = "v".repeat(8_000);
    long token = http.acquire("snap");
    for (int key = 0; key < keys; key++) {
      http.write("snap", token, "k" + key, value).ok();
    }
    try (var second = TestService.start(SERVICE.cluster(), SchemaSource.NONE)) {
      var standby = new Http(second.url());
      await()
          .atMost(PATIENCE)
          .until(() -> standby.get("/v1/leases?prefix=snap").body().contains("\"snap\""));
      long[] versions = new long[keys];
      var stop = new AtomicBoolean();
      var writer =
          CompletableFuture.runAsync(
              () -> {
                for (int i = 0; !stop.get(); i = (i + 7) % keys) {
                  versions[i] =
                      standby.write("snap", token, "k" + i, value).ok().get("version").asLong();
                }
              });

      String path = "/v1/writes?prefix=snap&snapshot=true";
      var seen = new ArrayList<Event>();
      try (var first = new Follower(standby, path)) {
        seen.addAll(first.through(event -> true));
      }
      // Cut off inside the snapshot, it goes on at the other instance.
      try (var rest = new Follower(http.with("Last-Event-ID", seen.get(0).id()), path)) {
        rest.through(event -> event.data().has("appendTime"));
        stop.set(true);
        writer.join();
        http.write("snap", token, "last", "x").ok();
        seen.addAll(rest.throughKey("last"));
      } finally {
        stop.set(true);
      }

      Map<String, List<Long>> byKey =
          seen.stream()
              .collect(
                  groupingBy(
                      event -> event.text("key"),
                      mapping(event -> event.data().get("version").asLong(), toList())));
      assertThat(seen.get(0).data().has("appendTime"))
          .as("the first is from the snapshot")
          .isFalse();
      assertThat(byKey).hasSize(keys + 1);
      for (int key = 0; key < keys; key++) {
        List<Long> got = byKey.get("k" + key);
        assertThat(got)
            .isEqualTo(
                LongStream.rangeClosed(got.get(0), Math.max(1, versions[key])).boxed().toList());
      }
    }
  }

  @Test
  void anInstanceThatHasJustJoinedWaitsForItsCopy() {
    var cluster = TestKafka.newNamespace();
    try (var first = TestService.start(cluster, SchemaSource.NONE)) {
      var http = new Http(first.url());
      http.write("early", http.acquire("early"), "k", "x").ok();
      try (var second =
          Service.start(
              cluster,
              TestKafka.newFolder(),
              SchemaSource.NONE,
              Listener.open("127.0.0.1", 0),
              null)) {
        // Asked before it has joined the group, and while the group moves the state about.
        new Http(second.url()).get("/v1/leases").ok();
        http.get("/v1/leases").ok();
      }
    }
  }

  @Test
  void aReaderThatStopsIsDroppedAndHoldsUpNobody() throws IOException {
    long token = http.acquire("flood");
    String value = "v".repeat(500_000);
    try (var stalled = RawCall.get(SERVICE.url(), "/v1/writes?prefix=flood", "localhost");
        var keen = new Follower(http, "/v1/writes?prefix=flood")) {
      assertThat(stalled.socket.getInputStream().read()).isEqualTo('H');
      // It goes on sending all along, which must not pass for reading.
      var dropped =
          CompletableFuture.runAsync(() -> await().atMost(PATIENCE).until(() -> isClosed(stalled)));
      // More than the shared window holds.
      for (int i = 0; i < 40; i++) {
        http.write("flood", token, "k" + i, value).ok();
      }
      assertThat(keen.throughKey("k39")).hasSize(40);
      try (var late = new Follower(http, "/v1/writes?prefix=flood&from=start")) {
        assertThat(texts(late.throughKey("k39"), "key"))
            .isEqualTo(texts(keen.throughKey("k39"), "key"));
      }
      dropped.join();
    }
  }

  /** Reading would unblock the server, so this writes. */
  private static boolean isClosed(RawCall call) {
    try {
      call.socket.getOutputStream().write('\n');
      return false;
    } catch (IOException reset) {
      return true;
    }
  }
}
