package io.fencelog.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.fencelog.schemas.Protocol;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.net.ssl.SSLException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** How a call copes with a server that misbehaves. */
class ApiTest {
  private static final int HANG_UP = 0;

  private record Reply(int status, String body) {}

  private final Queue<Reply> replies = new ConcurrentLinkedQueue<>();
  private final List<String> requests = new CopyOnWriteArrayList<>();
  private final HttpServer server =
      HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
  private final String url = "http://127.0.0.1:" + server.getAddress().getPort();
  private final Api api = new Api(new Server(url, Map.of("FENCELOG_KEY", "secret\r\n")), null);

  private volatile String retryAfter = "1";

  ApiTest() throws IOException {
    server.createContext("/", this::answer);
    server.start();
  }

  @AfterEach
  void stop() {
    server.stop(0);
  }

  private void answer(HttpExchange exchange) throws IOException {
    var headers = exchange.getRequestHeaders();
    requests.add(
        Stream.of(
                exchange.getRequestURI().toString(),
                headers.getFirst("Authorization"),
                headers.getFirst("Idempotency-Key"),
                headers.getFirst("Last-Event-ID"),
                new String(exchange.getRequestBody().readAllBytes(), UTF_8))
            .filter(part -> part != null && !part.isEmpty())
            .collect(Collectors.joining(" ")));
    Reply reply =
        requireNonNullElse(replies.poll(), new Reply(503, "{\"detail\":\"no coordinator\"}"));
    try (exchange) {
      if (reply.status() != HANG_UP) {
        if (reply.status() == 429) {
          exchange.getResponseHeaders().add("Retry-After", retryAfter);
        }
        exchange.getResponseHeaders().add("Location", url + "/elsewhere");
        exchange
            .getResponseHeaders()
            .add(
                "Content-Type",
                reply.body().startsWith("id:") ? "text/event-stream" : "application/json");
        exchange.sendResponseHeaders(reply.status(), 0);
        exchange.getResponseBody().write(reply.body().getBytes(UTF_8));
      }
    }
  }

  @Test
  void repeatsAnUnknownOutcomeUnchanged() {
    replies.addAll(
        List.of(
            new Reply(HANG_UP, ""), new Reply(502, "<html>"), new Reply(200, "{\"version\":1}")));

    Api.Response response = api.post("write", new Json().with("token", Protocol.MAX_TOKEN), "id-1");

    assertThat(response.orThrow().required("version")).isEqualTo(1);
    assertThat(response.repeat()).isTrue();
    assertThat(requests)
        .hasSize(3)
        .containsOnly("/v1/write Bearer secret id-1 {\"token\":9007199254740990}");
  }

