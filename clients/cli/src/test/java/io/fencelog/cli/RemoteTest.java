package io.fencelog.cli;

import static io.fencelog.cli.MockServer.HANG_UP;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fencelog.cli.watch.WatchReader;
import io.fencelog.client.internal.http.EventStream;
import io.fencelog.schemas.Protocol;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Predicate;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** How a verb copes with a server that misbehaves. */
class RemoteTest {
  @AutoClose private final MockServer server = new MockServer();
  private final List<String> requests = server.requests;
  private final Remote remote = remote(server.url, null);

  RemoteTest() throws IOException {}

  private static Remote remote(String urls, Duration timeout) {
    return Remote.of(urls, timeout, Map.of("FENCELOG_KEY", "secret\r\n"));
  }

  private static void watch(Remote remote, Predicate<Json> show) throws InterruptedException {
    new EventStream(remote.api(), "events", Map.of(), null)
        .follow(new WatchReader(remote, show, note -> {}));
  }

  @Test
  void repeatsAnUnknownOutcomeUnchanged() throws InterruptedException {
    server.reply(HANG_UP, "").reply(502, "<html>").reply(200, "{\"version\":1}");

    Json answer = remote.post("write", new Json().with("token", Protocol.MAX_TOKEN), "id-1");

    assertThat(answer.required("version")).isEqualTo(1);
    assertThat(requests)
        .hasSize(3)
        .containsOnly("/v1/write Bearer secret id-1 {\"token\":9007199254740990}");
  }