  @Test
  void waitsAsLongAsItIsToldAndThenRepeatsTheCallUnchanged() {
    replies.addAll(List.of(new Reply(429, "{}"), new Reply(200, "{}")));
    long start = System.nanoTime();

    api.post("write", new Json(), "id-1").orThrow();

    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofSeconds(1));
    assertThat(requests).hasSize(2).containsOnly("/v1/write Bearer secret id-1 {}");
  }

  @Test
  void aLongPauseOutlastsNeitherTheTimeoutNorALease() {
    retryAfter = "3600";
    replies.addAll(List.of(new Reply(429, "{}"), new Reply(200, "{}"), new Reply(429, "{}")));

    api.post("renew", new Json(), "id").orThrow();
    assertFails(
        () -> api.post("write", new Json(), "id", Duration.ofSeconds(1)), Exit.UNAVAILABLE, url);
  }

  @Test
  void opensAStreamOnceTheServerHasRoom() throws InterruptedException {
    replies.addAll(
        List.of(new Reply(429, "{}"), new Reply(200, "id: 1\ndata: {\"kind\":\"A\"}\n\n")));

    new EventStream(api, "events", new Json(), note -> {}).follow(event -> false);

    assertThat(requests).hasSize(2);
  }

  @Test
  void givesUpAGrantThatDoesNotSayHowLongItLasts() {
    replies.addAll(List.of(new Reply(200, "{\"token\":7}"), new Reply(200, "{}")));
    var acquire = new AcquireCommand();
    acquire.resources.add("job");

    assertFails(() -> acquire.run(api), Exit.FAILED, "has no remainingMs");
    assertThat(requests.get(1)).startsWith("/v1/release");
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
    replies.add(new Reply(status, "{\"code\":\"" + code + "\",\"detail\":\"because\"}"));

    assertFails(() -> api.post("write", new Json(), "id").orThrow(), exit, "because");
    assertThat(requests).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(ints = {200, 302, 404})
  void knowsAStrangerFromAServer(int status) {
    replies.add(new Reply(status, "<html>"));

    assertFails(() -> api.get("read", new Json()), Exit.FAILED, "does not answer as Fencelog");
    assertThat(requests).hasSize(1);
  }

  @Test
  void doesNotTakeAWrongPathForAnAbsentEntry() {
    replies.add(new Reply(404, "{\"code\":\"UNKNOWN_ROUTE\"}"));

    assertFails(() -> api.get("read", new Json()), Exit.FAILED, "check --url");
  }

  @Test
  void givesUpAtTheTimeout() {
    assertFails(
        () -> api.post("write", new Json(), "id", Duration.ofMillis(300)), Exit.UNAVAILABLE, url);
  }

  @Test
  void suggestsTheOtherScheme() throws IOException {
    replies.add(new Reply(HANG_UP, ""));
    var plain = new Server(url, Map.of()).open("/v1/write", Duration.ofMinutes(1));
    plain.setRequestMethod("POST");

    assertThatThrownBy(() -> api.read(plain, false))
        .isInstanceOfSatisfying(
            IOException.class, e -> assertThat(api.explain(e)).endsWith("use https://"));
    assertFails(
        () -> api.explain(new SSLException("Unsupported or unrecognized SSL message")),
        Exit.FAILED,
        "use http://");
  }

  @Test
  void keepsNamesIntactInAQuery() {
    replies.add(new Reply(200, "{}"));

    api.get("read", new Json().with("resource", "a b+c&key=é#"));

    assertThat(requests)
        .containsExactly("/v1/read?resource=a+b%2Bc%26key%3D%C3%A9%23 Bearer secret");
  }

  @Test
  void resumesAStreamAfterItsLastWholeEvent() throws InterruptedException {
    replies.add(new Reply(200, "id: 1\ndata: {\"kind\":\"A\"}\n\n: beat\n\nid: 2\ndata: {\"ki"));
    replies.add(new Reply(200, "id: 2\r\ndata: {\"kind\":\"B\"}\r\n\r\n"));
    List<String> kinds = new ArrayList<>();

    new EventStream(api, "events", new Json(), note -> {})
        .follow(event -> kinds.add(event.text("kind", "")) && kinds.size() < 2);

    assertThat(kinds).containsExactly("A", "B");
    assertThat(requests).containsExactly("/v1/events Bearer secret", "/v1/events Bearer secret 1");
  }

  @Test
  void endsAStreamThatTheServerCannotResume() {
    String problem = "{\"code\":\"UNAVAILABLE\",\"detail\":\"no longer kept\"}";
    replies.add(new Reply(200, "id: 1\n\nevent: error\ndata: " + problem + "\n\n"));
    replies.add(new Reply(200, "id: 9\ndata: {\"kind\":\"A\"}\n\n"));
    var stream = new EventStream(api, "events", new Json(), note -> {});

    assertThatThrownBy(() -> stream.follow(event -> false)).hasMessage("no longer kept");
    assertThat(requests).hasSize(1);
  }

  @ParameterizedTest
  @CsvSource({
    "localhost:7411, http://localhost:7411",
    "HTTPS://my_host/fence/, https://my_host/fence",
    "'http://[::1]:1 ', http://[::1]:1"
  })
  void readsAddressesAsTyped(String typed, String meant) {
    assertThat(new Server(typed, Map.of()).url()).isEqualTo(meant);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"", "ftp://h", "http://me:pw@h", "http://h:99999", "http://h?x", "a:1,b:2", "a b"})
  void refusesOtherAddresses(String typed) {
    assertFails(() -> new Server(typed, Map.of()).url(), Exit.USAGE, "FENCELOG_URL");
  }

  private static void assertFails(Callable<?> call, int exit, String message) {
    assertThatThrownBy(call::call)
        .hasMessageContaining(message)
        .isInstanceOfSatisfying(
            Failure.class, failure -> assertThat(failure.exit()).isEqualTo(exit));
  }
}