  @Test
  void waitsAsLongAsItIsToldAndThenRepeatsTheCallUnchanged() throws InterruptedException {
    server.reply(429, "{}").reply(200, "{}");
    long start = System.nanoTime();

    remote.post("write", new Json(), "id-1");

    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofSeconds(1));
    assertThat(requests).hasSize(2).containsOnly("/v1/write Bearer secret id-1 {}");
  }

  @Test
  void aLongPauseOutlastsNeitherTheTimeoutNorALease() throws InterruptedException {
    server.retryAfter = "3600";
    server.reply(429, "{}").reply(200, "{}").reply(429, "{}");

    remote.post("renew", new Json(), "id");
    assertFails(
        () -> remote(server.url, Duration.ofSeconds(1)).post("write", new Json(), "id"),
        Exit.UNAVAILABLE,
        server.url);
  }

  @Test
  void callsAndStreamsMoveOnToTheNextServer() throws Exception {
    try (var stopping = new MockServer()) {
      String both = stopping.url + "," + server.url;
      server.reply(200, "{}").reply(200, "id: 1\ndata: {\"kind\":\"A\"}\n\n");

      remote(both, null).post("write", new Json(), "id");
      watch(remote(both, null), event -> false);

      assertThat(requests).hasSize(2).isEqualTo(stopping.requests);
    }
  }

  @Test
  void opensAStreamOnceTheServerHasRoom() throws InterruptedException {
    server.reply(429, "{}").reply(200, "id: 1\ndata: {\"kind\":\"A\"}\n\n");

    watch(remote, event -> false);

    assertThat(requests).hasSize(2);
  }

  @Test
  void givesUpAStreamThatNeverOpens() {
    assertThatThrownBy(() -> watch(remote, event -> false))
        .hasMessage("cannot watch " + server.url + " (no coordinator)");
  }

  @ParameterizedTest
  @CsvSource({
    "409, HELD, 10",
    "409, QUEUE_FULL, 10",
    "409, STALE_TOKEN, 11",
    "409, UNKNOWN_TOKEN, 11",
    "409, LEASE_ENDED, 11",
    "409, VERSION_CONFLICT, 13",
    "404, NOT_FOUND, 14",
    "409, FINISHED, 15",
    "400, INVALID, 2",
    "401, UNAUTHENTICATED, 1",
    "403, FORBIDDEN, 1",
    "409, NEWER, 1"
  })
  void takesARefusalAsFinal(int status, String code, int exit) {
    server.reply(status, "{\"code\":\"" + code + "\",\"detail\":\"because\"}");

    assertFails(() -> remote.post("write", new Json(), "id"), exit, "because");
    assertThat(requests).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(ints = {200, 302, 404})
  void knowsAStrangerFromAServer(int status) {
    server.reply(status, "<html>");

    assertFails(() -> remote.get("read", new Json()), Exit.FAILED, "does not answer as Fencelog");
    assertThat(requests).hasSize(1);
  }

  @Test
  void doesNotTakeAWrongPathForAnAbsentEntry() {
    server.reply(404, "{\"code\":\"UNKNOWN_ROUTE\"}");

    assertFails(() -> remote.get("read", new Json()), Exit.FAILED, "check --url");
  }

  @Test
  void givesUpAtTheTimeout() {
    assertFails(
        () -> remote(server.url, Duration.ofMillis(300)).post("write", new Json(), "id"),
        Exit.UNAVAILABLE,
        server.url);
  }

  @ParameterizedTest
  @CsvSource({
    "ttlMs, --ttl: bad",
    "maxHoldMs, --max-hold: bad",
    "unlessKey, --unless-key: bad",
    "expectedVersion, --expect-version: bad",
    "valueBase64, bad",
    "resource, bad"
  })
  void namesTheOptionThatWasRefused(String field, String message) {
    server.reply(400, "{\"code\":\"INVALID\",\"detail\":\"bad\",\"field\":\"" + field + "\"}");

    assertThatThrownBy(() -> remote.post("acquire", new Json(), "id")).hasMessage(message);
  }

  @Test
  void suggestsTheOtherScheme() {
    for (int i = 0; i < 100; i++) {
      server.reply(HANG_UP, "");
    }

    assertFails(
        () -> remote(server.url, Duration.ofSeconds(3)).get("read", new Json()),
        Exit.UNAVAILABLE,
        "use https://");
  }

  @Test
  void keepsNamesIntactInAQuery() throws InterruptedException {
    server.reply(200, "{}");

    remote.get("read", new Json().with("resource", "a b+c&key=é#"));

    assertThat(requests)
        .containsExactly("/v1/read?resource=a+b%2Bc%26key%3D%C3%A9%23 Bearer secret");
  }

  @Test
  void resumesAStreamAfterItsLastWholeEvent() throws InterruptedException {
    server.reply(200, "id: 1\ndata: {\"kind\":\"A\"}\n\n: beat\n\nid: 2\ndata: {\"ki");
    server.reply(200, "id: 2\r\ndata: {\"kind\":\"B\"}\r\n\r\n");
    List<String> kinds = new ArrayList<>();

    watch(remote, event -> kinds.add(event.text("kind", "")) && kinds.size() < 2);

    assertThat(kinds).containsExactly("A", "B");
    assertThat(requests).containsExactly("/v1/events Bearer secret", "/v1/events Bearer secret 1");
  }

  @Test
  void endsAStreamThatTheServerCannotResume() {
    String problem = "{\"code\":\"UNAVAILABLE\",\"detail\":\"no longer kept\"}";
    server.reply(200, "id: 1\n\nevent: error\ndata: " + problem + "\n\n");
    server.reply(200, "id: 9\ndata: {\"kind\":\"A\"}\n\n");

    assertThatThrownBy(() -> watch(remote, event -> false)).hasMessage("no longer kept");
    assertThat(requests).hasSize(1);
  }

  @ParameterizedTest
  @CsvSource({
    "localhost:7411, http://localhost:7411",
    "HTTPS://my_host/fence/, https://my_host/fence",
    "'a:1, b:2', 'http://a:1,http://b:2'",
    "'http://[::1]:1 ', http://[::1]:1"
  })
  void readsAddressesAsTyped(String typed, String meant) {
    assertThat(remote(typed, null).urls()).isEqualTo(meant);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"", "ftp://h", "http://me:pw@h", "http://h:99999", "http://h?x", "a:1,", "a b"})
  void refusesOtherAddresses(String typed) {
    assertFails(() -> remote(typed, null).urls(), Exit.USAGE, "FENCELOG_URL");
  }

  private static void assertFails(Callable<?> call, int exit, String message) {
    assertThatThrownBy(call::call)
        .hasMessageContaining(message)
        .isInstanceOfSatisfying(
            Failure.class, failure -> assertThat(failure.exit()).isEqualTo(exit));
  }
}
